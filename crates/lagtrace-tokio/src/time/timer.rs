//! Records how late a timer was.

use std::task::{Context, Poll};

use tokio::time::{Duration, Instant};

use crate::wake::{NOT_WOKEN, WakeClock};
use crate::worker;
use crate::works::{Kind, Work};

/// What the trace needs to know of a timer.
#[derive(Debug)]
pub(super) struct Timer {
    work: Work,
    /// How long the timer was set for.
    pub period: Duration,
    /// When it was last polled and found pending.
    pub polled_at: Option<u64>,
    wakes: WakeClock,
}

impl Timer {
    #[track_caller]
    pub fn new(kind: Kind, period: Duration) -> Self {
        let wakes = WakeClock::new(worker::now, NOT_WOKEN);
        Self { work: Work::here(kind), period, polled_at: None, wakes }
    }

    /// Runs one poll of Tokio's timer. `deadline_in` gives the deadline, if the result is that it has passed.
    pub fn poll<T>(
        &mut self,
        context: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
        deadline_in: impl FnOnce(&T) -> Option<Instant>,
    ) -> Poll<T> {
        if crate::start::started().is_none() {
            return poll(context);
        }
        let (woken_at, result) = self.wakes.poll(context, |at, context| (at, poll(context)));
        match &result {
            Poll::Pending => self.polled_at = Some(worker::now()),
            Poll::Ready(value) => {
                if let Some((polled_at, deadline)) = self.polled_at.take().zip(deadline_in(value)) {
                    worker::join_if_unjoined();
                    worker::with(|worker| {
                        worker.timer_fired(&self.work, deadline, self.period, polled_at, woken_at)
                    });
                }
            }
        }
        result
    }
}

pub(super) fn time_until(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}
