//! Carries a request across `await` and `then`: a promise job works for the request that made the
//! promise which the job settles.

use std::cell::{Cell, RefCell};

use lagtrace_recorder::RequestId;
use rustc_hash::FxHashMap;

use crate::quickjs::layout::Address;

#[derive(Default)]
pub(crate) struct PromiseOwners {
    /// A program without a server pays nothing.
    pub are_followed: Cell<bool>,
    /// An entry outlives its promise, until another is made at that address.
    by_address: RefCell<FxHashMap<Address, RequestId>>,
}

impl PromiseOwners {
    #[inline]
    pub fn made(&self, promise: Address, request: Option<RequestId>) {
        let mut by_address = self.by_address.borrow_mut();
        match request {
            Some(request) => by_address.insert(promise, request),
            None => by_address.remove(&promise),
        };
    }

    #[inline]
    pub fn of(&self, promise: Address) -> Option<RequestId> {
        self.by_address.borrow().get(&promise).copied()
    }
}
