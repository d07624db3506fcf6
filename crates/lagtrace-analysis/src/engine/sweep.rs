//! Moves the trackers of all loops through time together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lagtrace_format::{Folder, LoopReader, Names, Reader};
use rustc_hash::{FxHashMap, FxHashSet};

use super::tracker::Tracker;
use super::{Context, Options, replies, wake_ups};
use crate::{LoopProfile, MAX_DELAYS, MILLISECOND, Profile, Stall, Status, keep_worst_delays};

/// No loop is read further ahead of the others than this. Each gets long runs, which suit the cache.
pub const ROUND: u64 = 500 * MILLISECOND;
/// The same among loops that share their work, so that blame can cross between them.
const STEP: u64 = 2 * MILLISECOND;
/// The pieces of exact history that all loops share.
const EXACT_PIECES: usize = 256 << 10;

pub struct Sweep<'a> {
    pub reader: Reader,
    pub context: Context<'a>,
    names: Names,
    /// One for each of the reader's loops.
    trackers: Vec<Tracker>,
    /// Whether each was still being recorded before the reader last looked. One that was not has
    /// written all that it ever will.
    was_live: Vec<bool>,
    /// Every loop of the profile, with nothing counted.
    blanks: Vec<LoopProfile>,
    /// Where each loop of the digest that has no tracker yet stands among them.
    digested: FxHashMap<String, usize>,
    /// The trackers whose loops another sweep reads.
    left_to_others: FxHashSet<usize>,
}

