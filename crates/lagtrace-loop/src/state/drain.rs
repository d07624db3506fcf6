//! The queues of ticks and microtasks.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use super::callback::Once;

pub type Queue<L> = RefCell<VecDeque<Once<L>>>;
type DrainHook<L> = Rc<dyn Fn(&L)>;

pub struct Drain<L> {
    pub ticks: Queue<L>,
    pub microtasks: Queue<L>,
    /// Whether either queue may hold something; it spares most callbacks a look at both.
    pub queued: Cell<bool>,
    pub hook: RefCell<Option<DrainHook<L>>>,
    /// Set by `postpone_drain`, until the callback returns.
    pub skip_next: Cell<bool>,
    /// A drain was skipped, and none has run since.
    pub owed: Cell<bool>,
    /// Set by `leave_drain_unfinished`, until the next drain.
    pub unfinished: Cell<bool>,
}

impl<L> Drain<L> {
    pub fn new() -> Self {
        Self {
            ticks: RefCell::default(),
            microtasks: RefCell::default(),
            queued: Cell::new(false),
            hook: RefCell::default(),
            skip_next: Cell::new(false),
            owed: Cell::new(false),
            unfinished: Cell::new(false),
        }
    }
}
