//! The handle through which a loop's thread records.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lagtrace_format::*;
use rustc_hash::FxHashMap;

use crate::clock::Clock;
use crate::meter::Meter;
use crate::notes::Shared;
use crate::requests::{Reply, RequestLane};
use crate::sys::{self, Thread};
use crate::{Notes, Sampler, environment, pauses, wall_clock, watchdog};

/// Past this many names, as from code generated without end, new sites are recorded as unknown.
const MAX_NAMES: usize = 2_000_000;

thread_local! {
    static CURRENT: RefCell<Weak<Inner>> = const { RefCell::new(Weak::new()) };
}

/// Records one loop, from that loop's thread, and tells it the time.
///
/// Clones share one recording, which ends with [`finish`](Self::finish) or with the last of them.
/// No method fails or panics: a recorder that is off, or has run out of disk, only tells the time.
/// Times are nanoseconds on the [`monotonic`](crate::monotonic) clock.
#[derive(Clone)]
pub struct Recorder(Rc<Inner>);

struct Inner {
    clock: Clock,
    recording: Option<RefCell<Recording>>,
    notes: Notes,
}

struct Recording {
    writer: Writer,
    requests: Option<RequestLane>,
    meter: Meter,
    shared: Arc<Shared>,
    /// The process's count of forks when the recording was made.
    forks: u32,
    turned: bool,
    cached_sites: FxHashMap<usize, SiteId>,
}

impl Recorder {
    /// Records nothing.
    pub fn off() -> Self {
        Self::without_recording(Clock::default())
    }

    /// Records into the trace that [`OUTPUT_VARIABLE`](crate::OUTPUT_VARIABLE) names. Without that
    /// variable it is off, starts no thread and touches no file.
    pub fn from_env(info: LoopInfo) -> Self {
        crate::folder_from_env()
            .and_then(|folder| Self::create(folder, info).inspect_err(environment::complain).ok())
            .unwrap_or_else(Self::off)
    }

    /// Records the calling thread as a new loop of `folder`, from now on.
    ///
    /// The loop begins busy in its runtime's first phase. The times, directory and host in `info`
    /// are filled in, and so is the program if it is empty.
    pub fn create(folder: &Folder, info: LoopInfo) -> Result<Self, Error> {
        let Some(thread) = Thread::current() else { return Ok(Self::off()) };
        Ok(Unattended::of(folder, info, thread)?.attend())
    }

    /// Records nothing, on a clock that starts at 0 and moves only by [`advance`](Self::advance).
    pub fn off_virtual() -> Self {
        Self::without_recording(Clock::new_virtual())
    }

    /// Like [`create`](Self::create), on the virtual clock, with no watchdog and no CPU metering.
    pub fn create_virtual(folder: &Folder, info: LoopInfo) -> Result<Self, Error> {
        Ok(Self::with_recording(Recording::new(folder, info, None)?, Clock::new_virtual()))
    }

    fn without_recording(clock: Clock) -> Self {
        Self(Rc::new(Inner { clock, recording: None, notes: Notes::default() }))
    }

    fn with_recording(recording: Recording, clock: Clock) -> Self {
        let notes = Notes(Some(recording.shared.clone()));
        let inner = Rc::new(Inner { clock, recording: Some(RefCell::new(recording)), notes });
        let _ = CURRENT.try_with(|current| current.replace(Rc::downgrade(&inner)));
        Self(inner)
    }

    /// The recorder that this thread created last, if it still exists and is not off.
    #[inline]
    pub fn current() -> Option<Self> {
        CURRENT.try_with(|current| current.borrow().upgrade()).ok()?.map(Self)
    }

    /// Whether it writes a trace.
    #[inline]
    pub fn is_on(&self) -> bool {
        self.0.recording.is_some()
    }

    /// Whether its clock is virtual.
    #[inline]
    pub fn is_virtual(&self) -> bool {
        self.0.clock.is_virtual()
    }

    /// The time. It never goes back.
    #[inline]
    pub fn now(&self) -> u64 {
        self.0.clock.now()
    }

    /// Moves a virtual clock forward. The real clock ignores it.
    pub fn advance(&self, by: Duration) {
        if self.is_virtual() {
            self.0.clock.move_to(self.now().saturating_add(by.as_nanos() as u64));
        }
    }

    /// The handle for other threads.
    pub fn notes(&self) -> &Notes {
        &self.0.notes
    }

    /// Has the watchdog call `sampler`, in the place of any earlier one.
    pub fn sample_with(&self, sampler: impl Sampler) {
        self.notes().sample_with(sampler);
    }

    /// Interns a kind of callback at a site. It hashes text, so keep the id. Ids are valid only for
    /// this recording.
    pub fn work(&self, kind: &str, site: &Site) -> WorkId {
        self.intern(site, |names, site| names.work(kind, site))
    }

