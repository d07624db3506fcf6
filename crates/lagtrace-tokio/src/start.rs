//! Starts the recording of a process.

use std::sync::OnceLock;

use lagtrace_recorder::{Folder, folder_from_env};

use crate::layout::Layout;
use crate::{parks, watch};

static PROBE: OnceLock<Option<Probe>> = OnceLock::new();

/// What could be set up in this process.
pub(crate) struct Probe {
    pub folder: &'static Folder,
    pub process: u32,
    pub layout: Option<Layout>,
    /// Whether every thread's waits are seen as they happen, whoever built its runtime.
    pub sees_parks: bool,
}

/// Records every Tokio runtime in the process from now on, whoever builds it.
///
/// Call it once in `main`, before or inside a runtime. It does nothing unless the program runs
/// under `lagtrace record` or has `LAGTRACE_OUTPUT` set. [`macro@crate::main`] calls it for you.
///
/// ```
/// #[tokio::main]
/// async fn main() {
///     lagtrace_tokio::start();
/// }
/// ```
pub fn start() {
    if started().is_some() {
        crate::worker::join_if_in_runtime();
    }
}

/// Starts the recording if it has not been. `None` if the program is not being recorded.
#[inline]
pub(crate) fn started() -> Option<&'static Probe> {
    PROBE.get_or_init(set_up).as_ref()
}

/// Like [`started`], for hooks, which must not wait for the start.
#[inline]
pub(crate) fn probe() -> Option<&'static Probe> {
    PROBE.get()?.as_ref()
}

#[cold]
fn set_up() -> Option<Probe> {
    let folder = folder_from_env()?;
    let layout = Layout::find();
    let sees_parks = layout.is_some() && parks::watch();
    watch::find_threads();
    Some(Probe { folder, process: std::process::id(), layout, sees_parks })
}
