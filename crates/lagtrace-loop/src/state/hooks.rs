//! The callbacks of the idle and prepare phases.

use std::collections::BTreeMap;

use lagtrace_recorder::Phase;

use super::callback::Repeating;

pub struct Entry<L> {
    pub callback: Repeating<dyn FnMut(&L)>,
    pub referenced: bool,
}

/// Hooks are numbered in the order in which they were added.
pub struct Hooks<L> {
    pub idle: BTreeMap<u64, Entry<L>>,
    pub prepare: BTreeMap<u64, Entry<L>>,
    pub added: u64,
}

impl<L> Hooks<L> {
    pub fn new() -> Self {
        Self { idle: BTreeMap::new(), prepare: BTreeMap::new(), added: 0 }
    }

    pub fn of(&mut self, phase: Phase) -> &mut BTreeMap<u64, Entry<L>> {
        if phase == Phase::Idle { &mut self.idle } else { &mut self.prepare }
    }
}
