//! What the analysis finds. Times are nanoseconds; moments count from the start of the trace.

mod dist;
mod flame;
mod loop_delay;
mod merge;
mod narrow;
mod own_code;
mod paths;
mod routes;

use std::collections::{BTreeMap, BTreeSet};

use lagtrace_format::{LoopInfo, Origin, Phase, Site, Work, kind};
use serde::{Deserialize, Serialize};

pub use dist::{Dist, Precision};
pub(crate) use flame::FlameNode;
pub use flame::{Flame, Frame, Weight};
pub use loop_delay::INSTANT;
pub(crate) use merge::{keep_worst_delays, merge_rows};
pub(crate) use narrow::is_among;
pub use own_code::{OwnCode, definition, package_at};
pub(crate) use routes::join_delayers;
pub use routes::{Delayer, MAX_DELAYERS, MAX_SLOWEST, Route, SlowRequest};

/// A profile lists this many of the longest stalls. [`LoopProfile::culprits`] counts them all.
pub const MAX_STALLS: usize = 1000;
/// A profile lists this many delays,
pub const MAX_DELAYS: usize = 1000;
/// and at most this many of one victim's site.
pub const MAX_DELAYS_PER_SITE: usize = 5;

/// The kind of work for time that the trace does not cover.
pub const UNRECORDED: &str = "unrecorded";
/// The kind of work for many small parts of a blame taken together.
pub const OTHER: &str = "other";

/// All that is known of one trace, or of several merged.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// A stall is longer than this.
    pub threshold: u64,
    /// The trace has every event from this moment on. Before it, old segments were dropped and only
    /// their digest is left.
    pub detail_from: u64,
    /// If a range of time begins or ends where only the digest is left, the wider range that its
    /// histograms cover. Its stalls and delays are those of the range itself.
    pub widened: Option<(u64, u64)>,
    /// Files that are too damaged to be used.
    pub unreadable_files: usize,
    /// Sentences on what could not be recorded at all.
    pub caveats: Vec<String>,
    /// The processes that ran unrecorded. Only [`Traces`](crate::Traces) finds them.
    pub coverage: crate::Coverage,
    /// In the order they were found.
    pub loops: Vec<LoopProfile>,
    /// Longest first.
    pub stalls: Vec<Stall>,
    /// Each victim site's worst, longest first.
    pub delays: Vec<Delay>,
    /// The source files. This is no part of a digest.
    pub sources: crate::Sources,
}

/// One loop's share of a [`Profile`].
#[derive(Clone, Debug)]
pub struct LoopProfile {
    /// Which loop it is.
    pub info: LoopInfo,
    /// If it stands for loops of one program that ended long ago, how many. Otherwise 0.
    pub folded: u64,
    /// When it started.
    pub start: u64,
    /// The last moment analysed.
    pub end: u64,
    /// The moments at which the wall clock was found to have moved, each with what it showed.
    pub clock_steps: Vec<(u64, u64)>,
    /// Time spent waiting for work.
    pub idle: u64,
    /// The busy time of each visit to each phase. A visit that took no time is not counted.
    pub phases: BTreeMap<Phase, Dist>,
    /// The busy time of each turn, without `start_up`.
    pub turns: Dist,
    /// Busy time that went into loading modules and the entry script, while nobody waited.
    pub start_up: u64,
    /// When the last of the work of starting up ended.
    pub start_up_end: u64,
    /// Time after start-up in which the loop was hardly ever idle.
    pub saturated: u64,
    /// How late each timer ran.
    pub timer_lateness: Dist,
    /// By total time, largest first. Garbage collections are among them.
    pub callbacks: Vec<Callback>,
    /// The worker pool's jobs, by total time.
    pub jobs: Vec<Job>,
    /// Totals over all stalls, largest first.
    pub culprits: Vec<Culprit>,
    /// The requests that it answered. [`Profile::routes`] has those of all loops.
    pub routes: Vec<Route>,
    /// Where the time went, and the waiting it caused.
    pub flame: Flame,
    /// What the recorder could not measure.
    pub caveats: BTreeSet<String>,
    /// Where the recording stands.
    pub status: Status,
    /// Events that the recorder had no room for.
    pub dropped_events: u64,
    /// Time for which segments are missing, with no digest.
    pub missing: u64,
    /// Whether a segment is cut short or corrupt.
    pub damaged: bool,
}

/// Where a loop's recording stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It goes on.
    Running,
    /// It came to its end, or was ended on purpose.
    Finished,
    /// The process was killed, or crashed.
    CutOff,
    /// The disk was full, or the next file could not be created.
    OutOfRoom,
}

/// The runs of one kind of callback at one site in one phase.
#[derive(Clone, Debug)]
pub struct Callback {
    /// Its kind and site.
    pub work: Work,
    /// The phase that ran it.
    pub phase: Phase,
    /// How long each run took.
    pub duration: Dist,
}