    /// Interns the site of a span, with the span's name as its function.
    pub fn site(&self, site: &Site) -> SiteId {
        self.intern(site, Names::site)
    }

    /// Like [`site`](Self::site), for a caller with nowhere to keep the id. `key` is the address of
    /// a static that stands for the site.
    #[inline]
    pub fn site_cached(&self, key: usize, site: impl FnOnce() -> Site) -> SiteId {
        let mut cached = None;
        self.with(|recording| cached = recording.cached_sites.get(&key).copied());
        cached.unwrap_or_else(|| {
            let id = self.site(&site());
            self.with(|recording| _ = recording.cached_sites.insert(key, id));
            id
        })
    }

    fn intern<Id: Default>(&self, site: &Site, add: impl FnOnce(&mut Names, &Site) -> Id) -> Id {
        let mut id = Id::default();
        self.with(|recording| {
            let names = recording.writer.names();
            id = if names.count() < MAX_NAMES {
                add(names, site)
            } else {
                add(names, &Site::default())
            };
        });
        id
    }

    /// The loop has looked for new work. This costs no clock reading and no byte: the turn gets the
    /// time of the next event. A stall is a long stretch without a turn or a wait.
    #[inline]
    pub fn turn(&self) {
        self.with(|recording| recording.turned = true);
    }

    /// The loop's own code runs, in `phase`. This ends a callback or a wait.
    #[inline]
    pub fn enter(&self, at: u64, phase: Phase) {
        self.change_state(at, Event::Enter(phase));
    }

    /// The loop begins to wait. The next `enter`, `start` or `end` ends the wait and begins a turn.
    #[inline]
    pub fn wait(&self, at: u64) {
        self.change_state(at, Event::Wait);
    }

    /// A callback starts. This ends the one before it, so one clock reading serves both.
    #[inline]
    pub fn start(&self, at: u64, work: WorkId, ready: Ready) {
        self.change_state(at, Event::Start { work, ready });
    }

    /// The loop's own code runs again, in the same phase.
    #[inline]
    pub fn end(&self, at: u64) {
        self.change_state(at, Event::End);
    }

    /// Work that was waiting, such as a sleep, goes on inside the running callback. It can be a
    /// victim, and the callback keeps the time.
    #[inline]
    pub fn resumed(&self, at: u64, work: WorkId, ready: Ready) {
        self.with(|recording| recording.writer.write(at, Event::Resumed { work, ready }));
    }

    /// Garbage collection takes the thread.
    pub fn gc_start(&self, at: u64) {
        self.with(|recording| recording.writer.write(at, Event::GcStart));
    }

    /// Garbage collection gives it back.
    pub fn gc_end(&self, at: u64) {
        self.with(|recording| recording.writer.write(at, Event::GcEnd));
    }

    /// The program enters a span of its own.
    #[inline]
    pub fn span_enter(&self, at: u64, site: SiteId) {
        self.with(|recording| recording.writer.write(at, Event::SpanEnter(site)));
    }

    /// The program leaves its innermost span.
    #[inline]
    pub fn span_exit(&self, at: u64) {
        self.with(|recording| recording.writer.write(at, Event::SpanExit));
    }

    /// A pool job has finished. Report jobs in the order in which they finished.
    pub fn job(&self, work: WorkId, queued: u64, started: u64, finished: u64) {
        let event = Event::Job { work, queued, started, finished };
        self.with(|recording| recording.writer.write(finished, event));
    }

    /// The rest of the running callback works for this request, or for none.
    #[inline]
    pub fn serving(&self, at: u64, request: Option<RequestId>) {
        self.with(|recording| recording.writer.write(at, Event::Serving(request)));
    }

    /// A request's code is running, and has been since some time that is not known.
    #[inline]
    pub fn seen(&self, at: u64, request: RequestId) {
        self.with(|recording| recording.writer.write(at, Event::Seen(request)));
    }

    /// The loop has become a server. The watchdog then makes the file for its requests, so that the
    /// first of them need not.
    pub fn expect_requests(&self) {
        self.with(|Recording { requests, shared, .. }| {
            if requests.is_none() && !shared.finished.load(Relaxed) {
                shared.upkeep.prepare(&shared.folder, &shared.info, Lane::Requests);
            }
        });
    }

    /// Names the route of a request that is not over, for live views and in case it never ends.
    pub fn routed(&self, request: RequestId, route: &str) {
        self.with_requests(|lane| lane.routed(self.now(), request, route));
    }

    /// A request is over. `traceparent` gives that header, and is called only for a slow request.
    #[inline]
    pub fn replied(&self, reply: Reply, traceparent: impl FnOnce() -> Option<String>) {
        self.with_requests(|lane| lane.replied(reply, traceparent));
    }

