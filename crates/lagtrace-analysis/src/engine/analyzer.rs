//! Reads all loops of a trace side by side, to the end or as they are written.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::PathBuf;

use lagtrace_format::{Folder, Names, Reader};
use rustc_hash::FxHashMap;

use super::tracker::Tracker;
use super::{Context, Observer, Options, oversleep};
use crate::digest::Digest;
use crate::{Error, LoopProfile, MILLISECOND, Profile, Stall, Status, keep_worst_delays};

/// No loop is read further ahead of the others than this, so blame can cross between them.
const STEP: u64 = 2 * MILLISECOND;
/// A live trace is read this far behind the clock, as notes arrive after what they describe.
const LIVE_LAG: u64 = 200 * MILLISECOND;
/// The pieces of exact history that all loops share.
const EXACT_PIECES: usize = 256 << 10;

/// Streams a trace into a [`Profile`]. Its memory grows with the number of loops and distinct
/// sites, not with the trace's length.
pub struct Analyzer<'a> {
    reader: Reader,
    names: Names,
    context: Context<'a>,
    /// One for each of the reader's loops.
    trackers: Vec<Tracker>,
    /// Where each loop, by id, stands in the profile.
    index_of: FxHashMap<String, usize>,
    profile: Profile,
    /// What ends before this moment is read for context only, or `None` once that is done.
    from: Option<u64>,
    to: Option<u64>,
    /// Every record before this time on the monotonic clock has been read.
    horizon: u64,
    observer: Option<&'a mut dyn Observer>,
}

impl<'a> Analyzer<'a> {
    /// Opens a trace and takes in its digest, if it has one.
    pub fn open(folder: Folder, options: Options) -> Result<Self, Error> {
        let digest = Digest::load(&folder);
        let reader = Reader::open(folder)?;
        if reader.loops.is_empty()
            && reader.unreadable_segments() > 0
            && !matches!(digest, Ok(Some(_)))
        {
            return Err(Error::Unreadable(reader.folder().path().to_owned()));
        }
        let (origin, mut profile) = match digest {
            Ok(Some(Digest { origin, profile })) => (origin, profile.into_owned()),
            Ok(None) => (0, Profile::default()),
            Err(_) => (0, Profile { unreadable_files: 1, ..Profile::default() }),
        };
        profile.threshold = options.threshold;
        profile.caveats = reader.folder().caveats().into_iter().collect();
        profile.stalls.retain(|stall| stall.duration > options.threshold);
        if options.from > 0 || options.to.is_some_and(|to| to < profile.detail_from) {
            let fresh = |it: &LoopProfile| LoopProfile {
                status: it.status,
                ..LoopProfile::new(it.info.clone(), it.start)
            };
            profile.loops = profile.loops.iter().map(fresh).collect();
            (profile.stalls, profile.delays) = Default::default();
        }
        let (tree, stalls) = Default::default();
        let mut analyzer = Self {
            reader,
            names: options.names,
            context: Context { origin, threshold: options.threshold, tree, stalls, observer: None },
            trackers: Vec::new(),
            index_of: profile.loops.iter().map(|it| it.info.id()).zip(0..).collect(),
            from: Some(options.from.max(profile.detail_from)),
            to: options.to,
            profile,
            horizon: 0,
            observer: None,
        };
        analyzer.track_new_loops();
        Ok(analyzer)
    }

