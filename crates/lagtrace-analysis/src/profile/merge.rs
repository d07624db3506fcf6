//! Adds profiles up: later stretches of one trace, or traces of different hosts.

use std::cmp::Reverse;
use std::mem::take;

use rustc_hash::FxHashMap;

use super::*;

impl Profile {
    /// Adds the loops of another trace, as further loops.
    pub fn append(&mut self, mut other: Self) {
        let offset = self.loops.len();
        other.renumber_loops(|index| Some(index + offset));
        self.loops.append(&mut other.loops);
        self.threshold = self.threshold.max(other.threshold);
        self.detail_from = self.detail_from.max(other.detail_from);
        self.widened = self.widened.or(other.widened);
        self.unreadable_files += other.unreadable_files;
        self.caveats.append(&mut other.caveats);
        self.add_findings(other.stalls, other.delays);
    }

    /// Adds a later stretch of the same loops, which stand at the same indexes.
    pub(crate) fn extend(&mut self, later: Self) {
        for (index, stretch) in later.loops.into_iter().enumerate() {
            match self.loops.get_mut(index) {
                Some(ours) => ours.extend(stretch),
                None => self.loops.push(stretch),
            }
        }
        self.add_findings(later.stalls, later.delays);
    }

    /// Makes one loop of those that have the same id, in the place of the first.
    pub(crate) fn join_equal_loops(&mut self) {
        let (mut index_of, mut places) = (FxHashMap::default(), Vec::new());
        for each in std::mem::take(&mut self.loops) {
            let place = *index_of.entry(each.info.id()).or_insert(self.loops.len());
            match self.loops.get_mut(place) {
                Some(first) => first.join(each),
                None => self.loops.push(each),
            }
            places.push(place);
        }
        self.renumber_loops(|index| places.get(index).copied());
    }

    pub(crate) fn add_findings(&mut self, stalls: Vec<Stall>, delays: Vec<Delay>) {
        self.stalls.extend(stalls);
        self.stalls.sort_by_key(|stall| Reverse(stall.duration));
        self.stalls.truncate(MAX_STALLS);
        self.delays.extend(delays);
        keep_worst_delays(&mut self.delays);
    }

    /// Whether a profile that was read from a file refers only to what it has.
    pub(crate) fn is_sound(&self) -> bool {
        let blamed = self.delays.iter().flat_map(|delay| &delay.blame).map(|part| part.loop_index);
        let mut indexes = (self.stalls.iter().map(|stall| stall.loop_index))
            .chain(self.delays.iter().map(|delay| delay.loop_index))
            .chain(blamed);
        indexes.all(|index| index < self.loops.len())
            && self.loops.iter().all(|on| on.flame.is_sound())
    }
}

/// Every site's worst delay gets a place before any site's second worst.
pub(crate) fn keep_worst_delays(delays: &mut Vec<Delay>) {
    delays.sort_by_key(|delay| Reverse(delay.late));
    let mut counts = FxHashMap::default();
    let mut ranked = Vec::new();
    for delay in delays.drain(..) {
        let count =
            counts.entry((delay.loop_index, delay.victim.clone(), delay.in_pool)).or_insert(0);
        *count += 1;
        if *count <= MAX_DELAYS_PER_SITE {
            ranked.push((*count, delay));
        }
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    delays.extend(ranked.into_iter().take(MAX_DELAYS).map(|(_, delay)| delay));
    delays.sort_by_key(|delay| Reverse(delay.late));
}

impl LoopProfile {
    /// Adds another stretch of the same loop, or another loop of the same fold.
    fn join(&mut self, other: Self) {
        if other.folded > 0 {
            self.folded = self.folded.saturating_add(other.folded);
            self.dropped_events = self.dropped_events.saturating_add(other.dropped_events);
            if other.status != Status::Finished && other.status != Status::Running {
                self.status = other.status;
            }
        }
        self.extend(other);
    }

    fn extend(&mut self, later: Self) {
        later.clock_steps.iter().for_each(|&(moment, time)| self.read_clock(moment, time));
        self.end = self.end.max(later.end);
        self.idle = self.idle.saturating_add(later.idle);
        for (phase, visits) in &later.phases {
            self.phases.entry(*phase).or_default().merge(visits);
        }
        self.turns.merge(&later.turns);
        self.start_up = self.start_up.saturating_add(later.start_up);
        self.start_up_end = self.start_up_end.max(later.start_up_end);
        self.saturated = self.saturated.saturating_add(later.saturated);
        self.timer_lateness.merge(&later.timer_lateness);
        self.add_rows(later.callbacks, later.jobs, later.culprits);
        merge_rows(&mut self.routes, later.routes, |route| route.name.clone(), Route::merge);
        self.flame.merge(later.flame);
        self.caveats.extend(later.caveats);
        if self.status == Status::Running {
            self.status = later.status;
        }
        self.dropped_events = self.dropped_events.max(later.dropped_events);
        self.missing = self.missing.saturating_add(later.missing);
        self.damaged |= later.damaged;
    }

    /// Makes one row of those that name the same work.
    pub(crate) fn join_equal_rows(&mut self) {
        let Self { callbacks, jobs, culprits, .. } = self;
        let (callbacks, jobs, culprits) = (take(callbacks), take(jobs), take(culprits));
        self.add_rows(callbacks, jobs, culprits);
    }

    fn add_rows(&mut self, callbacks: Vec<Callback>, jobs: Vec<Job>, culprits: Vec<Culprit>) {
        merge_rows(
            &mut self.callbacks,
            callbacks,
            |row| (row.work.clone(), row.phase),
            |ours, theirs| ours.duration.merge(&theirs.duration),
        );
        merge_rows(
            &mut self.jobs,
            jobs,
            |row| row.work.clone(),
            |ours, theirs| {
                ours.queue.merge(&theirs.queue);
                ours.duration.merge(&theirs.duration);
            },
        );
        merge_rows(
            &mut self.culprits,
            culprits,
            |row| (row.cause, row.phase, row.work.clone()),
            |ours, theirs| {
                ours.duration.merge(&theirs.duration);
                theirs.functions.into_iter().for_each(|(name, time)| ours.add_time_in(name, time));
            },
        );
        self.sort_rows();
    }

    pub(crate) fn sort_rows(&mut self) {
        self.callbacks.sort_by_cached_key(|row| Reverse(row.duration.total()));
        self.jobs.sort_by_key(|row| Reverse(row.duration.total()));
        self.culprits.sort_by_key(|row| Reverse(row.duration.total()));
    }
}