    #[inline]
    fn with_requests(&self, act: impl FnOnce(&mut RequestLane)) {
        self.with(|recording| {
            if recording.requests.is_none() && !recording.shared.finished.load(Relaxed) {
                recording.requests = RequestLane::create(&recording.shared);
            }
            recording.requests.as_mut().map(act);
        });
    }

    /// Ends the recording. The process's exit does so too.
    pub fn finish(&self) {
        self.0.finish();
    }

    #[inline(always)]
    fn change_state(&self, at: u64, event: Event) {
        self.with(
            #[inline(always)]
            |recording| recording.change_state(at, event),
        );
    }

    #[inline(always)]
    fn with(&self, act: impl FnOnce(&mut Recording)) {
        self.0.with(act);
    }
}

/// The recording of a loop whose thread has not taken it over yet. Until it does, only
/// [`Notes`] can say what the loop does. Dropping this ends the recording.
pub struct Unattended {
    recording: Option<Recording>,
    notes: Notes,
}

impl Unattended {
    /// Like [`Recorder::create`], for the thread of this process that the kernel knows by that number.
    pub fn begin(folder: &Folder, info: LoopInfo, thread: i32) -> Option<Self> {
        let thread = Thread::numbered(thread).filter(|_| !watchdog::is_exiting())?;
        Self::of(folder, info, thread).inspect_err(environment::complain).ok()
    }

    fn of(folder: &Folder, mut info: LoopInfo, thread: Thread) -> Result<Self, Error> {
        let text = |path: std::path::PathBuf| path.to_string_lossy().into_owned();
        if info.program.is_empty() {
            info.program = std::env::current_exe().map(text).unwrap_or_default();
        }
        info.directory = std::env::current_dir().map(text).unwrap_or_default();
        (info.host, info.clock) = (sys::host_name(), clock_id());
        (info.started_unix, info.started) = (wall_clock::now(), sys::monotonic());
        let mut recording = Recording::new(folder, info, Some(thread))?;
        let notes = Notes(Some(recording.shared.clone()));
        watchdog::watch(&notes);
        recording.take_reading(sys::monotonic());
        Ok(Self { recording: Some(recording), notes })
    }

    /// The handle for other threads.
    pub fn notes(&self) -> &Notes {
        &self.notes
    }

    /// For the loop's own thread.
    pub fn attend(mut self) -> Recorder {
        self.recording.take().map_or_else(Recorder::off, |recording| {
            Recorder::with_recording(recording, Clock::default())
        })
    }
}

impl Drop for Unattended {
    fn drop(&mut self) {
        if self.recording.is_some() {
            self.notes.finish();
        }
    }
}

impl Inner {
    /// A forked child shares the parent's mapping, and must leave it alone.
    #[inline(always)]
    fn with(&self, act: impl FnOnce(&mut Recording)) {
        if let Some(Ok(mut recording)) = self.recording.as_ref().map(RefCell::try_borrow_mut)
            && recording.forks == sys::forks()
        {
            act(&mut recording);
        }
    }

    fn finish(&self) {
        self.with(|recording| {
            let now = self.clock.now();
            pauses::wait_until_recorded();
            recording.change_state(now, Event::Finish);
            recording.writer.close();
            recording.requests = None;
            recording.shared.upkeep.close(Lane::Requests);
        });
        self.notes.close();
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.finish();
        if let Some(recording) = self.recording.as_mut().map(RefCell::get_mut) {
            recording.writer.abandon();
            recording.requests.iter_mut().for_each(|lane| lane.writer.abandon());
        }
    }
}

impl Recording {
    fn new(folder: &Folder, info: LoopInfo, thread: Option<Thread>) -> Result<Self, Error> {
        sys::count_forks();
        let shared = Arc::new(Shared::new(folder, info, thread));
        let writer = Writer::with_upkeep(folder, &shared.info, Lane::Main, &shared.upkeep)?;
        Ok(Self {
            writer,
            requests: None,
            meter: Meter::default(),
            shared,
            forks: sys::forks(),
            turned: false,
            cached_sites: FxHashMap::default(),
        })
    }

    #[inline(always)]
    fn change_state(&mut self, at: u64, event: Event) {
        let woke = self.meter.stop_waiting(at);
        if self.meter.is_due(at) {
            self.take_reading(at);
        }
        let turned = std::mem::take(&mut self.turned);
        if turned {
            self.writer.turn();
        }
        self.writer.write(at, event);

        let progress = &self.shared.progress;
        if matches!(event, Event::Wait) {
            self.meter.start_waiting(at);
            progress.state_began.store(0, Relaxed);
        } else {
            if turned || woke {
                progress.turn_began.store(at, Relaxed);
            }
            progress.state_began.store(at, Relaxed);
            if woke {
                crate::dozing::rouse();
            }
        }
    }

    #[cold]
    fn take_reading(&mut self, at: u64) {
        if let Some(usage) = self.meter.read(at, self.shared.thread.as_ref()) {
            self.writer.write(at, usage);
        }
    }
}
