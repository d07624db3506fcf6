//! Notices when the wall clock moves against the monotonic one, as when it is set or after a suspend.

use std::time::SystemTime;

use crate::{MILLISECOND, sys};

/// Reports give the time of day to the millisecond, and reading both clocks may be interrupted.
const TOLERANCE: u64 = 20 * MILLISECOND;

/// Nanoseconds since 1970.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64
}

pub struct WallClock {
    ahead_by: u64,
}

impl WallClock {
    pub fn new() -> Self {
        Self { ahead_by: now().wrapping_sub(sys::monotonic()) }
    }

    pub fn reading_if_moved(&mut self) -> Option<u64> {
        let current = Self::new();
        if current.ahead_by.abs_diff(self.ahead_by) <= TOLERANCE {
            return None;
        }
        *self = current;
        Some(now())
    }
}
