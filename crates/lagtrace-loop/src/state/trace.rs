//! Tells the recorder what the loop does, in as few events and clock readings as will do.
//!
//! A callback ends when the next thing begins, so it includes the few nanoseconds of bookkeeping
//! after it. System calls are another matter: the loop [takes over](Trace::take_over) before those.

use std::cell::{Cell, RefCell};
use std::panic::Location;

use lagtrace_recorder::{Phase, Ready, Recorder, RequestId, Site, WorkId};
use rustc_hash::FxHashMap;

/// The addresses of a kind and of a location, which are both static.
type CallSite = (usize, usize);

pub struct Trace {
    pub recorder: Recorder,
    /// The phase that the loop is in. The trace hears of it only if something happens there.
    phase: Cell<Phase>,
    recorded_phase: Cell<Phase>,
    in_own_code: Cell<bool>,
    /// The request that the running callback works for.
    pub request: Cell<Option<RequestId>>,
    given_work: Cell<Option<WorkId>>,
    last_call_site: Cell<(CallSite, WorkId)>,
    call_sites: RefCell<FxHashMap<CallSite, WorkId>>,
}

impl Trace {
    pub fn new(recorder: Recorder) -> Self {
        Self {
            recorder,
            phase: Cell::new(Phase::Main),
            recorded_phase: Cell::new(Phase::Main),
            in_own_code: Cell::new(true),
            request: Cell::new(None),
            given_work: Cell::new(None),
            last_call_site: Cell::default(),
            call_sites: RefCell::default(),
        }
    }

    #[inline]
    pub fn with_work<T>(&self, work: WorkId, schedule: impl FnOnce() -> T) -> T {
        let outer = self.given_work.replace(Some(work));
        let result = schedule();
        self.given_work.set(outer);
        result
    }

    /// The name of a callback that the caller schedules. `type_name` is that of its closure.
    #[inline]
    #[track_caller]
    pub fn work(&self, kind: &'static str, type_name: &'static str) -> WorkId {
        if let Some(work) = self.given_work.get() {
            return work;
        }
        let location = Location::caller();
        let call_site = (kind.as_ptr().addr(), std::ptr::from_ref(location).addr());
        match self.last_call_site.get() {
            (last, work) if last == call_site => work,
            _ => self.look_up(call_site, kind, type_name, location),
        }
    }

    fn look_up(&self, call_site: CallSite, kind: &str, type_name: &str, at: &Location) -> WorkId {
        let work = *self.call_sites.borrow_mut().entry(call_site).or_insert_with(|| {
            self.recorder.work(kind, &Site::from(at).named(function_name(type_name)))
        });
        self.last_call_site.set((call_site, work));
        work
    }

    /// The readiness of a callback that is queued now.
    #[inline]
    pub fn queued(&self) -> Ready {
        if self.recorder.is_on() { Ready::Since(self.recorder.now()) } else { Ready::Unknown }
    }

    #[inline]
    pub fn enter(&self, phase: Phase) {
        self.phase.set(phase);
    }

    #[inline(always)]
    pub fn start(&self, work: WorkId, ready: Ready, request: Option<RequestId>) {
        let before = self.request.replace(request);
        if self.recorder.is_on() {
            let now = self.recorder.now();
            if self.is_phase_new() {
                self.record_phase(now);
            }
            self.recorder.start(now, work, ready);
            if request.is_some() || before.is_some() {
                self.recorder.serving(now, request);
            }
            self.in_own_code.set(false);
        }
    }

    /// Ends the callback or the wait: what follows is the loop's own time.
    #[inline]
    pub fn take_over(&self) {
        if self.recorder.is_on() {
            if self.is_phase_new() {
                self.record_phase(self.recorder.now());
            } else if !self.in_own_code.get() {
                self.recorder.end(self.recorder.now());
            }
            self.in_own_code.set(true);
        }
    }

    pub fn wait(&self) {
        if self.recorder.is_on() {
            self.recorder.wait(self.recorder.now());
            self.in_own_code.set(false);
        }
    }

    #[inline]
    fn is_phase_new(&self) -> bool {
        self.phase.get() != self.recorded_phase.get()
    }

    fn record_phase(&self, now: u64) {
        self.recorded_phase.set(self.phase.get());
        self.recorder.enter(now, self.phase.get());
    }
}

/// A function's path, or that of the function around a closure. Other callables have no name.
fn function_name(type_name: &str) -> &str {
    let is_nameless = type_name.starts_with("fn(") || type_name.contains("dyn ");
    if is_nameless { "" } else { type_name.trim_end_matches("::{{closure}}") }
}
