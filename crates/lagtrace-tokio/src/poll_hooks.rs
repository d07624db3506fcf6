//! Records every poll through the hooks that Tokio has with `--cfg tokio_unstable`.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::Location;
use std::sync::{PoisonError, RwLock};

use rustc_hash::FxHashMap;

use crate::worker::{self, State};
use crate::works::{Kind, Work};

/// Where [`crate::spawn`] is called. Its tasks record their own polls, and know more about them.
static WRAPPED: RwLock<BTreeSet<usize>> = RwLock::new(BTreeSet::new());

thread_local! {
    static KNOWN_WRAPPED: RefCell<FxHashMap<usize, bool>> = RefCell::default();
}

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
fn is_wrapped(location: &'static Location<'static>) -> bool {
    let look_up = |known: &RefCell<FxHashMap<usize, bool>>| {
        *known.borrow_mut().entry(address(location)).or_insert_with(|| is_listed(location))
    };
    KNOWN_WRAPPED.try_with(look_up).unwrap_or(false)
}

#[inline]
pub(crate) fn before_poll(location: &'static Location<'static>) {
    let is_wrapped = is_wrapped(location);
    worker::with_joined(|worker| {
        worker.sees_every_poll();
        if !is_wrapped {
            worker.begin_poll(&Work { kind: Kind::Task, location, type_name: "" }, None);
        }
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
