//! The timers phase.

mod lists;

use std::io;
use std::time::Duration;

use lagtrace_recorder::MILLISECOND;

use self::lists::Lists;
use crate::callback::{Once, Repeating};
use crate::{Loop, Phase, Ready, kind};

/// A century, which keeps every deadline within `u64`.
const LONGEST_MS: u64 = 100 * 365 * 24 * 60 * 60 * 1000;

slotmap::new_key_type! {
    /// A timer from [`Loop::set_timeout`] or [`Loop::set_interval`].
    pub struct Timer;
}

enum Action {
    Timeout(Once),
    Interval(Repeating),
}

struct Scheduled {
    action: Action,
    referenced: bool,
    can_be_late: bool,
}

#[derive(Default)]
pub(crate) struct Timers(Lists<Scheduled>);

impl Timers {
    pub fn referenced(&self) -> usize {
        self.0.nodes.values().filter(|node| node.value.referenced).count()
    }

    /// How long poll may wait. Timers set after the wait do not hold back those set before it.
    pub fn prepare_to_wait(&mut self) -> Option<u64> {
        self.0.close_batch();
        self.0.next_deadline()
    }
}

impl Loop {
    /// Runs `callback` once, no sooner than `delay` from now, like `setTimeout`.
    ///
    /// The delay is rounded up to whole milliseconds, and is at least one.
    #[track_caller]
    pub fn set_timeout(&self, delay: Duration, callback: impl FnOnce(&Loop) + 'static) -> Timer {
        self.add_timer(delay, Action::Timeout(self.once(kind::TIMEOUT, callback)))
    }

    /// Runs `callback` every `period`, like `setInterval`.
    ///
    /// Each period counts from the start of the callback before, so missed beats are not made up.
    /// It is rounded like the delay of [`set_timeout`](Self::set_timeout).
    #[track_caller]
    pub fn set_interval(&self, period: Duration, callback: impl FnMut(&Loop) + 'static) -> Timer {
        self.add_timer(period, Action::Interval(self.repeating(kind::INTERVAL, callback)))
    }

    /// Whether any timer is waiting in the list for delays of `ms` milliseconds.
    pub fn has_timers_of(&self, ms: u64) -> bool {
        self.0.timers.borrow().0.deadline_of_list(ms.saturating_mul(MILLISECOND)).is_some()
    }

    /// Sleeps until the first 1 ms timer is due, if there is one. No callback runs.
    ///
    /// Node is slow enough to start that such a timer, set by the entry script, is usually due
    /// before the first turn. A runtime that calls this before [`run`](Self::run) gets that order.
    pub fn let_first_millisecond_pass(&self) -> io::Result<()> {
        let Some(deadline) = self.0.timers.borrow().0.deadline_of_list(MILLISECOND) else {
            return Ok(());
        };

        while self.now() < deadline {
            self.wait_for_events(Some(deadline))?;
        }
        self.return_to_program();
        Ok(())
    }

    fn add_timer(&self, delay: Duration, action: Action) -> Timer {
        let whole_ms = delay
            .as_secs()
            .saturating_mul(1000)
            .saturating_add(delay.subsec_nanos().div_ceil(1_000_000).into());
        let lists = &mut self.0.timers.borrow_mut().0;
        let timer = lists.insert(
            Scheduled { action, referenced: true, can_be_late: true },
            whole_ms.clamp(1, LONGEST_MS) * MILLISECOND,
        );
        let start = lists.start_at(self.now());
        lists.arm(timer, start);
        self.0.liveness.hold();
        timer
    }

    /// Reads the clock once: a timer that comes due during the phase waits for the next turn.
    #[inline]
    pub(crate) fn run_timers(&self) {
        if self.0.timers.borrow().0.is_empty() {
            return;
        }
        let now = self.now();
        if self.0.timers.borrow().0.next_deadline().is_some_and(|deadline| deadline > now) {
            return;
        }
        self.phase(Phase::Timers, || {
            while let Some((timer, started)) =
                self.next_unless_stopping(|| self.0.timers.borrow_mut().0.pop_due(now))
            {
                self.fire(timer, started);
            }
        });
    }

    fn fire(&self, timer: Timer, started: u64) {
        let mut timers = self.0.timers.borrow_mut();
        let node = &timers.0.nodes[timer];
        let ready = match node.value.can_be_late {
            true => Ready::Timer { deadline: started + node.duration, period: node.duration },
            false => Ready::Unknown,
        };
        if let Action::Interval(callback) = &node.value.action {
            let callback = callback.clone();
            let next_start = timers.0.start_at(self.now());
            drop(timers);
            self.dispatch(callback.name.lasting(), ready, || {
                callback.call.borrow_mut()(self);
                self.0.timers.borrow_mut().0.arm(timer, next_start);
            });
        } else if let Some(Scheduled {
            action: Action::Timeout(callback), mut referenced, ..
        }) = timers.0.remove(timer)
        {
            drop(timers);
            self.0.liveness.set(&mut referenced, false);
            callback.run(self, ready);
        }
    }
}

impl Timer {
    /// Cancels the timer. An interval may clear itself from its own callback.
    pub fn clear(self, ev: &Loop) {
        let cleared = ev.0.timers.borrow_mut().0.remove(self);
        if cleared.is_some_and(|timer| timer.referenced) {
            ev.0.liveness.release();
        }
    }

    /// Starts the timer's delay over from now.
    ///
    /// Returns false, and does nothing, if it was cleared or is a timeout whose callback has begun.
    pub fn refresh(self, ev: &Loop) -> bool {
        let lists = &mut ev.0.timers.borrow_mut().0;
        let start = lists.start_at(ev.now());
        lists.arm(self, start)
    }

    /// Keeps the timer's lateness out of the trace, so that it is never a victim. This is for
    /// housekeeping that nobody waits for.
    pub fn ignore_lateness(self, ev: &Loop) {
        if let Some(node) = ev.0.timers.borrow_mut().0.nodes.get_mut(self) {
            node.value.can_be_late = false;
        }
    }

    /// Sets whether this timer keeps the loop alive, as it does at first.
    pub fn set_ref(self, ev: &Loop, referenced: bool) {
        if let Some(node) = ev.0.timers.borrow_mut().0.nodes.get_mut(self) {
            ev.0.liveness.set(&mut node.value.referenced, referenced);
        }
    }
}
