//! The monotonic clock at the price of one `rdtsc`, and a virtual clock for tests.

use std::cell::Cell;

use crate::sys;

/// The longest stretch that is bridged by counting cycles.
const MAX_BRIDGE_NS: u64 = 1_000_000;
/// The counter's rate is known well enough after this long.
const MIN_CALIBRATION_NS: u64 = 100_000;
/// A reading that takes more cycles was interrupted, and pairs the two clocks badly.
const MAX_READING_CYCLES: u64 = 2_000;

#[derive(Clone, Copy, Default)]
struct Anchor {
    cycles: u64,
    time: u64,
}

/// Reads the system's clock about once a millisecond and counts cycles in between. It learns the
/// counter's rate as it goes, so it needs no pause to calibrate and cannot drift.
#[derive(Default)]
pub struct Clock {
    is_virtual: bool,
    latest: Cell<u64>,
    anchor: Cell<Anchor>,
    /// How far the anchor reaches. 0 makes every reading take the slow path.
    bridge_cycles: Cell<u64>,
    /// Nanoseconds per cycle, times 2³².
    rate: Cell<u64>,
    calibrating_since: Cell<Option<Anchor>>,
}

impl Clock {
    /// A clock that starts at 0 and moves only when told to.
    pub fn new_virtual() -> Self {
        Self { is_virtual: true, ..Self::default() }
    }

    pub fn is_virtual(&self) -> bool {
        self.is_virtual
    }

    /// Never goes back.
    #[inline]
    pub fn now(&self) -> u64 {
        let anchor = self.anchor.get();
        let cycles = sys::cycles().wrapping_sub(anchor.cycles);
        if cycles < self.bridge_cycles.get() {
            self.move_to(anchor.time + ((cycles * self.rate.get()) >> 32))
        } else {
            self.read_system_clock()
        }
    }

    #[inline]
    pub fn move_to(&self, time: u64) -> u64 {
        self.latest.set(self.latest.get().max(time));
        self.latest.get()
    }

    #[cold]
    fn read_system_clock(&self) -> u64 {
        if self.is_virtual {
            return self.latest.get();
        }
        let (before, time, after) = (sys::cycles(), sys::monotonic(), sys::cycles());
        let took = after.wrapping_sub(before);
        if took < MAX_READING_CYCLES && sys::cycles_are_steady() {
            self.calibrate(Anchor { cycles: before.wrapping_add(took / 2), time });
        }
        self.move_to(time)
    }

    fn calibrate(&self, anchor: Anchor) {
        self.anchor.set(anchor);
        let Some(since) = self.calibrating_since.get() else {
            return self.calibrating_since.set(Some(anchor));
        };
        let (elapsed, cycles) =
            (anchor.time - since.time, anchor.cycles.wrapping_sub(since.cycles));
        if elapsed < MIN_CALIBRATION_NS {
            return;
        }
        let rate = (u128::from(elapsed) << 32).checked_div(cycles.into()).unwrap_or(0) as u64;
        // After a suspend or a migration the two clocks disagree, and the rate is learnt again.
        let known = self.rate.get();
        let plausible = rate > 0 && (known == 0 || rate.abs_diff(known) < known / 50);
        self.rate.set(if plausible { rate } else { 0 });
        self.bridge_cycles.set(if plausible {
            (elapsed.min(MAX_BRIDGE_NS) << 32) / rate
        } else {
            0
        });
        if !plausible || elapsed > 100 * MAX_BRIDGE_NS {
            self.calibrating_since.set(Some(anchor));
        }
    }
}
