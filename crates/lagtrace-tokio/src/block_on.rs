//! Records the future that is given to `block_on`, which is no task and has no hooks.

use std::pin::Pin;
use std::task::{Context, Poll};

use crate::group::Group;
use crate::wake::WakeClock;
use crate::worker::{self, Restore, State};

pub(crate) struct MainFuture<'a, F> {
    /// Boxed, so that recording takes no more stack than the program does without it.
    future: Pin<Box<F>>,
    wakes: WakeClock,
    group: &'a Group,
}

/// Not inlined, so that the caller's frames lie above this one and stay out of the stacks: `main`
/// is not to blame for the tasks that it runs.
#[inline(never)]
pub(crate) fn record<F: Future>(
    group: &Group,
    future: Pin<Box<F>>,
    block_on: impl FnOnce(MainFuture<'_, F>) -> F::Output,
) -> F::Output {
    let state = worker::with(|worker| worker.state()).unwrap_or(State::Waiting);
    worker::join(group);
    let stack_base = worker::with(|worker| worker.end_stacks_at(&raw const state as u64));
    let _caller = Caller { stack_base, _state: Restore(Some(state)) };
    block_on(MainFuture { future, wakes: WakeClock::new(), group })
}

/// Puts the thread back as `block_on` found it, when dropped.
struct Caller {
    stack_base: Option<u64>,
    _state: Restore,
}

impl Drop for Caller {
    fn drop(&mut self) {
        if let Some(address) = self.stack_base {
            worker::with(|worker| worker.end_stacks_at(address));
        }
    }
}

impl<F: Future> Future for MainFuture<'_, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let Self { future, wakes, group } = self.get_mut();
        let (ready_since, waker) = wakes.begin_poll(context);
        let _restore = Restore(worker::with(|worker| worker.begin_main_poll(group, ready_since)));
        future.as_mut().poll(&mut Context::from_waker(waker))
    }
}
