//! Records every poll through the hooks that Tokio has with `--cfg tokio_unstable`.

use std::collections::BTreeSet;
use std::panic::Location;
use std::sync::{PoisonError, RwLock};

use crate::worker::{self, State};
use crate::works::{Kind, Work};

/// Where [`crate::spawn`] is called. Its tasks record their own polls, and know more about them.
static WRAPPED: RwLock<BTreeSet<usize>> = RwLock::new(BTreeSet::new());

fn address(location: &'static Location<'static>) -> usize {
    std::ptr::from_ref(location).addr()
}

fn is_listed(location: &'static Location<'static>) -> bool {
    WRAPPED.read().unwrap_or_else(PoisonError::into_inner).contains(&address(location))
}

/// Call before the first task from `location` is spawned.
pub(crate) fn leave_to_wrapper(location: &'static Location<'static>) {
    if !is_listed(location) {
        WRAPPED.write().unwrap_or_else(PoisonError::into_inner).insert(address(location));
    }
}

#[inline]
pub(crate) fn before_poll(location: &'static Location<'static>) {
    let work = || Work { kind: Kind::Task, location, type_name: "" };
    worker::with_joined(|worker| {
        worker.begin_hooked_poll(address(location), || (!is_listed(location)).then(work));
    });
}

#[inline]
pub(crate) fn after_poll() {
    worker::with(|worker| {
        if worker.state() != State::Scheduling {
            worker.enter(State::Scheduling);
        }
    });
}
