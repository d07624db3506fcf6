//! The queue of `process.nextTick`.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use lagtrace_recorder::{RequestId, WorkId};

use crate::quickjs::RawValue;

pub(crate) struct Tick {
    pub work: WorkId,
    pub request: Option<RequestId>,
    pub callback: RawValue,
    pub this: RawValue,
    pub arguments: Box<[RawValue]>,
}

#[derive(Default)]
pub(crate) struct Ticks {
    pub queue: RefCell<VecDeque<Tick>>,
    pub is_closed: Cell<bool>,
}
