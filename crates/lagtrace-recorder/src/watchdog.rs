//! The one thread that watches all of a process's loops.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use lagtrace_format::{Event, segments_started};

use crate::dozing::{self, Dozing};
use crate::notes::Shared;
use crate::pauses::{self, Pauses};
use crate::throttling::Throttling;
use crate::wall_clock::WallClock;
use crate::{MILLISECOND, Notes, sys};

const INTERVAL: u64 = 5 * MILLISECOND;
/// While it dozes. What begins without rousing it is seen at most this late.
const DOZING_INTERVAL: u64 = 100 * MILLISECOND;
/// A loop is held up when one callback has run this long,
const LONG_CALLBACK: u64 = 4 * MILLISECOND;
/// or one turn this long.
const LONG_TURN: u64 = 20 * MILLISECOND;
const HEARTBEAT: u64 = 1_000 * MILLISECOND;

/// One of the watchdog's looks at a loop.
#[derive(Clone, Copy, Debug)]
pub struct Look {
    /// Its time.
    pub now: u64,
    /// When the running callback began, as [`Notes::running_since`] gives it.
    pub running_since: Option<u64>,
    /// Whether that callback, or its turn, has taken some milliseconds.
    pub is_held_up: bool,
}

/// Finds out where a loop's thread is. It runs on the watchdog's thread.
pub trait Sampler: Send + 'static {
    /// Called about every 5 ms. Stacks go to [`Notes::sample`].
    fn look(&mut self, notes: &Notes, look: Look);

    /// Whether a look every 100 ms will do while the loop waits. Its wake rouses the watchdog.
    fn lets_watchdog_doze(&self) -> bool {
        false
    }
}

impl<F: FnMut(&Notes, Look) + Send + 'static> Sampler for F {
    fn look(&mut self, notes: &Notes, look: Look) {
        self(notes, look);
    }
}

struct Watched {
    notes: Notes,
    sampler: Mutex<Option<Box<dyn Sampler>>>,
}

/// What a look at a loop has found.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Found {
    /// It has waited since the look before, and nothing else needs watching.
    Quiet,
    Active,
    HeldUp,
}

type ProcessWatcher = Box<dyn FnMut(u64) -> bool + Send>;

static PROCESS_WATCHER: Mutex<Option<ProcessWatcher>> = Mutex::new(None);
/// Changed only under the lock of [`WATCHED`].
static WATCHES_PROCESS: AtomicBool = AtomicBool::new(false);

/// Has the watchdog call `look` with the time about every 5 ms, from now on, even while there is
/// no loop. It says whether the watchdog may doze. A process has one such function.
pub fn watch_process(look: impl FnMut(u64) -> bool + Send + 'static) {
    *PROCESS_WATCHER.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(look));
    if let Some(all) = watched()
        && is_running_or_started(&all)
    {
        WATCHES_PROCESS.store(true, Relaxed);
    }
}

fn is_running_or_started(all: &[Arc<Watched>]) -> bool {
    !all.is_empty() || WATCHES_PROCESS.load(Relaxed) || start().is_ok()
}

fn start() -> std::io::Result<()> {
    let pauses = Pauses::new();
    sys::spawn_without_signals("lagtrace", move || run(pauses)).map(drop)
}

/// Says whether the watchdog may doze.
fn look_at_process() -> bool {
    let mut watcher = PROCESS_WATCHER.lock().unwrap_or_else(PoisonError::into_inner);
    let look = AssertUnwindSafe(|| watcher.as_mut().is_none_or(|look| look(sys::monotonic())));
    catch_unwind(look).inspect_err(|_| *watcher = None).unwrap_or(false)
}

/// The thread runs while this is not empty, or the process is watched.
static WATCHED: Mutex<Vec<Arc<Watched>>> = Mutex::new(Vec::new());

/// A forked child has no watchdog, and may have inherited the lock held.
fn watched() -> Option<MutexGuard<'static, Vec<Arc<Watched>>>> {
    (sys::forks() == 0).then(|| WATCHED.lock().unwrap_or_else(PoisonError::into_inner))
}

pub(crate) fn watch(notes: &Notes) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| sys::at_exit(finish_all));
    if let Some(mut all) = watched()
        && is_running_or_started(&all)
    {
        all.push(Arc::new(Watched { notes: notes.clone(), sampler: Mutex::new(None) }));
        dozing::rouse();
    } else {
        notes.caveat("No stacks were sampled, because the watchdog thread could not be started.");
    }
}

static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Whether it is too late to begin a loop that would end in good order.
pub(crate) fn is_exiting() -> bool {
    IS_EXITING.load(Relaxed)
}

/// An exit runs no destructors, but it is an orderly end all the same.
extern "C" fn finish_all() {
    pauses::wait_until_recorded();
    IS_EXITING.store(true, Relaxed);
    // The watchdog may be beginning a loop at this moment.
    if sys::forks() == 0 {
        drop(PROCESS_WATCHER.lock());
    }
    watched().map(|all| all.clone()).iter().flatten().for_each(|watched| watched.notes.finish());
}

