//! The timers phase.

use std::io;
use std::time::Duration;

use lagtrace_recorder::{MILLISECOND, Phase, Ready, kind};

use crate::handle::Loop;
use crate::state::callback::{TimerCallback, at_most_once};
use crate::state::timer_lists::{Due, Left, TimerKey};

/// A century, which keeps every deadline within `u64`.
const LONGEST_MS: u64 = 100 * 365 * 24 * 60 * 60 * 1000;

/// A timer from [`Loop::set_timeout`] or [`Loop::set_interval`]. The default is no timer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timer(TimerKey);

impl Loop {
    /// Runs `callback` once, no sooner than `delay` from now, like `setTimeout`.
    ///
    /// The delay is rounded up to whole milliseconds, and is at least one.
    #[inline]
    #[track_caller]
    pub fn set_timeout<F: FnOnce(&Loop) + 'static>(&self, delay: Duration, callback: F) -> Timer {
        let callback = at_most_once(|ev, ()| callback(ev));
        self.add_timer(delay, TimerCallback::new(self.name::<F>(kind::TIMEOUT), false, callback))
    }

    /// Runs `callback` every `period`, like `setInterval`.
    ///
    /// Each period counts from the start of the callback before, so missed beats are not made up.
    /// It is rounded like the delay of [`set_timeout`](Self::set_timeout).
    #[track_caller]
    pub fn set_interval<F: FnMut(&Loop) + 'static>(
        &self,
        period: Duration,
        mut callback: F,
    ) -> Timer {
        let name = self.name::<F>(kind::INTERVAL).without_request();
        self.add_timer(period, TimerCallback::new(name, true, move |ev, ()| callback(ev)))
    }

    /// Whether any timer is waiting in the list for delays of `ms` milliseconds.
    pub fn has_timers_of(&self, ms: u64) -> bool {
        self.0.timers.borrow().deadline_of_list(ms.saturating_mul(MILLISECOND)).is_some()
    }

    /// In the timers phase, whether it has yet to run a timer from that list.
    pub fn has_due_timers_of(&self, ms: u64) -> bool {
        let deadline = self.0.timers.borrow().deadline_of_list(ms.saturating_mul(MILLISECOND));
        deadline.is_some_and(|deadline| deadline <= self.0.timers_due_by.get())
    }

    /// Sleeps until the first 1 ms timer is due, if there is one. No callback runs.
    ///
    /// Node is slow enough to start that such a timer, set by the entry script, is usually due
    /// before the first turn. A runtime that calls this before [`run`](Self::run) gets that order.
    pub fn let_first_millisecond_pass(&self) -> io::Result<()> {
        let Some(deadline) = self.0.timers.borrow().deadline_of_list(MILLISECOND) else {
            return Ok(());
        };
        while self.now() < deadline {
            self.wait_for_events(Some(deadline))?;
        }
        self.return_to_program();
        Ok(())
    }

    #[inline]
    fn add_timer(&self, delay: Duration, callback: TimerCallback<Loop>) -> Timer {
        let whole_ms = delay
            .as_secs()
            .saturating_mul(1000)
            .saturating_add(delay.subsec_nanos().div_ceil(1_000_000).into());
        let duration = whole_ms.clamp(1, LONGEST_MS) * MILLISECOND;
        self.0.liveness.hold();
        Timer(self.0.timers.borrow_mut().insert(callback, duration, self.now()))
    }

    #[inline]
    pub(crate) fn run_timers(&self) {
        while !self.0.timers.borrow().is_empty() && !self.is_stopping() {
            let repeats = self.run_due_timers();
            if !repeats {
                break;
            }
        }
    }

    /// Runs the timers that are due now; one that comes due meanwhile waits for the next turn.
    ///
    /// Returns true for the exception to that. Node sets libuv's alarm for its next timer, at least
    /// 1 ms ahead, before the phase's last drain. Setting a timer in that drain moves libuv's clock
    /// on, and if it passes the alarm, libuv runs the phase again.
    fn run_due_timers(&self) -> bool {
        let (timers, now) = (&self.0.timers, self.now());
        if timers.borrow().next_deadline().is_some_and(|deadline| deadline > now) {
            return false;
        }
        self.0.timers_due_by.set(now);
        let mut earliest_alarm = u64::MAX;
        self.phase(Phase::Timers, || {
            while let Some(due) = self.next_unless_stopping(|| timers.borrow_mut().pop_due(now)) {
                self.fire(due);
                let mut lists = timers.borrow_mut();
                let left = lists.left_after(due.duration, now);
                if left == Left::Nothing {
                    earliest_alarm = now.max(lists.latest_start) + MILLISECOND;
                    lists.reset_earliest_expiry();
                }
                drop(lists);
                self.0.timers_left.set(left);
                self.drain_unless_postponed();
                self.0.timers_left.set(Left::Nothing);
            }
        });
        let lists = timers.borrow();
        lists.latest_start >= earliest_alarm.max(lists.earliest_expiry)
    }

    #[inline]
    fn fire(&self, Due { key, deadline, duration }: Due) {
        let mut lists = self.0.timers.borrow_mut();
        let Some(timer) = lists.get_mut(key) else { return };
        let Some(mut closure) = timer.closure.take() else { return };
        let name = timer.name;
        let ready = match timer.can_be_late {
            true => Ready::Timer { deadline, period: duration },
            false => Ready::Unknown,
        };
        let next_start = if timer.repeats {
            Some(lists.start_at(self.now()))
        } else {
            self.0.liveness.set(&mut timer.referenced, false);
            lists.remove(key);
            None
        };
        drop(lists);
        self.call_as(name, ready, || closure(self, ()));

        let Some(start) = next_start else { return };
        let mut lists = self.0.timers.borrow_mut();
        if let Some(interval) = lists.get_mut(key) {
            interval.closure = Some(closure);
            lists.restart(key, start);
        }
    }
}

impl Timer {
    /// Cancels the timer. An interval may clear itself from its own callback.
    pub fn clear(self, ev: &Loop) {
        let cleared = ev.0.timers.borrow_mut().remove(self.0);
        if cleared.is_some_and(|timer| timer.referenced) {
            ev.0.liveness.release();
        }
    }

    /// Starts the timer's delay over from now.
    ///
    /// Returns false, and does nothing, if it was cleared or is a timeout whose callback has begun.
    pub fn refresh(self, ev: &Loop) -> bool {
        let mut lists = ev.0.timers.borrow_mut();
        if lists.get_mut(self.0).is_none() {
            return false;
        }
        let start = lists.start_at(ev.now());
        lists.restart(self.0, start);
        true
    }

    /// Whether all that stands before its callback is the drain after the timer ahead of it in its
    /// list. Node has picked such a timer already, and runs it even if it is refreshed.
    pub fn is_picked(self, ev: &Loop) -> bool {
        ev.0.timers_left.get() == Left::InThisList(self.0)
    }

    /// Keeps the timer's lateness out of the trace, so that it is never a victim. This is for
    /// housekeeping that nobody waits for.
    pub fn ignore_lateness(self, ev: &Loop) {
        if let Some(timer) = ev.0.timers.borrow_mut().get_mut(self.0) {
            timer.can_be_late = false;
        }
    }

    /// Sets whether this timer keeps the loop alive, as it does at first.
    pub fn set_ref(self, ev: &Loop, referenced: bool) {
        if let Some(timer) = ev.0.timers.borrow_mut().get_mut(self.0) {
            ev.0.liveness.set(&mut timer.referenced, referenced);
        }
    }
}
