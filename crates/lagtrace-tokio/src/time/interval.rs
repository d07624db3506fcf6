use std::future::poll_fn;
use std::ops::{Deref, DerefMut};
use std::task::{Context, Poll};

use tokio::time::{Duration, Instant};

use super::timer::Timer;
use crate::works::Kind;

/// Replaces [`tokio::time::interval`].
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(Instant::now(), period)
}

/// Replaces [`tokio::time::interval_at`].
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    Interval {
        tokio: tokio::time::interval_at(start, period),
        timer: Timer::new(Kind::Interval, period),
    }
}

/// Replaces [`tokio::time::Interval`], and dereferences to it.
#[derive(Debug)]
pub struct Interval {
    tokio: tokio::time::Interval,
    timer: Timer,
}

impl Interval {
    /// As [`tokio::time::Interval::tick`].
    pub async fn tick(&mut self) -> Instant {
        let wait = Wait(self);
        poll_fn(|context| wait.0.poll_tick(context)).await
    }

    /// As [`tokio::time::Interval::poll_tick`].
    pub fn poll_tick(&mut self, context: &mut Context<'_>) -> Poll<Instant> {
        self.timer.poll(context, |context| self.tokio.poll_tick(context), |&due| Some(due))
    }
}

/// Notices when `select!` gives up a tick before its deadline. If the other branch then takes
/// long, the tick is late by the program's choice.
struct Wait<'a>(&'a mut Interval);

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        #[allow(unused_imports)]
        use crate::runtime::versions::MissingDeadline;

        let Interval { tokio, timer } = self.0;
        let tokio: &tokio::time::Interval = tokio;
        timer.polled_at = timer.polled_at.filter(|_| tokio.deadline() <= Instant::now());
    }
}

impl Deref for Interval {
    type Target = tokio::time::Interval;

    fn deref(&self) -> &Self::Target {
        &self.tokio
    }
}

impl DerefMut for Interval {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.tokio
    }
}
