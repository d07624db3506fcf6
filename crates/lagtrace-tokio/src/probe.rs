//! What has been set up in this process.

use std::sync::OnceLock;

use lagtrace_recorder::Folder;

use crate::layout::{Context, Layout};

/// Holds `None` if the program is not being recorded.
pub(crate) static PROBE: OnceLock<Option<Probe>> = OnceLock::new();

pub(crate) struct Probe {
    pub folder: &'static Folder,
    pub process: u32,
    pub layout: Option<Layout>,
    /// Whether every thread's waits are seen as they happen, whoever built its runtime.
    pub sees_parks: bool,
}

/// For hooks, which must not wait for the start.
#[inline]
pub(crate) fn probe() -> Option<&'static Probe> {
    PROBE.get()?.as_ref()
}

/// What Tokio is doing on the calling thread.
#[inline]
pub(crate) fn own_context() -> Option<Context> {
    Some(probe()?.layout.as_ref()?.thread_locals.read_own())
}
