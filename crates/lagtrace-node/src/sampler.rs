//! Samples the stack of a loop that is held up.
//!
//! The watchdog first asks V8 for an interrupt, which gives exact lines. V8 serves none inside a
//! native call, and one served afterwards would name the wrong function. So if the answer does not
//! come at once, the watchdog sends a signal too.

use std::cell::Cell;
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lagtrace_recorder::{Busy, Notes, Recorder, Sampler, Site, monotonic};

use crate::churn::Churn;
use crate::code_map::{self, Frame};
use crate::native_samples::NativeSamples;
use crate::sites::Frames;
use crate::sys::signal::{self, Activity, MAX_FRAMES, Signaller};
use crate::sys::v8::{Isolate, Remote};

/// JavaScript that is on a CPU serves an interrupt well within this many nanoseconds.
const AT_ONCE: u64 = 200_000;
/// A chain of ticks or promise jobs is mostly found between two of them.
const TRIES_FOR_A_STACK: u32 = 12;
/// Those tries slow the chain down, so the job that they find stands for it this many nanoseconds.
const STANDS_FOR: u64 = 30_000_000;
const JOB_QUEUES: &str = "node:internal/process/task_queues";
const NOT_WOKEN: &str = "No stacks were sampled while an addon slept, because that would wake it.";
const SIGNAL_TAKEN: &str =
    "No stacks were sampled inside native calls, because the program handles SIGURG.";

