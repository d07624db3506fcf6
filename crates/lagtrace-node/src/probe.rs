//! Turns what the hooks see into the events of one loop.

use std::cell::{Cell, RefCell};

use lagtrace_recorder::{MILLISECOND, Phase, Ready, Recorder, RequestId, Site, WorkId, kind};
use lagtrace_stacks::Redirected;

use crate::callbacks::Callbacks;
use crate::hooks::code_events::Mapped;
use crate::immediates::{Immediates, Queued};
use crate::jobs::{Cause, JobNames, Name, Times};
use crate::requests::{self, Naming, Requests};
use crate::sampler::Stacks;
use crate::sys::context::Slot;
use crate::sys::markers::Markers;
use crate::sys::napi::Value;
use crate::sys::phases::Phases;
use crate::sys::pool::Pool;
use crate::sys::uv::Readable;
use crate::sys::v8::Isolate;
use crate::timeline::{Source, Timeline};

/// What could be hooked on this Node. Dropping a hook takes it out.
pub struct Hooks {
    pub stacks: Option<Stacks>,
    /// The file that this thread's loop polls.
    pub backend_fd: i32,
    pub markers: Option<Markers>,
    pub _polls: Vec<Redirected>,
    pub phases: Option<Phases>,
    pub pool: Option<Pool>,
    pub isolate: Option<Isolate>,
    pub mapped: Option<Mapped>,
    /// The socket to `lagtrace attach`.
    pub lifeline: Option<Readable>,
}

/// What one poll found.
pub enum Found {
    Nothing,
    /// Events with markers between them. This is the first one's source, if it has a callback now.
    Marked(Option<Source>),
    /// Events that leave no room for markers.
    Unmarked,
}

pub struct Probe {
    pub hooks: Hooks,
    recorder: Recorder,
    started: u64,
    /// The millisecond from which Node's timers count.
    timer_base: u64,
    pub timeline: Timeline,
    pub callbacks: Callbacks,
    pub requests: Requests,
    immediates: RefCell<Immediates>,
    jobs: JobNames,
    script: Cell<Option<WorkId>>,
    /// libuv looks twice before it waits, and that is one turn.
    owes_turn: Cell<bool>,
    is_checking: Cell<bool>,
    watching_calls: Cell<bool>,
    gc_depth: Cell<u32>,
    gc_began: Cell<u64>,
}

impl Probe {
    pub fn new(recorder: Recorder, hooks: Hooks, timer_base: u64) -> Self {
        hooks.isolate.inspect(|isolate| isolate.watch_gc(true));
        let mapped = hooks.isolate.filter(|_| hooks.mapped.is_some());
        Self {
            started: recorder.now(),
            timer_base,
            timeline: Timeline::new(&recorder),
            callbacks: Callbacks::new(&recorder, hooks.isolate, mapped),
            requests: Requests::new(
                hooks.stacks.as_ref().map(|stacks| stacks.owner.clone()).unwrap_or_default(),
            ),
            immediates: RefCell::default(),
            jobs: JobNames::new(mapped),
            script: Cell::default(),
            owes_turn: Cell::default(),
            is_checking: Cell::default(),
            watching_calls: Cell::default(),
            gc_depth: Cell::default(),
            gc_began: Cell::default(),
            hooks,
            recorder,
        }
    }

    pub fn caveat(&self, sentence: &str) {
        self.recorder.notes().caveat(sentence);
    }

    pub fn watch_requests(&self, hooks: requests::Hooks, naming: Naming) {
        self.requests.watch(&self.recorder, hooks, naming);
    }

    pub fn script_starts(&self, site: &Site) {
        self.hooks.isolate.into_iter().for_each(Slot::prime);
        let script = self.recorder.work(kind::SCRIPT, site);
        self.script.set(Some(script));
        self.timeline.start(Phase::Main, script, Ready::Unknown);
    }

    /// The inspector breaks into whatever is running, and that goes on.
    pub fn attached(&self) {
        self.timeline.start_for(Phase::Poll, Source::Other);
    }

    #[inline]
    pub fn poll_starts(&self, may_wait: bool) {
        self.settle_poll();
        if self.timeline.phase() != Phase::Poll || self.timeline.in_callback() || may_wait {
            let now = self.timeline.own_code(Phase::Poll);
            if may_wait {
                self.recorder.wait(now);
            }
        }
    }

    /// A poll has returned with this many events.
    #[inline]
    pub fn polled(&self, count: usize, waited: bool) {
        if let Some(requests) = self.requests.watching() {
            requests.poll_ends(self.recorder.now(), count, waited);
        }
    }