/// The pool jobs of one kind from one site.
#[derive(Clone, Debug)]
pub struct Job {
    /// Their kind and site.
    pub work: Work,
    /// How long each waited for a thread.
    pub queue: Dist,
    /// How long each ran.
    pub duration: Dist,
}

/// Why a loop stalled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// One long callback.
    Callback,
    /// A drain of ticks or promise jobs that kept refilling itself.
    Microtasks,
    /// Many short callbacks in one turn.
    Burst,
    /// Garbage collection.
    Gc,
    /// A job waited for a thread of a full pool.
    Pool,
    /// The operating system did not run the thread.
    Descheduled,
}

impl Cause {
    /// The name that reports use.
    pub fn name(self) -> &'static str {
        ["callback", "microtasks", "burst", "gc", "pool", "descheduled"][self as usize]
    }
}

/// A stretch above the threshold in which a loop could not turn to new work.
#[derive(Clone, Debug)]
pub struct Stall {
    /// Index into [`Profile::loops`].
    pub loop_index: usize,
    /// When it began.
    pub start: u64,
    /// How long it lasted.
    pub duration: u64,
    /// The culprit's phase.
    pub phase: Phase,
    /// Why it happened.
    pub cause: Cause,
    /// The work that took most of it.
    pub culprit: Work,
    /// The line in the culprit at which most samples were taken.
    pub line: Option<Site>,
    /// For a collection, the lines that allocated most of what survived, with their bytes.
    pub allocations: Vec<(Site, u64)>,
    /// The stack sampled most often, innermost first.
    pub stack: Vec<Site>,
    /// The program's own spans around that stack, outermost first.
    pub spans: Vec<Site>,
    /// How many callbacks ran in it.
    pub callbacks: u64,
    /// Time on the CPU, if it was measured. The rest was off it.
    pub cpu: Option<u64>,
    /// Of the time off the CPU, the part in which the thread could have run.
    pub runnable: u64,
    /// If the process's cgroup was throttled during it, its limit in thousandths of a CPU.
    pub cpu_limit: Option<u32>,
    /// Time in garbage collection.
    pub gc: u64,
    /// It was still going on when the recording, or the part analysed, ended.
    pub unfinished: bool,
}

impl Stall {
    /// The line to change: the one that filled the heap, or the one sampled most, or else the
    /// culprit's site, or else the call into the runtime in which the samples end.
    pub fn place(&self) -> &Site {
        let allocator = self.allocations.first().map(|(site, _)| site);
        let users_frame = self.stack.iter().find(|site| site.origin == Origin::User);
        if let Some(line) = allocator.or(self.line.as_ref()).or(users_frame) {
            return line;
        }
        // One of the many calls in a burst says nothing of the others.
        if self.culprit.site.file.is_some() || self.cause == Cause::Burst {
            return &self.culprit.site;
        }
        // Native frames have no file, and their outer end is the same in every stack.
        let callees = self.stack.iter().take_while(|site| site.origin == Origin::Runtime);
        let call = callees.filter(|site| site.file.is_some()).last();
        let innermost =
            self.stack.first().filter(|site| site.file.is_some() || self.cause == Cause::Callback);
        call.or(innermost).unwrap_or(&self.culprit.site)
    }

    /// When it ended.
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.duration)
    }

    /// Whether the program was still [starting](is_start_up).
    pub fn is_start_up(&self) -> bool {
        is_start_up(self.phase, &self.culprit)
    }

    /// Whether the thread was blocked for longer than it computed, if that was measured. Waiting for
    /// a CPU is neither.
    pub fn was_blocked(&self) -> Option<bool> {
        Some(self.off_cpu()?.saturating_sub(self.runnable) > self.cpu?)
    }

    /// Time off the CPU, if it was measured.
    pub fn off_cpu(&self) -> Option<u64> {
        self.cpu.map(|cpu| self.duration.saturating_sub(cpu))
    }
}

/// The stalls of one cause and culprit.
#[derive(Clone, Debug)]
pub struct Culprit {
    /// Their cause.
    pub cause: Cause,
    /// Their phase.
    pub phase: Phase,
    /// Their culprit.
    pub work: Work,
    /// How long each lasted.
    pub duration: Dist,
    /// On Tokio, their time by the function that they were sampled in: one task may call many handlers.
    pub functions: BTreeMap<String, u64>,
}

impl Culprit {
    /// Time in further functions stays the culprit's own.
    const MAX_FUNCTIONS: usize = 32;

    pub(crate) fn add_time_in(&mut self, function: String, time: u64) {
        if self.functions.len() < Self::MAX_FUNCTIONS || self.functions.contains_key(&function) {
            let total = self.functions.entry(function).or_default();
            *total = total.saturating_add(time);
        }
    }
}

/// Whether work in this phase is the entry script, or came with it.
pub fn is_start_up(phase: Phase, work: &Work) -> bool {
    let kinds =
        [kind::SCRIPT, kind::TICK, kind::MICROTASK, kind::GC, kind::LOOP, kind::DESCHEDULED];
    phase == Phase::Main && kinds.contains(&&*work.kind)
}