/// What the loop's thread and the watchdog share. It is taken away when the recording ends.
#[derive(Clone)]
struct Shared(Arc<Mutex<Option<State>>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Option<State>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct State {
    isolate: usize,
    remote: Remote,
    signaller: Option<Signaller>,
    notes: Notes,
    request: Request,
    tries_left: u32,
    last_job: Option<Job>,
    native: NativeSamples,
    /// The stack on which a full garbage collection began, while it lasts.
    collecting_for: Vec<Frame>,
    ticks: Churn,
    microtasks: Churn,
    last_caveat: Option<&'static str>,
}

/// A sample that found the program's code.
struct Job {
    at: u64,
    callback: Option<u64>,
    frames: Vec<Site>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Request {
    None,
    /// An interrupt has been asked for.
    Sent,
    /// It found none of the program's code.
    BetweenJobs,
    /// It was not served at once. The thread may only be waiting for a CPU.
    Signalled,
    /// The thread is in a native call, so the interrupt will show what comes after.
    Late,
}

impl State {
    /// Records the answer to a signal, unless the thread went straight on to serve the interrupt.
    fn collect_reply(&mut self, now: u64) {
        let is_native = |at: u64| self.request == Request::Late || now > at + AT_ONCE;
        if let Some(reply) = self.signaller.as_mut().and_then(|it| it.reply_if(is_native)) {
            self.request = Request::Late;
            let churning = self.is_churning(reply.at, None);
            let mut frames = code_map::frames(self.isolate, reply.addresses());
            if frames.is_empty() {
                frames.clone_from(&self.collecting_for);
            }
            self.native.add(&self.notes, reply.at, frames, churning);
        }
    }

    fn is_churning(&mut self, now: u64, tick: Option<u64>) -> bool {
        let callback = self.notes.running_since().unwrap_or_default();
        self.ticks.observe(callback, now, tick)
            | self.microtasks.observe(callback, now, self.remote.microtasks_run())
    }

    fn signal(&mut self) {
        let Some(signaller) = &mut self.signaller else { return self.request = Request::Late };
        let activity = signaller.activity();
        if activity != Activity::Running {
            self.request = Request::Late;
        } else if self.request == Request::Sent {
            self.request = Request::Signalled;
        }
        let caveat = match activity {
            Activity::Asleep => NOT_WOKEN,
            _ if signaller.ask() => return,
            _ => SIGNAL_TAKEN,
        };
        self.request = Request::Late;
        if self.last_caveat.replace(caveat) != Some(caveat) {
            self.notes.caveat(caveat);
        }
    }
}

/// The loop's own side of sampling.
pub struct Stacks {
    shared: Shared,
    isolate: Isolate,
    frames: Frames,
    is_sampling: Cell<bool>,
}

impl Stacks {
    pub fn start(
        recorder: &Recorder,
        isolate: Isolate,
        signaller: Option<Signaller>,
        leash: Option<UnixStream>,
    ) -> Self {
        let shared = Shared(Arc::new(Mutex::new(Some(State {
            isolate: isolate.id(),
            remote: isolate.remote(),
            signaller,
            notes: recorder.notes().clone(),
            request: Request::None,
            tries_left: 0,
            last_job: None,
            native: NativeSamples::default(),
            collecting_for: Vec::new(),
            ticks: Churn::default(),
            microtasks: Churn::default(),
            last_caveat: None,
        }))));
        recorder.sample_with(Watcher { shared: shared.clone(), leash });
        Self { shared, isolate, frames: Frames::default(), is_sampling: Cell::default() }
    }

    /// V8 walks no stack during a garbage collection, so it is taken beforehand.
    pub fn collecting(&self, starts: bool) {
        // Taking a sample, which holds the lock, can itself start a collection.
        if !self.is_sampling.get()
            && let Some(state) = self.shared.lock().as_mut()
        {
            state.collecting_for = if starts { self.callers() } else { Vec::new() };
        }
    }

    fn callers(&self) -> Vec<Frame> {
        code_map::frames(self.isolate.id(), signal::callers(self.isolate, &mut [0; MAX_FRAMES]))
    }

    pub fn interrupted(&self) {
        let at = monotonic();
        let mut guard = self.shared.lock();
        let Some(state) = guard.as_mut() else { return };
        state.collect_reply(at);
        state.signaller.iter_mut().for_each(Signaller::discard_reply);
        self.is_sampling.set(true);
        let frames = self.frames.current(self.isolate);
        self.is_sampling.set(false);
        if std::mem::replace(&mut state.request, Request::None) == Request::Late {
            state.native.release(&state.notes, &self.callers(), &frames);
            return;
        }
        let is_between_jobs = frames.iter().all(|site| site.file.as_deref() == Some(JOB_QUEUES));
        let callback = state.notes.running_since();
        let is_recent = |job: &Job| job.callback == callback && at < job.at + STANDS_FOR;
        let recent = state.last_job.take().filter(is_recent);
        if is_between_jobs && recent.is_none() && state.tries_left > 0 {
            state.request = Request::BetweenJobs;
            return;
        }
        let runs_jobs = frames.iter().any(|site| site.file.as_deref() == Some(JOB_QUEUES));
        let tick = runs_jobs.then(|| self.isolate.async_id()).filter(|&id| id != 0);
        let churning = state.is_churning(at, tick);
        state.last_job = if is_between_jobs { recent } else { Some(Job { at, callback, frames }) };
        let shown = state.last_job.as_ref().filter(|_| churning || !is_between_jobs);
        state.notes.sample(at, shown.map_or(&[], |job| &job.frames), churning);
    }

    /// After this, the watchdog leaves the isolate alone.
    pub fn stop(&self) {
        if let Some(mut state) = self.shared.lock().take() {
            state.native.release(&state.notes, &[], &[]);
        }
    }
}

/// The watchdog's side.
struct Watcher {
    shared: Shared,
    leash: Option<UnixStream>,
}

impl Watcher {
    /// Takes the sample one step further. False once there is nothing left to wait for.
    fn step(&self, tries_left: u32) -> bool {
        let mut guard = self.shared.lock();
        let Some(state) = guard.as_mut() else { return false };
        let is_first = tries_left == TRIES_FOR_A_STACK;
        state.collect_reply(monotonic());
        match state.request {
            Request::None if !is_first => false,
            Request::None | Request::BetweenJobs => {
                (state.request, state.tries_left) = (Request::Sent, tries_left.saturating_sub(1));
                state.remote.interrupt();
                true
            }
            Request::Sent => {
                state.signal();
                true
            }
            Request::Signalled | Request::Late if is_first => {
                state.signal();
                true
            }
            Request::Signalled => true,
            Request::Late => false,
        }
    }
}

impl Sampler for Watcher {
    fn sample(&mut self, notes: &Notes, _: Busy) {
        // A loop that hangs would never see its leash go, and the trace would grow unattended.
        if self.leash.as_ref().is_some_and(|mut leash| matches!(leash.read(&mut [0]), Ok(0))) {
            return notes.close();
        }
        for _ in (0..=TRIES_FOR_A_STACK).rev().take_while(|&tries_left| self.step(tries_left)) {
            std::thread::sleep(Duration::from_nanos(AT_ONCE));
        }
    }
}
