//! The drain after every callback: ticks, promise jobs, then unhandled rejections.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use lagtrace_recorder::{WorkId, kind};
use rquickjs::function::Rest;

use crate::engine::{Engine, Function, Js, Value};

struct Tick {
    work: WorkId,
    callback: Function,
    arguments: Vec<Value>,
}

#[derive(Default)]
pub(crate) struct Drain {
    ticks: RefCell<VecDeque<Tick>>,
    closed: Cell<bool>,
}

impl Engine {
    pub fn next_tick(&self, callback: Function, arguments: Vec<Value>) {
        if !self.drain.closed.get() {
            let work = self.work(kind::TICK, &callback);
            self.drain.ticks.borrow_mut().push_back(Tick { work, callback, arguments });
        }
    }

    /// Drops the ticks that are queued from now on, as the process is exiting.
    pub fn close_ticks(&self) {
        self.drain.closed.set(true);
    }

    /// A tick or a rejection listener that throws cuts it short.
    #[inline]
    pub(crate) fn drain(self: Js) {
        while self.run_ticks() {
            self.run_jobs();
            if !self.drain.ticks.borrow().is_empty() {
                continue;
            }
            if self.rejections.is_settled() {
                return;
            }
            if !self.survives(self.report_rejections()) {
                break;
            }
        }
        self.event_loop().leave_drain_unfinished();
    }

    #[inline]
    fn run_ticks(self: Js) -> bool {
        let next = || self.drain.ticks.borrow_mut().pop_front();
        while let Some(Tick { work, callback, arguments }) = next() {
            self.event_loop().continue_as(work);
            if !self.survives(callback.call((Rest(arguments),))) {
                return false;
            }
        }
        true
    }

    #[inline]
    pub(crate) fn run_jobs(self: Js) {
        while let Some(job) = self.memory.next_job() {
            self.event_loop().continue_as(self.job_work(job));
            self.survives(self.run_job());
        }
    }
}
