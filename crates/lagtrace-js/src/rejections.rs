//! Keeps promises that were rejected with no handler until the drain ends.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::quickjs::Value;

#[derive(Default)]
pub(crate) struct Rejections {
    /// Each promise's place in the order of rejection, and its reason.
    pub unhandled: RefCell<FxHashMap<Value, (u64, Value)>>,
    count: Cell<u64>,
    /// Those that got a handler after they were reported.
    pub handled_late: RefCell<VecDeque<Value>>,
}

impl Rejections {
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.unhandled.borrow().is_empty() && self.handled_late.borrow().is_empty()
    }

    pub fn track(&self, promise: Value, reason: Value, handled: bool) {
        if !handled {
            let order = self.count.replace(self.count.get() + 1);
            self.unhandled.borrow_mut().insert(promise, (order, reason));
        } else if self.unhandled.borrow_mut().remove(&promise).is_none() {
            self.handled_late.borrow_mut().push_back(promise);
        }
    }
}
