//! Turns the samples of a loop's thread into stacks in the trace.

mod allocations;

use std::cell::RefCell;
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lagtrace_recorder::{Look, MILLISECOND, Moment, Notes, Origin, Recorder, Site, monotonic};
use lagtrace_stacks::{Sample, Sampling, ThreadId};

use self::allocations::{Allocations, HotLines};
use crate::churn::Churn;
use crate::code_map;
use crate::js_stack::{JsCapture, JsStack};
use crate::requests::Owner;
use crate::sites::Frames;
use crate::sys::v8::{Isolate, Remote};

/// JavaScript that is on a CPU serves an interrupt within this time. One that is served later has
/// waited for a native call to end, and would name what comes after it.
const AT_ONCE: u64 = MILLISECOND;
/// With no interrupt served for longer, the callback is in a native call.
const STANDS_IN_FOR: u64 = 20 * MILLISECOND;
const JOB_QUEUES: &str = "node:internal/process/task_queues";
const BY_INTERRUPTS: &str =
    "Stacks were sampled only in long callbacks, and not inside native calls.";
const NOT_WHILE_BLOCKED: &str = "No stacks were sampled in blocking calls on this Node.";
const NO_LINES: &str =
    "Stacks on this Node have only the first line of each function, and no inlined functions.";

