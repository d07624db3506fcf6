//! Decides whether a thread has moved on to another poll since the watchdog last looked.

use std::time::Duration;

use tokio::runtime::RuntimeMetrics;

use crate::sys::PollState;

/// One of a runtime's workers. `block_in_place` passes a seat from one thread to another.
pub(crate) struct Seat {
    pub metrics: RuntimeMetrics,
    pub index: usize,
}

/// What Tokio publishes of a seat.
#[derive(Clone, Copy, PartialEq)]
enum Activity {
    Parked,
    /// With a total that changes at least every 61 polls.
    Busy(Duration),
}

impl Seat {
    fn activity(&self) -> Activity {
        match self.metrics.worker_park_unpark_count(self.index) % 2 {
            0 => Activity::Busy(self.metrics.worker_total_busy_duration(self.index)),
            _ => Activity::Parked,
        }
    }
}

/// The watchdog's looks at one callback.
#[derive(Default)]
pub(super) struct Progress {
    previous: Option<(Option<PollState>, Option<Activity>)>,
    in_place: bool,
}

impl Progress {
    /// Whether the poll is in `block_in_place`, where it has given up its seat and holds up nobody.
    pub fn is_in_place(&self) -> bool {
        self.in_place
    }

    /// Takes a look. `mark` is the budget that the thread was left with since the previous one.
    pub fn moved_on(
        &mut self,
        poll: Option<PollState>,
        seat: Option<&Seat>,
        mark: Option<u8>,
    ) -> bool {
        let activity = seat.map(Seat::activity);
        let Some((poll_before, activity_before)) = self.previous.replace((poll, activity)) else {
            return false;
        };
        let seat_moved = activity == Some(Activity::Parked) || activity != activity_before;
        let Some((before, now)) = poll_before.zip(poll) else { return seat_moved };

        let outside_polls = now.task == 0 && now.budget.is_none();
        let same_poll = !outside_polls
            && now.task == before.task
            && mark.or(before.budget).zip(now.budget).is_none_or(|(before, now)| now <= before);
        let unconstrained = before.budget.is_none() && now.budget.is_none();
        self.in_place = same_poll && (self.in_place || (unconstrained && seat_moved));
        !same_poll || seat_moved || self.in_place
    }
}
