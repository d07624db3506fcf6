//! Replaces the functions of [`tokio::task`] that start work.
//!
//! ```
//! #[lagtrace_tokio::main]
//! async fn main() {
//!     let six = lagtrace_tokio::spawn(async { 6 });
//!     let seven = lagtrace_tokio::task::spawn_blocking(|| 7);
//!     assert_eq!(six.await.unwrap() * seven.await.unwrap(), 42);
//! }
//! ```

use std::pin::Pin;
use std::task::{Context, Poll};

use lagtrace_recorder::{Notes, monotonic};
use tokio::task::JoinHandle;

use crate::start::started;
use crate::wake::WakeClock;
use crate::watch::QueuedJob;
use crate::worker::{self, Restore};
use crate::works::{Kind, Work};

/// Replaces [`tokio::spawn`]. Records each poll, and how long the task waited for it.
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    tokio::spawn(Task::new(future))
}

/// Replaces [`tokio::task::spawn_local`], and records what [`spawn`] does.
#[track_caller]
pub fn spawn_local<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + 'static,
    F::Output: 'static,
{
    tokio::task::spawn_local(Task::new(future))
}

/// Replaces [`tokio::task::spawn_blocking`]. Records how long the job queued and ran, on the
/// loop that started it.
#[track_caller]
pub fn spawn_blocking<F, R>(job: F) -> JoinHandle<R>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    let work = Work::here(Kind::Blocking).of_type::<F>();
    let queued = started().and_then(|_| worker::with(|worker| QueuedJob::new(worker.notes())));
    tokio::task::spawn_blocking(move || {
        let _report = queued.map(|job| RunningJob {
            notes: job.notes.clone(),
            work,
            queued: job.at,
            started: monotonic(),
        });
        job()
    })
}

/// Reports the job when dropped, as also happens if it panics.
struct RunningJob {
    notes: Notes,
    work: Work,
    queued: u64,
    started: u64,
}

impl Drop for RunningJob {
    fn drop(&mut self) {
        self.notes.job(
            self.work.kind.name(),
            &self.work.site(),
            self.queued,
            self.started,
            monotonic(),
        );
    }
}

pin_project_lite::pin_project! {
    pub(crate) struct Task<F> {
        #[pin]
        future: F,
        recording: Option<Recording>,
    }
}

struct Recording {
    work: Work,
    wakes: WakeClock,
    polled_at: u64,
}

impl<F> Task<F> {
    #[track_caller]
    pub(crate) fn new(future: F) -> Self {
        let work = Work::here(Kind::Task).of_type::<F>();
        let recording = started().map(|_| {
            #[cfg(tokio_unstable)]
            crate::poll_hooks::leave_to_wrapper(work.location);
            Recording { work, wakes: WakeClock::new(worker::now, worker::now()), polled_at: 0 }
        });
        Self { future, recording }
    }
}

impl<F: Future> Future for Task<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let Some(Recording { work, wakes, polled_at }) = this.recording else {
            return this.future.poll(context);
        };
        wakes.poll(context, |ready_since, context| {
            let begin = |worker: &mut worker::Worker| {
                let before = worker.begin_poll(work, ready_since);
                worker.follows_poll(polled_at);
                before
            };
            let _restore = Restore(worker::with_joined(begin));
            this.future.poll(context)
        })
    }
}
