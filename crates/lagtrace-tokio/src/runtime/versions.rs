//! Stands in for what older versions of Tokio lack, and for what it has only with a feature that
//! this crate must not turn on for its users. Where Tokio has a name, Rust prefers Tokio's.
#![allow(dead_code)]

use std::io;

use tokio::task::JoinHandle;

#[track_caller]
fn lacks(what: &str) -> ! {
    panic!("{what} needs a newer Tokio")
}

/// Tokio's types if it has them, and otherwise the ones below.
pub trait Types {
    type LocalOptions;
    type LocalRuntime;
    type RuntimeMetrics;
    type TaskMeta<'a>;
}

const _: () = {
    #[allow(unused_imports)]
    use tokio::runtime::*;

    impl Types for () {
        type LocalOptions = LocalOptions;
        type LocalRuntime = LocalRuntime;
        type RuntimeMetrics = RuntimeMetrics;
        type TaskMeta<'a> = TaskMeta<'a>;
    }
};

#[derive(Debug, Default)]
pub struct LocalOptions;

#[derive(Debug)]
pub struct LocalRuntime(tokio::runtime::Runtime);

impl std::ops::Deref for LocalRuntime {
    type Target = tokio::runtime::Runtime;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl LocalRuntime {
    pub fn spawn_local<F: Future>(&self, _: F) -> JoinHandle<F::Output> {
        lacks("`LocalRuntime`")
    }

    pub fn shutdown_timeout(self, _: std::time::Duration) {}

    pub fn shutdown_background(self) {}
}

pub struct RuntimeMetrics;

pub(super) trait MissingMetrics {
    #[track_caller]
    fn metrics(&self) -> <() as Types>::RuntimeMetrics {
        lacks("`metrics`")
    }
}

impl MissingMetrics for tokio::runtime::Runtime {}

pub struct TaskMeta<'a>(&'a ());

pub(crate) trait MissingSpawnSite {
    #[track_caller]
    fn spawned_at(&self) -> &'static std::panic::Location<'static> {
        std::panic::Location::caller()
    }
}

impl<T> MissingSpawnSite for T {}

pub(crate) trait MissingDeadline {
    /// A tick that is given up then never counts as late.
    fn deadline(&self) -> tokio::time::Instant {
        tokio::time::Instant::now() + std::time::Duration::from_secs(1)
    }
}

impl MissingDeadline for tokio::time::Interval {}

pub(super) trait MissingSettings {
    #[track_caller]
    fn enable_io(&mut self) {
        panic!("`enable_io` needs Tokio's feature `net`, `process` or `signal`");
    }

    #[track_caller]
    fn start_paused(&mut self, _: bool) {
        panic!("`start_paused` needs Tokio's feature `test-util`");
    }

    #[track_caller]
    fn max_io_events_per_tick(&mut self, _: usize) {
        panic!("`max_io_events_per_tick` needs Tokio's feature `net`, `process` or `signal`");
    }

    #[track_caller]
    fn max_io_events_per_busy_tick(&mut self, _: usize) {
        lacks("`max_io_events_per_busy_tick`");
    }

    #[track_caller]
    fn name(&mut self, _: impl Into<String>) {
        lacks("`name`");
    }

    #[track_caller]
    fn build_local(
        &mut self,
        _: <() as Types>::LocalOptions,
    ) -> io::Result<<() as Types>::LocalRuntime> {
        lacks("`build_local`")
    }

    #[track_caller]
    fn enable_metrics_poll_time_histogram(&mut self) {
        lacks("`enable_metrics_poll_time_histogram`");
    }

    #[track_caller]
    fn on_task_spawn(&mut self, _: impl Fn(&<() as Types>::TaskMeta<'_>)) {
        lacks("`on_task_spawn`");
    }

    #[track_caller]
    fn on_task_terminate(&mut self, _: impl Fn(&<() as Types>::TaskMeta<'_>)) {
        lacks("`on_task_terminate`");
    }

    /// The recording does without these two.
    fn on_before_task_poll(&mut self, _: impl Fn(&<() as Types>::TaskMeta<'_>)) {}

    fn on_after_task_poll(&mut self, _: impl Fn(&<() as Types>::TaskMeta<'_>)) {}
}

impl MissingSettings for tokio::runtime::Builder {}
