//! What is known of one loop.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lagtrace_format::{LoopInfo, Phase, Work};

use super::{Culprit, Dist, Flame, Precision, Route};
use crate::timeline::Tracks;

/// One loop's share of a [`Profile`](super::Profile).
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
    /// In a digest, the requests that it answered. An analysis moves them to
    /// [`Profile::routes`](super::Profile::routes).
    pub routes: Vec<Route>,
    /// Where the time went, and the waiting it caused.
    pub flame: Flame,
    /// Empty unless a [timeline](crate::Options::timeline) was asked for.
    pub tracks: Tracks,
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
    pub work: Arc<Work>,
    /// The phase that ran it.
    pub phase: Phase,
    /// How long each run took.
    pub duration: Dist,
}

/// The pool jobs of one kind from one site.
#[derive(Clone, Debug)]
pub struct Job {
    /// Their kind and site.
    pub work: Arc<Work>,
    /// How long each waited for a thread.
    pub queue: Dist,
    /// How long each ran.
    pub duration: Dist,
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
            tracks: Tracks::default(),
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

    /// Drops its callbacks and its flamegraph, which are most of its memory.
    pub fn forget_sites(&mut self) {
        (self.callbacks, self.flame) = Default::default();
    }

    /// Makes it as small as it can be, for when the loop has ended.
    pub(crate) fn pack(&mut self) {
        self.dists().for_each(Dist::pack);
    }

    pub(crate) fn dists(&mut self) -> impl Iterator<Item = &mut Dist> {
        let Self { phases, turns, timer_lateness, callbacks, jobs, culprits, routes, .. } = self;
        (phases.values_mut().chain([turns, timer_lateness]))
            .chain(callbacks.iter_mut().map(|row| &mut row.duration))
            .chain(jobs.iter_mut().flat_map(|row| [&mut row.queue, &mut row.duration]))
            .chain(culprits.iter_mut().map(|row| &mut row.duration))
            .chain(routes.iter_mut().flat_map(Route::dists))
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

    /// Whether events that were, or should have been, recorded are gone.
    pub fn has_lost_events(&self) -> bool {
        self.damaged || self.missing > 0 || self.status == Status::OutOfRoom
    }
}
