//! The idle and prepare phases.

use lagtrace_recorder::Phase;

use crate::handle::Loop;
use crate::state::callback::Repeating;
use crate::state::hooks::Entry;

/// A callback that runs in every turn, from [`Loop::on_idle`] or [`Loop::on_prepare`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hook {
    phase: Phase,
    number: u64,
}

impl Loop {
    /// Runs `callback` in the idle phase of every turn. While there is one, poll never waits.
    #[track_caller]
    pub fn on_idle(&self, callback: impl FnMut(&Loop) + 'static) -> Hook {
        self.add_hook(Phase::Idle, self.repeating("idle", callback))
    }

    /// Runs `callback` in every turn, just before the loop polls.
    #[track_caller]
    pub fn on_prepare(&self, callback: impl FnMut(&Loop) + 'static) -> Hook {
        self.add_hook(Phase::Prepare, self.repeating("prepare", callback))
    }

    fn add_hook(&self, phase: Phase, callback: Repeating<dyn FnMut(&Loop)>) -> Hook {
        let mut hooks = self.0.hooks.borrow_mut();
        let number = hooks.added;
        hooks.added += 1;
        hooks.of(phase).insert(number, Entry { callback, referenced: true });
        self.0.liveness.hold();
        Hook { phase, number }
    }

    #[inline]
    pub(crate) fn run_idle(&self) {
        if !self.0.hooks.borrow().idle.is_empty() {
            self.run_hooks(Phase::Idle);
        }
    }

    #[inline]
    pub(crate) fn run_prepare(&self) {
        if !self.0.hooks.borrow().prepare.is_empty() {
            self.run_hooks(Phase::Prepare);
        }
    }

    /// Runs the hooks that were there when the phase began, oldest first.
    fn run_hooks(&self, phase: Phase) {
        let mut left = 0..self.0.hooks.borrow().added;
        let mut next = || {
            let mut hooks = self.0.hooks.borrow_mut();
            let (number, entry) = hooks.of(phase).range(left.clone()).next()?;
            left.start = number + 1;
            Some(entry.callback.clone())
        };
        self.phase(phase, || {
            while let Some(callback) = self.next_unless_stopping(&mut next) {
                self.run_repeating(&callback);
            }
        });
    }
}

impl Hook {
    /// Removes the hook.
    pub fn clear(self, ev: &Loop) {
        self.set_ref(ev, false);
        let _cleared = ev.0.hooks.borrow_mut().of(self.phase).remove(&self.number);
    }

    /// Sets whether this hook keeps the loop alive, as it does at first.
    pub fn set_ref(self, ev: &Loop, referenced: bool) {
        if let Some(entry) = ev.0.hooks.borrow_mut().of(self.phase).get_mut(&self.number) {
            ev.0.liveness.set(&mut entry.referenced, referenced);
        }
    }
}