    #[inline]
    pub fn poll_ends(&self, waited: bool, found: Found) {
        let is_coarse = self.hooks.phases.is_none();
        let found_nothing = matches!(found, Found::Nothing) && !is_coarse;
        self.owes_turn.set(found_nothing && !waited);
        if !found_nothing && !waited {
            self.recorder.turn();
        }
        match found {
            _ if is_coarse => self.timeline.start_for(Phase::Poll, Source::Other),
            Found::Marked(Some(source)) => self.io_callback_starts(source),
            Found::Unmarked => {
                self.watch_calls(true);
                self.timeline.start_for(Phase::Poll, Source::Other);
            }
            Found::Nothing if !waited => {}
            Found::Nothing | Found::Marked(None) => self.recorder.end(self.recorder.now()),
        }
    }

    /// The next event of a poll is handled, by a callback from `source` or by libuv alone.
    #[inline]
    pub fn io_starts(&self, source: Option<Source>) {
        match source {
            Some(source) => self.io_callback_starts(source),
            None => _ = self.timeline.own_code(Phase::Poll),
        }
    }

    #[inline]
    fn io_callback_starts(&self, source: Source) {
        let Some(requests) = self.requests.watching() else {
            return self.timeline.start_for(Phase::Poll, source);
        };
        match self.hooks.markers.as_ref().and_then(Markers::take_readable) {
            Some(stream) => {
                self.timeline.start_when_ready(source, requests.arrival(stream));
                requests.read_starts(stream.fd);
            }
            None => {
                self.timeline.start_for(Phase::Poll, source);
                requests.callback_starts(None);
            }
        }
    }

    /// The callback that has just started works for this request, or for none.
    #[inline]
    fn serve(&self, request: Option<RequestId>) {
        self.requests.watching().inspect(|requests| requests.callback_starts(request));
    }

    /// The last event of a poll has been handled.
    #[inline]
    pub fn io_ends(&self) {
        if self.hooks.phases.as_ref().is_some_and(Phases::has_pending) {
            self.timeline.start_for(Phase::Pending, Source::Pending);
        } else {
            self.timeline.own_code(Phase::Poll);
        }
        self.serve(None);
    }

    /// In a poll without markers, the end of one call into JavaScript stands for the start of the next.
    pub fn call_ends(&self) {
        self.timeline.start_for(Phase::Poll, Source::Other);
        self.serve(None);
    }

    #[inline]
    pub fn check_starts(&self) {
        self.settle_poll();
        if self.owes_turn.take() {
            self.recorder.turn();
        }
        self.immediates.borrow_mut().check_starts();
        // The phase is mostly empty, and is entered by its first callback.
        self.is_checking.set(true);
        if self.timeline.in_callback() {
            self.timeline.own_code(Phase::Check);
        }
    }

    pub fn timers_start(&self) {
        self.timeline.own_code(Phase::Timers);
    }

    pub fn close_starts(&self) {
        self.timeline.start_for(Phase::Close, Source::Close);
    }

    /// What follows these phases has no hook before it, so the loop's queues must tell what it is.
    /// If they are empty, the next hook comes at once, and its clock reading ends the callback.
    #[inline]
    pub fn phase_ends(&self, phase: Phase) {
        let Some(phases) = &self.hooks.phases else { return };
        self.requests.watching().inspect(|requests| requests.phase_ends());
        phases.wrap_timer();
        self.is_checking.set(false);
        if phase == Phase::Check && phases.wrap_closing() {
            self.close_starts();
        } else if phases.has_pending() {
            self.timeline.start_for(Phase::Pending, Source::Pending);
        } else if !phases.is_alive() {
            self.timeline.start_for(Phase::Main, Source::Exit);
        }
    }

    /// `due` and `period` are milliseconds, as Node keeps them.
    pub fn timer_starts(
        &self,
        callback: Value,
        [due, period]: [u64; 2],
        repeats: bool,
        line: u32,
        request: Option<RequestId>,
    ) {
        let deadline = (self.timer_base + due) * MILLISECOND;
        let work = self.callbacks.timer(callback, repeats, line);
        // What made a timer late before the recording began is not in the trace.
        let ready = match deadline < self.started && self.hooks.lifeline.is_some() {
            true => Ready::Unknown,
            false => {
                Ready::Timer { deadline: deadline.max(self.started), period: period * MILLISECOND }
            }
        };
        self.timeline.start_timer(Phase::Timers, work, ready);
        if let Some(requests) = self.requests.watching() {
            // An interval that outlives its request has become the program's own.
            requests
                .callback_starts(request.filter(|&request| !repeats || requests.goes_on(request)));
        }
    }

