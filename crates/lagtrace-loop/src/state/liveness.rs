//! Whether anything keeps the loop alive.

use std::cell::Cell;

/// The number of referenced, active handles and unfinished requests.
#[derive(Default)]
pub struct Liveness(Cell<usize>);

impl Liveness {
    #[inline]
    pub fn is_held(&self) -> bool {
        self.0.get() > 0
    }

    #[inline]
    pub fn hold(&self) {
        self.0.set(self.0.get() + 1);
    }

    #[inline]
    pub fn release(&self) {
        self.0.set(self.0.get() - 1);
    }

    /// Sets a handle's flag that says whether it is counted, and the count with it.
    #[inline]
    pub fn set(&self, holds: &mut bool, wanted: bool) {
        self.0.set(self.0.get() + usize::from(wanted) - usize::from(*holds));
        *holds = wanted;
    }
}