/// One victim's wait.
#[derive(Clone, Debug)]
pub struct Delay {
    /// Index into [`Profile::loops`].
    pub loop_index: usize,
    /// The work that ran late.
    pub victim: Work,
    /// When it finally ran.
    pub ran: u64,
    /// How long it had been ready by then.
    pub late: u64,
    /// For a timer, the time it was set for.
    pub scheduled: Option<u64>,
    /// It is a pool job that waited for a thread.
    pub in_pool: bool,
    /// Largest first. The parts sum to `late`.
    pub blame: Vec<Blame>,
}

impl Delay {
    /// When it could have run.
    pub fn ready(&self) -> u64 {
        self.ran.saturating_sub(self.late)
    }

    /// From being set, or becoming ready, to running.
    pub fn waited(&self) -> u64 {
        self.late.saturating_add(self.scheduled.unwrap_or(0))
    }
}

/// One culprit's part in a [`Delay`].
#[derive(Clone, Debug)]
pub struct Blame {
    /// The loop that ran it. Among loops that share their work it may not be the victim's.
    pub loop_index: usize,
    /// What held the loop.
    pub work: Work,
    /// Its phase.
    pub phase: Phase,
    /// For how long.
    pub time: u64,
    /// The line in it at which most samples were taken in that time.
    pub line: Option<Site>,
}

impl Blame {
    /// The line to show the user.
    pub fn place(&self) -> &Site {
        self.line.as_ref().unwrap_or(&self.work.site)
    }
}

impl Profile {
    /// Whether every recording came to its end and nothing of it is lost.
    pub fn is_complete(&self) -> bool {
        let is_whole = |on: &LoopProfile| on.status == Status::Finished && !on.has_lost_events();
        self.unreadable_files == 0 && self.loops.iter().all(is_whole)
    }

    /// Whether events that were, or should have been, recorded are gone.
    pub fn has_lost_events(&self) -> bool {
        self.unreadable_files > 0 || self.loops.iter().any(LoopProfile::has_lost_events)
    }

    /// Events that the recorders had no room for.
    pub fn dropped_events(&self) -> u64 {
        self.loops.iter().map(|on| on.dropped_events).fold(0, u64::saturating_add)
    }

    /// The last moment analysed.
    pub fn end(&self) -> u64 {
        self.loops.iter().map(|on| on.end).max().unwrap_or(0)
    }

    /// All stalls, listed or not.
    pub fn stall_count(&self) -> u64 {
        let culprits = self.loops.iter().flat_map(|on| &on.culprits);
        culprits
            .map(|culprit| culprit.duration.count())
            .fold(0, u64::saturating_add)
            .max(self.stalls.len() as u64)
    }

    /// The stall that did the most to one part of a wait between two moments, if it was one.
    pub fn stall_behind(&self, part: &Blame, from: u64, to: u64) -> Option<&Stall> {
        self.stalls.iter().find(|stall| {
            (stall.loop_index, &stall.culprit) == (part.loop_index, &part.work)
                && stall.start < to
                && stall.end() > from
        })
    }
}

impl LoopProfile {
    pub(crate) fn new(info: LoopInfo, start: u64) -> Self {
        Self {
            folded: 0,
            start,
            end: start,
            clock_steps: Vec::new(),
            idle: 0,
            phases: info.runtime.phases().iter().map(|&phase| (phase, Dist::default())).collect(),
            turns: Dist::new(Precision::Fine),
            start_up: 0,
            start_up_end: 0,
            saturated: 0,
            timer_lateness: Dist::new(Precision::Fine),
            callbacks: Vec::new(),
            jobs: Vec::new(),
            culprits: Vec::new(),
            routes: Vec::new(),
            flame: Flame::default(),
            caveats: BTreeSet::new(),
            status: Status::Running,
            dropped_events: 0,
            missing: 0,
            damaged: false,
            info,
        }
    }

    /// The same loop with nothing counted.
    pub(crate) fn emptied(&self) -> Self {
        let (folded, clock_steps) = (self.folded, self.clock_steps.clone());
        Self {
            folded,
            clock_steps,
            status: self.status,
            ..Self::new(self.info.clone(), self.start)
        }
    }

    /// Time spent in its phases.
    pub fn busy(&self) -> u64 {
        self.phases.values().map(Dist::total).fold(0, u64::saturating_add)
    }

    /// The same without start-up.
    pub fn busy_after_start_up(&self) -> u64 {
        self.busy().saturating_sub(self.start_up)
    }

    /// Busy and idle time together.
    pub fn duration(&self) -> u64 {
        self.busy().saturating_add(self.idle)
    }

    /// The busy share of its time, if it ran at all.
    pub fn utilisation(&self) -> Option<f64> {
        (self.duration() > 0).then(|| self.busy() as f64 / self.duration() as f64)
    }

    /// See [`Profile::has_lost_events`].
    pub fn has_lost_events(&self) -> bool {
        self.damaged || self.missing > 0 || self.status == Status::OutOfRoom
    }
}
