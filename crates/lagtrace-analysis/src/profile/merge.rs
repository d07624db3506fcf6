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
        self.from = if offset == 0 { other.from } else { self.from.min(other.from) };
        self.loops.append(&mut other.loops);
        self.threshold = self.threshold.max(other.threshold);
        self.detail_from = self.detail_from.max(other.detail_from);
        self.widened = self.widened.or(other.widened);
        self.unreadable_files += other.unreadable_files;
        self.caveats.append(&mut other.caveats);
        self.add_all_but_loops(other);
    }

    /// Adds a later stretch of the same loops, which stand at the same indexes.
    pub(crate) fn extend(&mut self, later: Self) {
        self.extend_at(&Vec::from_iter(0..later.loops.len()), later);
    }

    /// Adds a later stretch of some loops, which stand here at these `indexes`.
    pub(crate) fn extend_at(&mut self, indexes: &[usize], mut later: Self) {
        later.renumber_loops(|position| indexes.get(position).copied());
        for (&index, stretch) in indexes.iter().zip(take(&mut later.loops)) {
            match self.loops.get_mut(index) {
                Some(ours) => ours.extend(stretch),
                None => self.loops.push(stretch),
            }
        }
        self.add_all_but_loops(later);
    }

    /// Moves the callbacks and flamegraphs of each program's loops to the first of them. That is all
    /// that a [`Run`](crate::Run) needs, and takes a fraction of the memory.
    pub fn pool_sites(&mut self) {
        let mut first_of = FxHashMap::default();
        let mut parts = FxHashMap::<usize, (Vec<_>, Vec<_>)>::default();
        for index in 0..self.loops.len() {
            let LoopProfile { info, callbacks, flame, .. } = &mut self.loops[index];
            let first =
                *first_of.entry((info.program.clone(), info.directory.clone())).or_insert(index);
            if first != index {
                let (all_callbacks, flames) = parts.entry(first).or_default();
                all_callbacks.push(take(callbacks));
                flames.push(take(flame));
            }
        }
        for (first, (rows, flames)) in parts {
            self.loops[first].flame.merge_all(flames);
            self.loops[first].add_rows(rows.into_iter().flatten(), Vec::new(), Vec::new());
            self.loops[first].pack();
        }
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

    fn add_all_but_loops(&mut self, other: Self) {
        if !other.stalls.is_empty() {
            self.stalls.extend(other.stalls);
            self.stalls
                .sort_by_key(|stall| (Reverse(stall.duration), stall.start, stall.loop_index));
            self.stalls.truncate(MAX_STALLS);
        }
        if !other.delays.is_empty() {
            self.delays.extend(other.delays);
            keep_worst_delays(&mut self.delays);
        }
        if !other.routes.is_empty() {
            self.add_routes(other.routes);
        }
        self.heat.merge(other.heat);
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
fn keep_worst_delays(delays: &mut Vec<Delay>) {
    delays.sort_by_key(|delay| (Reverse(delay.late), delay.ran, delay.loop_index));
    let mut counts = FxHashMap::default();
    let rank_at_site = |delay| {
        let &Delay { loop_index, ref victim, in_pool, .. } = delay;
        *counts.entry((loop_index, victim, in_pool)).and_modify(|count| *count += 1).or_insert(0)
    };
    let ranks: Vec<usize> = delays.iter().map(rank_at_site).collect();
    let mut places = [0; MAX_DELAYS_PER_SITE];
    let mut room = MAX_DELAYS;
    for (rank, places) in places.iter_mut().enumerate() {
        *places = ranks.iter().filter(|&&other| other == rank).count().min(room);
        room -= *places;
    }
    let mut ranks = ranks.into_iter();
    delays.retain(|_| match ranks.next().and_then(|rank| places.get_mut(rank)) {
        Some(left @ 1..) => {
            *left -= 1;
            true
        }
        _ => false,
    });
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
        let goes_on = self.duration() > 0 && later.duration() > 0;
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
        if self.callbacks.is_empty() && self.jobs.is_empty() && self.culprits.is_empty() {
            (self.callbacks, self.jobs, self.culprits) =
                (later.callbacks, later.jobs, later.culprits);
        } else if !(later.callbacks.is_empty()
            && later.jobs.is_empty()
            && later.culprits.is_empty())
        {
            self.add_rows(later.callbacks, later.jobs, later.culprits);
        }
        merge_rows(&mut self.routes, later.routes, |route| route.name.clone(), Route::merge);
        self.flame.merge(later.flame);
        if self.tracks.is_empty() {
            self.tracks = later.tracks;
        }
        self.caveats.extend(later.caveats);
        if self.status == Status::Running {
            self.status = later.status;
        }
        self.dropped_events = self.dropped_events.max(later.dropped_events);
        self.missing = self.missing.saturating_add(later.missing);
        self.damaged |= later.damaged;
        if goes_on && self.status != Status::Running {
            self.pack();
        }
    }

    /// Makes one row of those that name the same work.
    pub(crate) fn join_equal_rows(&mut self) {
        let Self { callbacks, jobs, culprits, .. } = self;
        let (callbacks, jobs, culprits) = (take(callbacks), take(jobs), take(culprits));
        self.add_rows(callbacks, jobs, culprits);
    }

    fn add_rows(
        &mut self,
        callbacks: impl IntoIterator<Item = Callback>,
        jobs: Vec<Job>,
        culprits: Vec<Culprit>,
    ) {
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