impl Notes {
    /// Has the watchdog call `sampler`, in the place of any earlier one.
    pub fn sample_with(&self, sampler: impl Sampler) {
        let address = |notes: &Notes| notes.0.as_ref().map(Arc::as_ptr);
        let is_ours = |watched: &&Arc<Watched>| address(&watched.notes) == address(self);
        if let Some(ours) = watched().and_then(|all| all.iter().find(is_ours).cloned()) {
            *ours.sampler.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(sampler));
        }
    }
}

fn run(mut pauses: Pauses) {
    pauses.attend();
    let (mut next_heartbeat, mut segments_seen) = (sys::monotonic() + HEARTBEAT, 0);
    let mut wall_clock = WallClock::new();
    let (mut throttling, mut found) = (Throttling::default(), Found::Active);
    let (mut dozing, mut last_look) = (Dozing::new(), 0);
    let mut loops = Vec::new();
    while list_unfinished(&mut loops) {
        let note_all =
            |at, event| loops.iter().for_each(|watched| watched.notes.write(at, false, |_| event));
        pauses.after_work(note_pause);
        let dozes = dozing.after_look(found == Found::Quiet);
        if dozes {
            pauses.doze(DOZING_INTERVAL, note_pause);
        }
        // A loop that has just woken has nothing to show yet.
        if !dozes || !dozing::is_dozing() {
            pauses.sleep(INTERVAL, note_pause);
        }
        let began = sys::monotonic();
        if let Some((at, millicpus)) = throttling.look(began, found == Found::HeldUp) {
            note_all(at, Event::Throttled { millicpus });
        }
        found = Found::Quiet;
        for watched in &loops {
            watched.shared().inspect(|shared| shared.upkeep.run());
            found = found.max(watched.look(last_look));
            pauses.after_work(note_pause);
        }
        last_look = began;
        if !look_at_process() {
            found = found.max(Found::Active);
        }
        let now = sys::monotonic();
        if now >= next_heartbeat {
            note_all(now, wall_clock.reading_if_moved().map_or(Event::Alive, Event::WallClock));
            next_heartbeat = now + HEARTBEAT;
        }
        if std::mem::replace(&mut segments_seen, segments_started()) != segments_seen {
            let mut folders: Vec<_> = loops.iter().filter_map(|watched| watched.shared()).collect();
            folders.dedup_by_key(|shared| shared.folder.path().to_owned());
            folders.iter().for_each(|shared| shared.folder.enforce_cap());
        }
    }
}

/// A loop may have begun since the watchdog last listed them, just before the pause or just after it.
fn note_pause(at: u64, duration: u64) {
    let began_before = |shared: &Shared| shared.info.started < at + duration / 2;
    for watched in watched().map(|all| all.clone()).unwrap_or_default() {
        if watched.shared().is_some_and(began_before) {
            watched.notes.write(at, false, |_| Event::Paused(duration));
        }
    }
}

/// Copies the list, so that a slow sampler never keeps a new loop waiting for the lock.
fn list_unfinished(loops: &mut Vec<Arc<Watched>>) -> bool {
    let Some(mut all) = watched() else { return false };
    all.retain(|watched| watched.shared().is_some_and(|shared| !shared.finished.load(Relaxed)));
    let before = std::mem::replace(loops, all.clone());
    let goes_on = !all.is_empty() || WATCHES_PROCESS.load(Relaxed);
    // A finished loop's sampler is dropped outside the lock.
    drop(all);
    drop(before);
    goes_on
}

impl Watched {
    fn shared(&self) -> Option<&Shared> {
        self.notes.0.as_deref()
    }

    fn look(&self, last_look: u64) -> Found {
        let Some(shared) = self.shared().filter(|shared| !shared.finished.load(Relaxed)) else {
            return Found::Quiet;
        };
        let (running_since, now) = (self.notes.running_since(), sys::monotonic());
        let turn_began = shared.progress.turn_began.load(Relaxed);
        let is_held_up = running_since
            .is_some_and(|since| now >= since + LONG_CALLBACK || now >= turn_began + LONG_TURN);
        // The loop's thread takes its next reading only when the callback ends, which may be never.
        if is_held_up
            && let Some(thread) = &shared.thread
            && let Some(cpu) = thread.cpu_time()
        {
            let runnable = thread.runnable_time();
            self.notes.write(now, false, |_| Event::Usage { cpu, runnable });
        }
        let mut slot = self.sampler.lock().unwrap_or_else(PoisonError::into_inner);
        let look = Look { now, running_since, is_held_up };
        let sample = || slot.iter_mut().for_each(|sampler| sampler.look(&self.notes, look));
        if catch_unwind(AssertUnwindSafe(sample)).is_err() {
            *slot = None;
            self.notes.caveat("Stack sampling failed part of the way through.");
        }
        let has_waited = running_since.is_none() && turn_began < last_look;
        if is_held_up {
            Found::HeldUp
        } else if has_waited && slot.as_ref().is_none_or(|sampler| sampler.lets_watchdog_doze()) {
            Found::Quiet
        } else {
            Found::Active
        }
    }
}
