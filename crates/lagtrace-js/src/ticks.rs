//! The queue of `process.nextTick`.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use lagtrace_recorder::{RequestId, WorkId};

use crate::quickjs::{Function, Value};

pub(crate) struct Tick {
    pub work: WorkId,
    pub request: Option<RequestId>,
    pub callback: Function,
    pub arguments: Vec<Value>,
}

#[derive(Default)]
pub(crate) struct Ticks {
    pub queue: RefCell<VecDeque<Tick>>,
    pub is_closed: Cell<bool>,
}
