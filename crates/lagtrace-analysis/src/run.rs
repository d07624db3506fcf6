//! A profile with its loops added up, for comparing it or showing it on one screen.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;

use lagtrace_format::{Phase, Work};
use rustc_hash::FxHashMap;

use crate::{Dist, LoopProfile, Metric, Profile};

/// All loops of a profile together.
pub struct Run<'a> {
    /// What it was made from.
    pub profile: &'a Profile,
    /// The time of its longest loop.
    pub length: u64,
    /// The time of all its loops.
    pub loop_time: u64,
    /// The busy part of that.
    pub busy: u64,
    /// See [`LoopProfile::loop_delay`].
    pub loop_delay: Dist,
    /// How late each timer ran.
    pub timer_lateness: Dist,
    /// The busy time of each visit to each phase.
    pub phases: BTreeMap<Phase, Dist>,
    /// Its callbacks.
    pub sites: Vec<SiteTotals<'a>>,
    /// Made when it is first needed, as it is large.
    index_of: OnceCell<FxHashMap<Identity<'a>, usize>>,
}

/// The runs of one kind of callback at one site, on all loops and in all phases.
pub struct SiteTotals<'a> {
    /// Its kind and site.
    pub work: &'a Work,
    /// The first loop that ran it,
    pub home: &'a LoopProfile,
    /// and the phase in which it took most time there.
    pub phase: Phase,
    /// How long each run took.
    pub duration: Cow<'a, Dist>,
}

impl<'a> SiteTotals<'a> {
    /// Its file, without the part of the path that differs between two checkouts.
    pub fn file(&self) -> Option<&'a str> {
        self.work.site.file.as_deref().map(|file| self.home.short_path(file))
    }
}

/// Kind, route, function, file, line and column.
type Identity<'a> =
    (&'a str, Option<&'a str>, Option<&'a str>, Option<&'a str>, Option<u32>, Option<u32>);

fn identity<'a>(work: &'a Work, home: &LoopProfile) -> Identity<'a> {
    let file = work.site.file.as_deref().map(|file| home.short_path(file));
    (
        &work.kind,
        work.route.as_deref(),
        work.site.function.as_deref(),
        file,
        work.site.line,
        work.site.column,
    )
}

impl<'a> Run<'a> {
    /// Adds up the profile's loops.
    pub fn new(profile: &'a Profile) -> Self {
        let mut run = Self {
            profile,
            length: profile.loops.iter().map(LoopProfile::duration).max().unwrap_or(0),
            loop_time: profile.loops.iter().map(LoopProfile::duration).fold(0, u64::saturating_add),
            busy: profile.loops.iter().map(LoopProfile::busy).fold(0, u64::saturating_add),
            loop_delay: Metric::LoopDelay.of(profile),
            timer_lateness: Metric::TimerLateness.of(profile),
            phases: BTreeMap::new(),
            sites: Vec::new(),
            index_of: OnceCell::new(),
        };
        let mut index_of = FxHashMap::default();
        for home in &profile.loops {
            for (phase, visits) in &home.phases {
                run.phases.entry(*phase).or_default().merge(visits);
            }
            for callback in &home.callbacks {
                let (work, phase) = (&callback.work, callback.phase);
                let index = *index_of.entry(identity(work, home)).or_insert(run.sites.len());
                let duration = Cow::Borrowed(&callback.duration);
                match run.sites.get_mut(index) {
                    Some(site) => site.duration.to_mut().merge(&duration),
                    None => run.sites.push(SiteTotals { work, home, phase, duration }),
                }
            }
        }
        run
    }

    /// Where some loop's work stands in `sites`.
    pub fn index_of(&self, work: &'a Work, home: &LoopProfile) -> Option<usize> {
        let identities = self.sites.iter().map(|site| identity(site.work, site.home));
        self.index_of
            .get_or_init(|| identities.zip(0..).collect())
            .get(&identity(work, home))
            .copied()
    }

    /// Nanoseconds as milliseconds for each second of the run.
    pub fn per_second(&self, time: u64) -> f64 {
        time as f64 * 1e3 / self.length.max(1) as f64
    }

    /// Nanoseconds as a share of all its loops' time.
    pub fn share(&self, time: u64) -> f64 {
        time as f64 / self.loop_time.max(1) as f64
    }

    /// How many stalls it had after start-up.
    pub fn stall_count(&self) -> u64 {
        let at_start_up = self.profile.stalls.iter().filter(|stall| stall.is_start_up()).count();
        self.profile.stall_count() - at_start_up as u64
    }

    /// The longest start-up of its loops.
    pub fn start_up(&self) -> u64 {
        self.profile.loops.iter().map(|on| on.start_up).max().unwrap_or(0)
    }

    /// The length of its longest stall after start-up, if it had one.
    pub fn longest_stall(&self) -> Option<u64> {
        self.profile.stalls.iter().find(|stall| !stall.is_start_up()).map(|stall| stall.duration)
    }
}