    /// Shows `observer` each slice of time that is analysed from now on.
    pub fn observed_by(self, observer: &'a mut dyn Observer) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Reads the rest of the trace.
    pub fn finish(self) -> Profile {
        self.finish_with_progress(|_| {})
    }

    /// Like [`finish`](Self::finish), telling `progress` from time to time which share of the trace,
    /// from 0 to 1, has been read.
    pub fn finish_with_progress(mut self, mut progress: impl FnMut(f64)) -> Profile {
        let segments = self.reader.folder().segments().map_or(0, |it| it.len()).max(1);
        let limit = self.to.map(|to| self.context.origin.saturating_add(to));
        let mut spent = 0;
        self.read_until(limit.unwrap_or(u64::MAX), &mut |count| {
            spent += count;
            progress(spent as f64 / segments as f64);
        });
        self.finish_ended_loops();
        let mut cut_short = Vec::new();
        for (tracker, reader) in self.trackers.iter_mut().zip(&mut self.reader.loops) {
            if tracker.is_running() {
                let goes_on = reader.next_time(&mut self.names).is_some();
                if let Some(limit) = limit.filter(|_| goes_on) {
                    tracker.catch_up(limit, &mut self.context, &mut self.names);
                }
                tracker.finish(Status::Finished, true, &mut self.context, &mut self.names);
                cut_short.extend((!goes_on).then(|| self.index_of[&reader.info.id()]));
            }
        }
        self.collect();
        cut_short.into_iter().for_each(|index| self.profile.loops[index].status = Status::Running);
        self.profile.unreadable_files += self.reader.unreadable_segments();
        self.profile
    }

    /// Reads what a live trace has gained, up to shortly before `now` on the monotonic clock.
    ///
    /// [`profile`](Self::profile) then has all that has ended by then, and the time of what has not.
    /// Its counts and totals never go back.
    pub fn follow(&mut self, now: u64) -> Result<(), Error> {
        self.follow_until(now.saturating_sub(LIVE_LAG))
    }

    /// Like [`follow`](Self::follow), and gives what the profile has gained by it.
    pub(crate) fn follow_stretch(&mut self, now: u64) -> Result<Profile, Error> {
        self.read_live(now.saturating_sub(LIVE_LAG))?;
        let stretch = self.drain();
        self.profile.extend(stretch.clone());
        Ok(stretch)
    }

    pub(crate) fn follow_until(&mut self, limit: u64) -> Result<(), Error> {
        self.read_live(limit)?;
        self.collect();
        Ok(())
    }

    fn read_live(&mut self, limit: u64) -> Result<(), Error> {
        // Asked first: a recorder that is gone by now has written all that it ever will.
        let is_live: Vec<_> = (self.reader.loops.iter().zip(&self.trackers))
            .map(|(reader, tracker)| tracker.is_running() && reader.is_live())
            .collect();
        self.reader.refresh()?;
        self.track_new_loops();
        let is_live = |index: usize| is_live.get(index).copied();
        // A trace from another boot or host has times that say nothing against this clock.
        let is_any_live = self.reader.folder().is_live();
        self.read_until(if is_any_live { limit } else { u64::MAX }, &mut |_| {});
        for index in 0..self.trackers.len() {
            if is_live(index).unwrap_or(is_any_live) || !self.finish_if_ended(index) {
                let tracker = &mut self.trackers[index];
                if tracker.is_running() && is_any_live {
                    tracker.catch_up(limit, &mut self.context, &mut self.names);
                }
            }
        }
        Ok(())
    }

    /// What has been [followed](Self::follow) so far.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The stalls that were going on at the end of the last [`follow`](Self::follow). The profile
    /// gets them when they end.
    pub fn ongoing_stalls(&self) -> Vec<Stall> {
        let found = self.trackers.iter().filter_map(|tracker| tracker.ongoing_stall(&self.context));
        found.map(|found| self.context.describe(&found, &self.names)).collect()
    }

    /// The trace's folder.
    pub fn folder(&self) -> &Folder {
        self.reader.folder()
    }

    /// All that has been followed so far, to stand in for the segments it was read from.
    pub(crate) fn digest(&mut self) -> Digest<'_> {
        self.profile.detail_from = self.horizon.saturating_sub(self.context.origin);
        Digest { origin: self.context.origin, profile: std::borrow::Cow::Borrowed(&self.profile) }
    }

    /// The segments that were read and end before `time`, each given once.
    pub(crate) fn take_spent_segments(&mut self, time: u64) -> Vec<PathBuf> {
        self.reader.loops.iter_mut().flat_map(|reader| reader.take_spent(time)).collect()
    }

