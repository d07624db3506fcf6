//! The series of one group of loops, and their labels.

use std::collections::{BTreeMap, VecDeque};

use lagtrace_analysis::{Cause, Dist, LoopProfile, MILLISECOND, OTHER, Precision, Status};
use lagtrace_format::{LoopInfo, Phase, Work};

use crate::text::{Naming, printable};

/// The buckets' upper bounds in microseconds. They are the same everywhere, so that hosts add up.
pub const BOUNDS: [u64; 22] = [
    100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 75_000, 100_000, 150_000, 250_000,
    350_000, 500_000, 750_000, 1_000_000, 2_500_000, 5_000_000, 10_000_000, 30_000_000, 60_000_000,
];
/// Utilisation looks this far back.
const WINDOW: u64 = 10_000 * MILLISECOND;
const MAX_LABEL_CHARS: usize = 200;

/// Names and values.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Labels(pub Vec<(&'static str, String)>);

impl Labels {
    /// Leaves out what changes with each start: the process id and a worker's number.
    pub fn of_loop(info: &LoopInfo) -> Self {
        let program = info.program.rsplit('/').next().unwrap_or_default();
        let thread = info
            .thread
            .trim_end_matches(|letter: char| letter.is_ascii_digit() || " -_#".contains(letter));
        Self::default()
            .and("runtime", info.runtime.name())
            .and("program", program)
            .and("thread", thread)
    }

    pub fn of_other_loops() -> Self {
        Self::default().and("runtime", OTHER).and("program", OTHER).and("thread", OTHER)
    }

    pub fn of_culprit(&self, cause: Cause, culprit: &Work, on: &LoopProfile) -> Self {
        let labels = self.and("cause", cause.name()).and("culprit", &on.work_label(culprit));
        culprit.route.as_ref().map(|route| labels.and("route", route)).unwrap_or(labels)
    }

    pub fn of_other_culprits(&self) -> Self {
        self.and("cause", OTHER).and("culprit", OTHER)
    }

    pub fn and(&self, name: &'static str, value: &str) -> Self {
        let mut labels = self.clone();
        labels.0.push((name, printable(value).chars().take(MAX_LABEL_CHARS).collect()));
        labels
    }
}

/// A histogram over [`BOUNDS`].
#[derive(Clone, Debug, Default)]
pub struct Buckets {
    /// For each bound, the values that do not exceed it.
    pub within: [u64; BOUNDS.len()],
    pub count: u64,
    pub total: u64,
}

impl Buckets {
    /// Takes the counts of `dist`. A value that was rounded across a bound since the last call must
    /// not lower a count.
    pub fn raise_to(&mut self, dist: &Dist) {
        let mut values = dist.values().into_iter().peekable();
        let mut seen = 0u64;
        for (within, bound) in self.within.iter_mut().zip(BOUNDS) {
            while let Some((_, count)) = values.next_if(|&(value, _)| value <= bound * 1_000) {
                seen = seen.saturating_add(count);
            }
            *within = seen.max(*within);
        }
        self.count = self.count.max(dist.count()).max(seen);
        self.total = self.total.max(dist.total());
    }
}

/// The loops that have the same labels.
#[derive(Default)]
pub struct Group {
    pub loop_delay: Buckets,
    pub timer_lateness: Buckets,
    pub phases: BTreeMap<Phase, Buckets>,
    pub stalls: Buckets,
    pub blocked: BTreeMap<Labels, u64>,
    pub busy: u64,
    pub idle: u64,
    pub running: usize,
    pub ongoing: Option<(Labels, u64)>,
    /// Earlier moments with the busy and idle time by then, back to the last before the window.
    earlier: VecDeque<[u64; 3]>,
    now: u64,
}

impl Group {
    pub fn update(&mut self, loops: &[&LoopProfile], now: u64) {
        if now > self.now {
            self.earlier.push_back([self.now, self.busy, self.idle]);
            while self.earlier.get(1).is_some_and(|&[at, ..]| at <= now.saturating_sub(WINDOW)) {
                self.earlier.pop_front();
            }
            self.now = now;
        }
        let total = |of: fn(&LoopProfile) -> u64| {
            loops.iter().map(|on| of(on)).fold(0, u64::saturating_add)
        };
        self.busy = self.busy.max(total(LoopProfile::busy));
        self.idle = self.idle.max(total(|on| on.idle));
        self.running = loops.iter().filter(|on| on.status == Status::Running).count();
        self.ongoing = None;

        self.loop_delay
            .raise_to(&Dist::loop_delay(&sum(loops.iter().map(|on| &on.turns)), self.idle));
        self.timer_lateness.raise_to(&sum(loops.iter().map(|on| &on.timer_lateness)));
        self.stalls
            .raise_to(&sum(loops.iter().flat_map(|on| &on.culprits).map(|row| &row.duration)));
        for phase in Phase::ALL {
            let visits: Vec<_> = loops.iter().filter_map(|on| on.phases.get(&phase)).collect();
            if !visits.is_empty() {
                self.phases.entry(phase).or_default().raise_to(&sum(visits));
            }
        }
    }

    pub fn raise_blocked(&mut self, culprit: Labels, total: u64) {
        let blocked = self.blocked.entry(culprit).or_default();
        *blocked = total.max(*blocked);
    }

    pub fn note_ongoing(&mut self, culprit: Labels, duration: u64) {
        // A series that is first seen at 0 shows its first stall as an increase.
        self.raise_blocked(culprit.clone(), 0);
        if self.ongoing.as_ref().is_none_or(|(_, longest)| duration > *longest) {
            self.ongoing = Some((culprit, duration));
        }
    }

    pub fn forget_present(&mut self) {
        (self.running, self.ongoing, self.earlier) = Default::default();
    }

    pub fn utilisation(&self) -> Option<f64> {
        let [_, busy, idle] = self.earlier.front()?;
        let (busy, idle) = ((self.busy - busy) as f64, (self.idle - idle) as f64);
        (busy + idle > 0.0).then(|| busy / (busy + idle))
    }
}

pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Dist>) -> Dist {
    let mut sum = Dist::new(Precision::Fine);
    parts.into_iter().for_each(|part| sum.merge(part));
    sum
}