    #[inline]
    pub fn immediate_queued(&self, async_id: u64) {
        let request = self.requests.watching().and_then(requests::Watching::starter);
        self.immediates.borrow_mut().push(Queued { async_id, at: self.recorder.now(), request });
    }

    #[inline]
    pub fn immediate_starts(&self, callback: Value, async_id: u64) {
        let queued = self.immediates.borrow_mut().take(async_id);
        let ready = queued.map_or(Ready::Unknown, |queued| Ready::Since(queued.at));
        self.timeline.start_timer(Phase::Check, self.callbacks.immediate(callback), ready);
        self.serve(queued.and_then(|queued| queued.request));
    }

    pub fn name_job(&self, kind: &'static str) -> Name {
        let mut name = self.jobs.name(&self.recorder, kind);
        name.request = self.requests.watching().and_then(requests::Watching::starter);
        name
    }

    pub fn job_callback_starts(&self, name: Name, times: Times) {
        let Times { queued, started, finished } = times;
        // A job that was cancelled never ran, and one from an earlier recording has that one's name.
        if finished == 0 || queued < self.started {
            return self.timeline.start_for(Phase::Poll, Source::Other);
        }
        self.recorder.job(name.job, queued, started, finished);
        // Node 20 reads an ES module entry and its imports on the pool, and runs them from there.
        let is_entry = name.cause == Cause::Import && self.timeline.is_starting_up();
        match self.script.get().filter(|_| is_entry) {
            Some(script) => self.timeline.start(Phase::Main, script, Ready::Unknown),
            None => self.timeline.start(Phase::Poll, name.callback, Ready::Since(finished)),
        }
        self.serve(name.request);
        self.jobs.continuing.set(Some(name));
    }

    pub fn job_callback_ends(&self) {
        self.jobs.continuing.set(None);
        self.io_starts(self.hooks.phases.as_ref().and_then(|phases| phases.event_loop.wakeup()));
    }

    pub fn gc_starts(&self) {
        if self.gc_depth.replace(self.gc_depth.get() + 1) == 0 {
            // A drain cannot be started behind this event, and may yet turn out long.
            self.timeline.start_drain();
            self.requests.watching().inspect(|requests| requests.collection_starts());
            self.gc_began.set(self.recorder.now());
            self.recorder.gc_start(self.gc_began.get());
        }
    }

    pub fn gc_ends(&self) {
        self.callbacks.forget_addresses();
        if self.gc_depth.replace(self.gc_depth.get().saturating_sub(1)) == 1 {
            let now = self.recorder.now();
            self.recorder.gc_end(now);
            self.requests.watching().inspect(|requests| requests.collection_ends());
            self.hooks.stacks.iter().for_each(|stacks| stacks.collected(self.gc_began.get(), now));
        }
    }

    /// V8 has stopped at a safe point, as the watchdog asked.
    pub fn interrupted(&self) {
        self.look_for_drain();
        self.timeline.catch_up();
        // Node runs callbacks of its own before the immediates, unseen unless they are long.
        if self.is_checking.get() && !self.timeline.in_callback() {
            self.timeline.start_for(Phase::Check, Source::Other);
        }
        self.hooks.stacks.as_ref().inspect(|stacks| stacks.interrupted());
        self.requests.watching().inspect(|requests| requests.name_if_hung());
    }

    /// Only a timeout tells when it returns. The drain after an interval or an immediate has to
    /// be caught in the act.
    fn look_for_drain(&self) {
        let Some(isolate) = self.hooks.isolate.filter(|_| self.timeline.in_timer()) else { return };
        match isolate.runs_microtasks() {
            true => self.timeline.timer_has_returned(),
            false => self.timeline.timer_is_running(),
        }
    }

    /// Ends the recording, without a call into V8.
    pub fn finish(&self) {
        self.timeline.catch_up();
        self.hooks.stacks.iter().for_each(Stacks::stop);
        self.recorder.finish();
    }

    #[inline]
    fn settle_poll(&self) {
        self.hooks.markers.iter().for_each(Markers::settle);
        self.watch_calls(false);
    }

    #[inline]
    fn watch_calls(&self, on: bool) {
        if self.watching_calls.replace(on) != on {
            self.hooks.isolate.inspect(|isolate| isolate.watch_calls(on));
        }
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.finish();
        self.watch_calls(false);
        self.hooks.isolate.inspect(|isolate| isolate.watch_gc(false));
    }
}