    fn track_new_loops(&mut self) {
        if self.index_of.is_empty() {
            self.context.origin =
                self.reader.loops.iter().map(|it| it.info.started).min().unwrap_or(0);
        }
        for reader in &self.reader.loops[self.trackers.len()..] {
            let next = self.profile.loops.len();
            // Two files may claim one loop. Each then counts as a loop of its own.
            let is_taken = |index| self.trackers.iter().any(|it| it.index() == index);
            let known = self.index_of.get(&reader.info.id()).copied();
            let index = known.filter(|&index| !is_taken(index)).unwrap_or(next);
            if index == next {
                self.index_of.insert(reader.info.id(), index);
                let start = reader.info.started.saturating_sub(self.context.origin);
                self.profile.loops.push(LoopProfile::new(reader.info.clone(), start));
            }
            self.trackers.push(Tracker::new(
                index,
                &reader.info,
                &mut self.context,
                &mut self.names,
            ));
        }
    }

    fn read_until(&mut self, limit: u64, on_spent: &mut dyn FnMut(usize)) {
        if let Some(from) = self.from.take().filter(|&from| from > 0) {
            let from = self.context.origin.saturating_add(from);
            self.step_until(from, on_spent);
            for index in 0..self.trackers.len() {
                if !self.finish_if_ended(index) {
                    self.trackers[index].catch_up(from, &mut self.context, &mut self.names);
                }
            }
            self.drain();
        }
        if let Some(observer) = self.observer.take() {
            self.context.observer = Some(observer);
        }
        self.step_until(limit, on_spent);
    }

    fn step_until(&mut self, limit: u64, on_spent: &mut dyn FnMut(usize)) {
        let Self { reader, names, context, trackers, .. } = self;
        let exact_pieces = (EXACT_PIECES / trackers.len().max(1)).clamp(1 << 10, 16 << 10);
        let mut queue: BinaryHeap<_> = (reader.loops.iter_mut().enumerate())
            .filter_map(|(index, reader)| Some(Reverse((reader.next_time(names)?, index))))
            .collect();
        let mut stepped = Vec::new();
        while let Some(&Reverse((first, _))) = queue.peek().filter(|next| next.0.0 < limit) {
            let end = limit.min(first + STEP);
            while let Some(&Reverse((_, index))) = queue.peek().filter(|next| next.0.0 < end) {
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
                if !trackers[index].overslept.is_empty() {
                    oversleep::explain(trackers, index, context, names);
                }
                trackers[index].trim(exact_pieces, &mut context.tree);
            }
        }
        self.horizon = self.horizon.max(limit);
    }

    fn finish_ended_loops(&mut self) {
        (0..self.trackers.len()).for_each(|index| _ = self.finish_if_ended(index));
    }

    /// Ends a loop that has no more records and never wrote its own end.
    fn finish_if_ended(&mut self, index: usize) -> bool {
        let (tracker, reader) = (&mut self.trackers[index], &mut self.reader.loops[index]);
        if tracker.is_running() && reader.next_time(&mut self.names).is_none() {
            let status = if reader.losses().out_of_room {
                Status::OutOfRoom
            } else if reader.is_live() {
                return false;
            } else if reader.awaits_segment() || reader.losses().damaged {
                Status::CutOff
            } else if self.reader.folder().has_ended() {
                Status::Finished
            } else {
                Status::CutOff
            };
            tracker.finish(status, true, &mut self.context, &mut self.names);
        }
        !tracker.is_running()
    }

    fn collect(&mut self) {
        let stretch = self.drain();
        self.profile.extend(stretch);
    }

    /// What was counted since the last call.
    fn drain(&mut self) -> Profile {
        let blank = |it: &LoopProfile| LoopProfile::new(it.info.clone(), it.start);
        let mut stretch =
            Profile { loops: self.profile.loops.iter().map(blank).collect(), ..Profile::default() };
        for (tracker, reader) in self.trackers.iter_mut().zip(&self.reader.loops) {
            let counted = tracker.drain(&mut stretch.delays, &mut self.context, &self.names);
            let losses = reader.losses();
            stretch.loops[tracker.index()] = LoopProfile {
                dropped_events: losses.dropped_events,
                damaged: losses.damaged,
                ..counted
            };
            if stretch.delays.len() > 2 * crate::MAX_DELAYS {
                keep_worst_delays(&mut stretch.delays);
            }
        }
        self.context.tree.drain_into(&mut stretch.loops, &self.names);
        self.context.drain_stalls(&mut stretch, &self.names);
        stretch
    }
}
