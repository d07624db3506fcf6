//! Records how late a timer was.

use std::task::Poll;

use tokio::time::{Duration, Instant};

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
}

impl Timer {
    #[track_caller]
    pub fn new(kind: Kind, period: Duration) -> Self {
        Self { work: Work::here(kind), period, polled_at: None }
    }

    /// Takes the result of each poll. It is ready with the deadline that has passed.
    pub fn polled(&mut self, poll: Poll<Instant>) {
        if crate::start::started().is_none() {
            return;
        }
        match (poll, self.polled_at.take()) {
            (Poll::Pending, _) => self.polled_at = Some(worker::now()),
            (Poll::Ready(deadline), Some(polled_at)) => {
                worker::join_if_unjoined();
                worker::with(|worker| {
                    worker.timer_fired(&self.work, deadline, self.period, polled_at)
                });
            }
            (Poll::Ready(_), None) => {}
        }
    }
}

pub(super) fn time_until(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}