/// What the loop's thread and the watchdog share. It is taken away when the recording ends.
#[derive(Clone)]
struct Shared(Arc<Mutex<Option<State>>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Option<State>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct State {
    sampling: Option<Sampling<JsCapture>>,
    remote: Remote,
    /// When V8 was asked for an interrupt that it has yet to serve.
    asked_at: Option<u64>,
    writer: StackWriter,
}

impl State {
    fn ask_for_interrupt(&mut self) {
        if self.asked_at.is_none() {
            self.asked_at = Some(monotonic());
            self.remote.interrupt();
        }
    }

    fn has_timer(&self) -> bool {
        self.sampling.as_ref().is_some_and(Sampling::has_timer)
    }
}

struct StackWriter {
    isolate: usize,
    notes: Notes,
    ticks: Churn,
    microtasks: Churn,
    /// The latest stack with the program's code in it, and the start of its callback.
    last_job: (Option<u64>, Vec<Site>),
    /// Whether the latest stack was in Node's queue of ticks.
    is_in_queue: bool,
    has_checked_lines: bool,
    /// Kept once allocations are sampled.
    hot_lines: Option<HotLines>,
    interrupted_callback: Option<InterruptedCallback>,
}

/// The callback that `attach` broke into. V8 does not list the code that has taken over a running
/// loop, so there its own stacks stand in for those from the code map.
#[derive(Default)]
struct InterruptedCallback {
    began: Option<u64>,
    /// V8's latest stack, and its time.
    latest: Option<(u64, Vec<Site>)>,
}

impl StackWriter {
    fn write_sample(&mut self, sample: Sample<JsStack>) {
        let frames = match self
            .interrupted_callback
            .as_ref()
            .and_then(|callback| callback.latest.as_ref())
        {
            Some((at, frames)) if sample.moment.at < at + STANDS_IN_FOR => frames.clone(),
            _ => sample.stack.frames(self.isolate),
        };
        let has_own_code = frames.iter().any(|site| site.origin < Origin::Runtime);
        if has_own_code
            && !std::mem::replace(&mut self.has_checked_lines, true)
            && !code_map::has_lines(self.isolate)
        {
            self.notes.caveat(NO_LINES);
        }
        self.hot_lines.iter_mut().for_each(|lines| lines.add(&frames, sample.moment.weight));
        let moment = Moment { request: sample.stack.request, ..sample.moment };
        self.write(moment, frames, sample.stack.microtasks);
    }

    fn write(&mut self, mut moment: Moment, frames: Vec<Site>, microtasks: Option<u64>) {
        let at = moment.at;
        // Only a callback that is still running can be long enough to churn.
        let callback = self.notes.running_since().filter(|&since| since <= at);
        moment.churning = callback.is_some_and(|callback| {
            self.ticks.observe(callback, at, None)
                | self.microtasks.observe(callback, at, microtasks)
        });
        self.is_in_queue = frames.iter().any(|site| site.file.as_deref() == Some(JOB_QUEUES));
        if frames.iter().any(|site| site.origin < Origin::Runtime) {
            self.last_job = (callback, frames);
        } else if !moment.churning || self.last_job.0 != callback {
            return self.notes.sample(moment, &frames);
        }
        // A queue that refills itself is mostly found between two jobs. That time is its jobs' doing.
        self.notes.sample(moment, &self.last_job.1);
    }
}

/// The loop's own side of sampling.
pub struct Stacks {
    pub owner: Arc<Owner>,
    shared: Shared,
    isolate: Isolate,
    frames: Frames,
    allocations: RefCell<Allocations>,
}

impl Stacks {
    /// `supervisor` is the socket to `lagtrace attach`. Call this from a function that JavaScript
    /// has called.
    pub fn start(
        recorder: &Recorder,
        isolate: Isolate,
        has_code_map: bool,
        supervisor: Option<UnixStream>,
    ) -> Self {
        let notes = recorder.notes();
        let owner = Arc::<Owner>::default();
        let capture = has_code_map.then(|| JsCapture::new(isolate, owner.clone())).flatten();
        if capture.as_ref().is_some_and(|capture| !capture.sees_blocked_stacks()) {
            notes.caveat(NOT_WHILE_BLOCKED);
        }
        let state = State {
            sampling: capture.map(|capture| Sampling::start(ThreadId::current(), capture, notes)),
            remote: isolate.remote(),
            asked_at: None,
            writer: StackWriter {
                isolate: isolate.id(),
                notes: notes.clone(),
                ticks: Churn::default(),
                microtasks: Churn::default(),
                last_job: (None, Vec::new()),
                is_in_queue: false,
                has_checked_lines: false,
                hot_lines: None,
                interrupted_callback: supervisor.as_ref().map(|_| InterruptedCallback::default()),
            },
        };
        if !state.has_timer() {
            notes.caveat(BY_INTERRUPTS);
        }
        let shared = Shared(Arc::new(Mutex::new(Some(state))));
        recorder.sample_with(Watcher { shared: shared.clone(), supervisor });
        Self { owner, shared, isolate, frames: Frames::default(), allocations: RefCell::default() }
    }

    /// A collection has ended. V8 may not be called yet.
    pub fn collected(&self, began: u64, ended: u64) {
        // Reading the allocations can itself start a collection.
        if self.allocations.try_borrow_mut().is_ok_and(|mut all| all.collected(began, ended)) {
            self.shared.lock().iter_mut().for_each(State::ask_for_interrupt);
        }
    }

    /// V8 has stopped at a point where it may be called, as the watchdog asked.
    pub fn interrupted(&self) {
        let at = monotonic();
        let mut guard = self.shared.lock();
        let Some(state) = guard.as_mut() else { return };
        let is_prompt = state.asked_at.take().is_some_and(|asked_at| at < asked_at + AT_ONCE);
        let has_timer = state.has_timer();
        let takes_stack = is_prompt && (!has_timer || state.writer.interrupted_callback.is_some());
        drop(guard);
        // V8 may collect garbage in these calls, so the lock is not held.
        let tick = Some(self.isolate.async_id()).filter(|&id| id != 0);
        let frames = takes_stack.then(|| self.frames.current(self.isolate));
        let growth = self.allocations.borrow_mut().read(self.isolate);

        let mut guard = self.shared.lock();
        let Some(State { writer, remote, .. }) = guard.as_mut() else { return };
        if let Some(growth) = growth {
            growth.write(&writer.notes, writer.hot_lines.get_or_insert_default());
        }
        if let Some(callback) = writer.notes.running_since().filter(|_| writer.is_in_queue) {
            writer.ticks.observe(callback, at, tick);
        }
        let Some(frames) = frames else { return };
        if has_timer {
            writer
                .interrupted_callback
                .iter_mut()
                .for_each(|callback| callback.latest = Some((at, frames.clone())));
        } else {
            let microtasks = remote.microtask_counter().and_then(lagtrace_stacks::memory::word);
            writer.write(
                Moment { at, request: self.owner.sample(), ..Moment::default() },
                frames,
                microtasks.map(|count| count as u64),
            );
        }
    }

    /// After this, neither the watchdog nor a signal touches the isolate.
    pub fn stop(&self) {
        let Some(State { sampling, mut writer, .. }) = self.shared.lock().take() else { return };
        if let Some(mut sampling) = sampling {
            sampling.collect(|sample| writer.write_sample(sample));
        }
        code_map::keep_source_maps(writer.isolate);
    }
}

/// The watchdog's side.
struct Watcher {
    shared: Shared,
    supervisor: Option<UnixStream>,
}

impl lagtrace_recorder::Sampler for Watcher {
    fn look(&mut self, notes: &Notes, look: Look) {
        // A loop that hangs would never see lagtrace go, and the trace would grow unattended.
        let is_gone = |mut socket: &UnixStream| matches!(socket.read(&mut [0]), Ok(0));
        if look.is_held_up && self.supervisor.as_ref().is_some_and(is_gone) {
            *self.shared.lock() = None;
            return notes.close();
        }
        let mut guard = self.shared.lock();
        let Some(state) = guard.as_mut() else { return };
        state.writer.interrupted_callback.take_if(|callback| {
            // The probe's own start counts as a callback too.
            callback.began =
                callback.began.or(look.running_since.filter(|_| callback.latest.is_some()));
            look.running_since.is_none()
                || callback.began.is_some_and(|began| look.running_since != Some(began))
        });
        if let Some(sampling) = &mut state.sampling {
            sampling.look(notes, look, |sample| state.writer.write_sample(sample));
        }
        // The interrupt tells one tick from the next, and lets the probe say that a drain has begun.
        if look.is_held_up {
            state.ask_for_interrupt();
        }
        code_map::keep_source_maps(state.writer.isolate);
    }

    fn lets_watchdog_doze(&self) -> bool {
        true
    }
}
