//! Hands stacks from the signal handler to the watchdog.

use std::sync::Mutex;

/// Enough for a watchdog that is kept from its CPU for an eighth of a second.
const SLOTS: usize = 32;

/// Both sides only ever try a slot's lock, so neither waits. The handler takes the first free slot,
/// so the memory of the others is seldom touched.
pub(crate) struct Mailbox<Stack>(Box<[Mutex<Slot<Stack>>]>);

struct Slot<Stack> {
    /// The time and weight of a stack that has not been collected.
    posted: Option<(u64, u64)>,
    stack: Stack,
}

impl<Stack> Mailbox<Stack> {
    pub fn new(mut room: impl FnMut() -> Stack) -> Self {
        // An array would be built on the loop's stack first, where it takes hundreds of kilobytes.
        Self((0..SLOTS).map(|_| Mutex::new(Slot { posted: None, stack: room() })).collect())
    }

    /// For the signal handler. False if no slot is free.
    pub fn post(&self, at: u64, weight: u64, fill: impl FnOnce(&mut Stack)) -> bool {
        let mut slots = self.0.iter().filter_map(|slot| slot.try_lock().ok());
        let Some(mut slot) = slots.find(|slot| slot.posted.is_none()) else { return false };
        fill(&mut slot.stack);
        slot.posted = Some((at, weight));
        true
    }

    /// Visits the stacks that have been posted, oldest first, with their times and weights.
    pub fn collect(&self, mut visit: impl FnMut(u64, u64, &Stack)) {
        let slots = self.0.iter().filter_map(|slot| slot.try_lock().ok());
        let mut full: Vec<_> = slots.filter(|slot| slot.posted.is_some()).collect();
        full.sort_by_key(|slot| slot.posted);
        for mut slot in full {
            if let Some((at, weight)) = slot.posted.take() {
                visit(at, weight, &slot.stack);
            }
        }
    }
}
