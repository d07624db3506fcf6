//! Records the future that is given to `block_on`, which is no task and has no hooks.

use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::runtime::{Handle, RuntimeFlavor};

use crate::wake::WakeClock;
use crate::worker::{self, Restore, State};

pub(crate) struct MainFuture<F> {
    /// Boxed, so that recording takes no more stack than the program does without it.
    future: Pin<Box<F>>,
    wakes: WakeClock,
    polled_at: u64,
    /// Whether the thread runs the runtime's tasks too.
    is_worker: bool,
    caller: usize,
}

/// Not inlined, so that the caller's frames lie above this one and stay out of the stacks: `main`
/// is not to blame for the tasks that it runs.
#[inline(never)]
pub(crate) fn record<F: Future>(
    runtime: &Handle,
    future: Pin<Box<F>>,
    block_on: impl FnOnce(MainFuture<F>) -> F::Output,
) -> F::Output {
    let state = worker::with(|worker| worker.state()).unwrap_or(State::Waiting);
    let _restore = Restore(Some(state));
    let is_worker = runtime.runtime_flavor() == RuntimeFlavor::CurrentThread;
    block_on(MainFuture {
        future,
        wakes: WakeClock::new(worker::now, worker::now()),
        polled_at: 0,
        is_worker,
        caller: lagtrace_stacks::memory::stack_address(),
    })
}

impl<F: Future> Future for MainFuture<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let Self { future, wakes, polled_at, is_worker, caller } = self.get_mut();
        let watched = (!*is_worker).then(|| wakes.watch(context));
        wakes.poll(context, |ready_since, context| {
            let _restore = Restore(worker::with_joined(|worker| {
                worker.shared.capture.end_stacks_at(*caller);
                watched.into_iter().for_each(|wakes| worker.shared.watch_main_future(wakes));
                let after = worker.begin_main_poll(*is_worker, ready_since);
                worker.follows_poll(polled_at);
                after
            }));
            future.as_mut().poll(context)
        })
    }
}
