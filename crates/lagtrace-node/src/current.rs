//! The probe of the running thread.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use crate::probe::Probe;
use crate::sys::guarded;

thread_local! {
    /// It has no destructor, because Node is gone by the time one would run.
    static PROBE: RefCell<Option<ManuallyDrop<Box<Probe>>>> = const { RefCell::new(None) };
}

pub fn set(probe: Probe) {
    PROBE.set(Some(ManuallyDrop::new(Box::new(probe))));
}

/// Calls `act` if this thread is being recorded. It must not run the program's code.
#[inline]
pub fn with_probe<T>(act: impl FnOnce(&Probe) -> T) -> Option<T> {
    PROBE.with(|slot| {
        let slot = slot.try_borrow().ok()?;
        let probe = slot.as_deref()?;
        guarded(|| act(probe)).or_else(|| {
            probe.caveat("The probe failed part of the way through, so events are missing.");
            None
        })
    })
}

/// Ends this thread's recording, if it has one, and takes the hooks out.
pub fn stop() {
    if let Some(probe) = PROBE.with(|slot| slot.try_borrow_mut().ok()?.take()) {
        guarded(|| drop(ManuallyDrop::into_inner(probe)));
    }
}
