//! Carries a request across `await`, `then` and `queueMicrotask`. A promise's job works for the
//! request that made the promise which it settles, and a microtask for the one that queued it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use lagtrace_recorder::RequestId;
use rustc_hash::FxHashMap;

use crate::quickjs::Memory;
use crate::quickjs::layout::Address;

#[derive(Default)]
pub(crate) struct JobOwners {
    /// A program without a request pays nothing.
    pub are_followed: Cell<bool>,
    /// An entry outlives its promise, until another is made at that address.
    of_promises: RefCell<FxHashMap<Address, RequestId>>,
    /// In the order of the engine's queue.
    of_microtasks: RefCell<VecDeque<(Address, RequestId)>>,
}

impl JobOwners {
    #[inline]
    pub fn note_promise(&self, promise: Address, request: Option<RequestId>) {
        let mut of_promises = self.of_promises.borrow_mut();
        match request {
            Some(request) => of_promises.insert(promise, request),
            None => of_promises.remove(&promise),
        };
    }

    pub fn note_microtask(&self, job: Address, request: RequestId) {
        self.of_microtasks.borrow_mut().push_back((job, request));
    }

    /// The owner of the job that is about to run.
    #[inline]
    pub fn take(&self, job: Address, memory: &Memory) -> Option<RequestId> {
        if !self.are_followed.get() {
            return None;
        }
        match self.of_microtasks.borrow_mut().pop_front_if(|(queued, _)| *queued == job) {
            Some((_, request)) => Some(request),
            None => self.of_promises.borrow().get(&memory.promise_of_job(job)?).copied(),
        }
    }
}
