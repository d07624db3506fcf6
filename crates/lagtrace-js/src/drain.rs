//! The drain after every callback: ticks, promise jobs, then unhandled rejections.

use lagtrace_recorder::{WorkId, kind};

use crate::engine::{Engine, Js};
use crate::quickjs::{RawValue, Result};
use crate::rejections::Rejections;
use crate::ticks::Tick;

impl Engine {
    #[inline]
    pub fn next_tick(&self, callback: RawValue, arguments: Box<[RawValue]>) {
        self.call_in_tick(
            self.work(kind::TICK, &callback),
            callback,
            RawValue::UNDEFINED,
            arguments,
        );
    }

    #[inline]
    pub fn call_in_tick(
        &self,
        work: WorkId,
        callback: RawValue,
        this: RawValue,
        arguments: Box<[RawValue]>,
    ) {
        if !self.ticks.is_closed.get() {
            let request = self.event_loop().request();
            self.ticks.queue.borrow_mut().push_back(Tick {
                work,
                request,
                callback,
                this,
                arguments,
            });
        }
    }

    /// Drops the ticks that are queued from now on, as the process is exiting.
    pub fn close_ticks(&self) {
        self.ticks.is_closed.set(true);
    }

    /// A tick or a rejection listener that throws cuts it short.
    #[inline]
    pub(crate) fn drain(self: Js) {
        while self.run_ticks() {
            self.run_jobs();
            if !self.ticks.queue.borrow().is_empty() {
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

    /// Reports those that are there now: as in Node, even one that a listener handles meanwhile.
    #[cold]
    fn report_rejections(self: Js) -> Result<()> {
        let Rejections { unhandled, handled_late, .. } = &self.rejections;
        let report = |event| self.builtin_function("internal/lifecycle", event);
        while let Some(promise) = { handled_late.borrow_mut().pop_front() } {
            report("rejectionHandled")?.call::<_, ()>((promise,))?;
        }
        let mut batch: Vec<_> = unhandled.borrow().clone().into_iter().collect();
        batch.sort_by_key(|&(_, (order, _))| order);
        for (promise, (_, reason)) in batch {
            unhandled.borrow_mut().remove(&promise);
            report("unhandledRejection")?.call::<_, ()>((reason, promise))?;
        }
        Ok(())
    }

    #[inline]
    fn run_ticks(self: Js) -> bool {
        let next = || self.ticks.queue.borrow_mut().pop_front();
        while let Some(Tick { work, request, callback, this, arguments }) = next() {
            self.event_loop().continue_for(work, request);
            if !self.survives(callback.call(&this, &arguments)) {
                return false;
            }
        }
        true
    }

    #[inline]
    pub(crate) fn run_jobs(self: Js) {
        while let Some(job) = self.memory.next_job() {
            let request = self.job_owners.take(job, &self.memory);
            self.event_loop().continue_for(self.job_work(job), request);
            self.survives(self.run_job());
        }
    }
}