impl Sweep<'_> {
    /// `origin` and `known` are the digest's.
    pub fn new(
        reader: Reader,
        origin: Option<u64>,
        known: &[LoopProfile],
        options: Options,
    ) -> Self {
        let origin = origin.unwrap_or(0);
        let mut sweep = Self {
            reader,
            context: Context { origin, threshold: options.threshold, ..Context::default() },
            names: options.names,
            trackers: Vec::new(),
            left_to_others: FxHashSet::default(),
            was_live: Vec::new(),
            blanks: known.iter().map(LoopProfile::emptied).collect(),
            digested: known.iter().map(|on| on.info.id()).zip(0..).collect(),
        };
        sweep.track_new_loops();
        sweep
    }

    /// The start of the trace on the monotonic clock.
    pub fn origin(&self) -> u64 {
        self.context.origin
    }

    /// Looks for what a live trace has gained.
    pub fn refresh(&mut self) -> Result<(), lagtrace_format::Error> {
        self.reader.refresh()?;
        for (index, tracker) in self.trackers.iter().enumerate() {
            self.was_live[index] =
                tracker.is_running() && is_live(&self.reader.loops[index], self.reader.folder());
        }
        self.track_new_loops();
        Ok(())
    }

    fn track_new_loops(&mut self) {
        if self.blanks.is_empty() {
            self.context.origin =
                self.reader.loops.iter().map(|reader| reader.info.started).min().unwrap_or(0);
        }
        for reader in &self.reader.loops[self.trackers.len()..] {
            let index = self.digested.remove(&reader.info.id()).unwrap_or_else(|| {
                let start = reader.info.started.saturating_sub(self.context.origin);
                self.blanks.push(LoopProfile::new(reader.info.clone(), start));
                self.blanks.len() - 1
            });
            self.trackers.push(Tracker::new(
                self.trackers.len(),
                index,
                &reader.info,
                &mut self.context,
                &mut self.names,
            ));
            self.was_live.push(is_live(reader, self.reader.folder()));
        }
    }

    /// For each loop, a number that only those have which share their work. The numbers have no gaps.
    pub fn teams(&self) -> Vec<usize> {
        let mut numbers = FxHashMap::default();
        let number = |(index, tracker): (usize, &Tracker)| {
            let next = numbers.len();
            *numbers.entry(tracker.group.ok_or(index)).or_insert(next)
        };
        self.trackers.iter().enumerate().map(number).collect()
    }

    /// Reads only one of `count` parts of the loops. The others stay as they began.
    pub fn keep_to_part(&mut self, part: usize, count: usize) {
        let teams = self.teams().into_iter().enumerate();
        self.left_to_others =
            teams.filter(|(_, team)| team % count != part).map(|(index, _)| index).collect();
    }

    fn ours(&self) -> impl Iterator<Item = usize> {
        (0..self.trackers.len()).filter(|index| !self.left_to_others.contains(index))
    }

    /// Tells `on_spent` of each segment that it has read to the end.
    pub fn read_until(&mut self, limit: u64, on_spent: &mut dyn FnMut(usize)) {
        let mut unread: Vec<_> = self.ours().collect();
        let groups: Vec<_> = self.trackers.iter().map(|tracker| tracker.group).collect();
        unread.sort_by_key(|&index| groups[index]);
        loop {
            let mut first = limit;
            unread.retain(|&index| {
                let next = self.reader.loops[index].next_time(&mut self.names);
                first = first.min(next.unwrap_or(limit));
                next.is_some()
            });
            if first == limit {
                return;
            }
            for group in unread.chunk_by(|&a, &b| groups[a].is_some() && groups[a] == groups[b]) {
                self.read_group_until(group, limit.min(first + ROUND), on_spent);
            }
        }
    }

    fn read_group_until(&mut self, group: &[usize], limit: u64, on_spent: &mut dyn FnMut(usize)) {
        let Self { reader, names, context, trackers, .. } = self;
        let exact_pieces = (EXACT_PIECES / trackers.len()).clamp(1 << 10, 16 << 10);
        let mut queue: BinaryHeap<_> = (group.iter())
            .filter_map(|&index| Some(Reverse((reader.loops[index].next_time(names)?, index))))
            .collect();
        let next_before = |queue: &BinaryHeap<Reverse<(u64, usize)>>, limit| {
            queue.peek().map(|next| next.0).filter(|&(time, _)| time < limit)
        };
        let mut stepped = Vec::new();
        let serving = context.registers.len().max(group.len());
        for &index in group {
            replies::read_ahead(
                &mut trackers[index],
                &mut reader.loops[index],
                (limit, serving),
                context,
                names,
            );
        }
        while let Some((first, _)) = next_before(&queue, limit) {
            let end = limit.min(first + STEP);
            while let Some((_, index)) = next_before(&queue, end) {
                queue.pop();
                let (reader, tracker) = (&mut reader.loops[index], &mut trackers[index]);
                let spent = reader.spent_count();
                reader.read_until(
                    end,
                    names,
                    #[inline(always)]
                    |record, names| tracker.visit(record, context, names),
                );
                queue.extend(reader.next_time(names).map(|next| Reverse((next, index))));
                if reader.spent_count() > spent {
                    on_spent(reader.spent_count() - spent);
                }
                stepped.push(index);
            }
            for index in stepped.drain(..) {
                wake_ups::explain(trackers, index, context, names);
                let counted_to = trackers[index].counted_to();
                replies::count_ended(trackers, index, counted_to, context, names);
                if trackers[index].ledger.history.overflow(exact_pieces).is_some() {
                    replies::settle(trackers, index, context);
                }
                trackers[index].trim(exact_pieces, &mut context.tree);
            }
        }
    }

    /// Ends the loops that will write no more, and counts the time of the others up to `limit`.
    pub fn catch_up(&mut self, limit: u64) {
        let (folder, listed) = (self.reader.folder().clone(), std::cell::OnceCell::new());
        for index in Vec::from_iter(self.ours()) {
            let (tracker, reader) = (&mut self.trackers[index], &mut self.reader.loops[index]);
            if !tracker.is_running() {
                continue;
            }
            let has_more = reader.next_time(&mut self.names).is_some();
            let losses = reader.losses();
            if has_more || self.was_live[index] && !losses.out_of_room {
                if limit < u64::MAX {
                    tracker.catch_up(limit, &mut self.context, &mut self.names);
                }
                continue;
            }
            // The writer may have moved on since the last look, by many segments if this process was held up.
            let segments = || listed.get_or_init(|| folder.segments().unwrap_or_default());
            self.was_live[index] = is_live(reader, &folder);
            if !losses.out_of_room && (self.was_live[index] || reader.goes_on_in(segments())) {
                continue;
            }
            let status = match self.reader.folder().was_ended(&self.reader.loops[index].info) {
                _ if losses.out_of_room => Status::OutOfRoom,
                true => Status::Finished,
                false => Status::CutOff,
            };
            tracker.finish(status, true, &mut self.context, &mut self.names);
        }
    }

    /// Ends the analysis of every loop, at `limit` if it goes on beyond that.
    pub fn finish_all(&mut self, limit: Option<u64>) {
        self.catch_up(limit.unwrap_or(u64::MAX));
        for index in Vec::from_iter(self.ours()) {
            let (tracker, is_live) = (&mut self.trackers[index], self.was_live[index]);
            if tracker.is_running() {
                let status = if is_live { Status::Running } else { Status::Finished };
                tracker.finish(status, true, &mut self.context, &mut self.names);
                tracker.goes_on_unread = true;
            }
        }
    }

    /// The indexes in the profile of the digest's loops that have no segment left.
    pub fn gone(&self) -> Vec<usize> {
        let mut gone: Vec<_> = self.digested.values().copied().collect();
        gone.sort_unstable();
        gone
    }

    fn settle_requests(&mut self) {
        let ours = Vec::from_iter(self.ours());
        let Self { reader, trackers, context, names, .. } = self;
        for index in ours {
            // A reply may have been written after the last event of its loop.
            let until = if trackers[index].has_ended_for_good() {
                u64::MAX
            } else {
                trackers[index].counted_to()
            };
            let ahead = (until, trackers.len());
            replies::read_ahead(
                &mut trackers[index],
                &mut reader.loops[index],
                ahead,
                context,
                names,
            );
            replies::count_ended(trackers, index, until, context, names);
        }
        (0..trackers.len()).for_each(|index| replies::settle(trackers, index, context));
    }

    pub fn ongoing_stalls(&self) -> Vec<Stall> {
        let found = self.trackers.iter().filter_map(|tracker| tracker.ongoing_stall(&self.context));
        found.map(|found| found.describe(self.origin(), &self.context.tree, &self.names)).collect()
    }

    /// What was counted since the last call.
    pub fn drain(&mut self) -> Profile {
        let mut stretch = Profile { loops: self.blanks.clone(), ..Profile::default() };
        self.settle_requests();
        for (tracker, reader) in self.trackers.iter_mut().zip(&self.reader.loops) {
            let mut counted = tracker.drain(&mut stretch.delays, &mut self.context, &self.names);
            let losses = reader.losses();
            (counted.dropped_events, counted.damaged) = (losses.dropped_events, losses.damaged);
            stretch.loops[tracker.index()] = counted;
            if stretch.delays.len() > 2 * MAX_DELAYS {
                keep_worst_delays(&mut stretch.delays);
            }
        }
        self.context.routes.drain_into(&mut stretch.loops, &self.context.tree, &self.names);
        self.context.tree.drain_into(&mut stretch.loops, &self.names);
        let Context { stalls, origin, tree, .. } = &mut self.context;
        stalls.drain_into(&mut stretch, *origin, tree, &self.names);
        stretch
    }
}

fn is_live(reader: &LoopReader, folder: &Folder) -> bool {
    reader.is_live() && !folder.has_ended()
}
