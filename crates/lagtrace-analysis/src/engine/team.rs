//! Moves the trackers of loops that share their work through time together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lagtrace_format::{LoopInfo, LoopReader, Names};

use super::sketch::Sketch;
use super::tracker::Tracker;
use super::{Context, Observer, Options, replies, skim, wake_ups};
use crate::timeline::Highlights;
use crate::{MILLISECOND, Profile, Stall, Status};

/// No loop of a group is read further ahead of the others, so that blame can cross between them.
const GROUP_STEP: u64 = 2 * MILLISECOND;
const LONE_STEP: u64 = 8 * MILLISECOND;
/// How often the ends of requests are read ahead.
const LOOK_AHEAD_INTERVAL: u64 = 100 * MILLISECOND;
/// This much is analysed before a range, for the waits and stalls that reach into it.
const LEAD_IN: u64 = 60_000 * MILLISECOND;
/// The pieces of exact history that all loops in memory share, and the limits for each.
const EXACT_PIECES: usize = 256 << 10;
const EXACT_PIECES_PER_LOOP: (usize, usize) = (1 << 10, 16 << 10);

/// A process, and a group of its loops that share their work.
pub type Group = ((u32, u32), u32);

pub fn group_of(info: &LoopInfo) -> Option<Group> {
    (info.group != 0).then_some((info.process(), info.group))
}

pub struct Member {
    /// Where it stands among the reader's loops,
    pub reader: usize,
    /// and among the profile's.
    pub index: usize,
    /// It was still being recorded before the reader last looked. One that was not has written all
    /// that it ever will.
    pub was_live: bool,
}

/// What a team needs of the whole analysis while it reads.
pub struct Reading<'a, 'o> {
    pub readers: &'a mut [LoopReader],
    pub options: &'a mut Options,
    pub observer: Option<&'a mut (dyn Observer + 'o)>,
    /// Is told how many segments have been read to their end since it was last told.
    pub on_spent: &'a mut dyn FnMut(usize),
    /// How many other loops may be in memory meanwhile.
    pub crowd: usize,
}

/// A loop by itself, or a group. All that is kept to analyse it goes when the team does.
pub struct Team {
    pub group: Option<Group>,
    pub members: Vec<Member>,
    /// One for each member, from when the team is first read.
    trackers: Vec<Tracker>,
    context: Context,
    has_begun: bool,
}

impl Team {
    pub fn new(group: Option<Group>, origin: u64, threshold: u64) -> Self {
        let context =
            Context { origin, threshold, is_group: group.is_some(), ..Context::default() };
        Self { group, members: Vec::new(), trackers: Vec::new(), context, has_begun: false }
    }

    pub fn indexes(&self) -> Vec<usize> {
        self.members.iter().map(|member| member.index).collect()
    }

    pub fn started(&self, readers: &[LoopReader]) -> u64 {
        self.members.iter().map(|member| readers[member.reader].info.started).min().unwrap_or(0)
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// Reads what lies before `from`, as far as what follows depends on it.
    pub fn lead_in(&mut self, from: u64, reading: &mut Reading) {
        self.track_new_members(reading);
        let limit = from.saturating_sub(LEAD_IN);
        for (member, tracker) in self.members.iter().zip(&mut self.trackers) {
            let reader = &mut reading.readers[member.reader];
            if reader.info.started < limit {
                let spent = reader.spent_count();
                skim::skim(tracker, reader, limit, &mut self.context, &mut reading.options.names);
                (reading.on_spent)(reader.spent_count() - spent);
            }
        }
        self.read_until(from, reading);
    }

    /// From here on, slices go to the timeline or the observer. `from` is on the monotonic clock.
    pub fn begin(&mut self, from: u64, so_far: &Profile, reading: &Reading) {
        let Context { origin, threshold, .. } = self.context;
        let wanted = self.members.iter().map(|member| reading.options.wants_loop(member.index));
        self.context.sketch = (reading.options.timeline.clone()).map(|subjects| {
            Sketch::new(subjects, wanted, (origin, from), threshold, so_far.rivals())
        });
        self.context.slices = reading.observer.is_some().then(Vec::new);
        self.has_begun = true;
    }

    fn track_new_members(&mut self, reading: &mut Reading) {
        for member in &self.members[self.trackers.len()..] {
            let (info, names) = (&reading.readers[member.reader].info, &mut reading.options.names);
            self.trackers.push(Tracker::new(self.trackers.len(), info, &mut self.context, names));
        }
    }

    /// Gives the time of the next record, if one has been written.
    pub fn read_until(&mut self, limit: u64, reading: &mut Reading) -> Option<u64> {
        self.track_new_members(reading);
        let mut queue = BinaryHeap::new();
        for (position, member) in self.members.iter().enumerate() {
            let next = reading.readers[member.reader].next_time(&mut reading.options.names);
            queue.extend(next.map(|time| Reverse((time, position))));
        }
        let step = if self.group.is_some() { GROUP_STEP } else { LONE_STEP };
        let (mut stepped, mut looked_ahead_to) = (Vec::new(), 0);
        loop {
            let Reverse((first, _)) = *queue.peek()?;
            if first >= limit {
                return Some(first);
            }
            let end = limit.min(first + step);
            if end > looked_ahead_to {
                looked_ahead_to = limit.min(first + LOOK_AHEAD_INTERVAL);
                for position in 0..self.members.len() {
                    self.read_ahead(position, looked_ahead_to, reading);
                }
            }
            while let Some(&Reverse((time, position))) = queue.peek()
                && time < end
            {
                queue.pop();
                let next = self.read_loop(position, end, reading);
                queue.extend(next.map(|time| Reverse((time, position))));
                stepped.push(position);
            }
            stepped.drain(..).for_each(|position| self.end_step(position, reading));
            self.tell_observer(reading);
        }
    }

    #[inline(never)]
    fn read_loop(&mut self, position: usize, limit: u64, reading: &mut Reading) -> Option<u64> {
        let reader = &mut reading.readers[self.members[position].reader];
        let (tracker, context) = (&mut self.trackers[position], &mut self.context);
        let (names, spent) = (&mut reading.options.names, reader.spent_count());
        reader.read_until(
            limit,
            names,
            #[inline(always)]
            |record, names| tracker.visit(record, context, names),
        );
        let next = reader.next_time(names);
        if reader.spent_count() > spent {
            (reading.on_spent)(reader.spent_count() - spent);
        }
        next
    }

    fn read_ahead(&mut self, position: usize, until: u64, reading: &mut Reading) {
        let reader = &mut reading.readers[self.members[position].reader];
        let (loops, spent) = (reading.crowd + self.members.len(), reader.spent_count());
        let (serving, register) =
            (&mut self.trackers[position].serving, &mut self.context.register);
        replies::read_ahead(serving, reader, (until, loops), register, &mut reading.options.names);
        if reader.spent_count() > spent {
            (reading.on_spent)(reader.spent_count() - spent);
        }
    }

    /// Does what needs all loops to have come equally far, and keeps the memory in bounds.
    fn end_step(&mut self, position: usize, reading: &mut Reading) {
        let Self { trackers, context, .. } = self;
        let names = &mut reading.options.names;
        wake_ups::explain(trackers, position, context, names);
        let counted_to = trackers[position].counted_to();
        replies::count_ended(trackers, position, counted_to, context, names);

        let (least, most) = EXACT_PIECES_PER_LOOP;
        let exact_pieces = (EXACT_PIECES / (reading.crowd + trackers.len())).clamp(least, most);
        if trackers[position].ledger.history.overflow(exact_pieces).is_some() {
            replies::settle(trackers, position, context);
        }
        trackers[position].trim(exact_pieces, &mut context.tree);

        if context.sketch.as_mut().is_some_and(|sketch| sketch.tidy(position, names)) {
            self.thin_timeline(reading.readers.len(), false);
        }
    }

    fn thin_timeline(&mut self, all_loops: usize, is_last: bool) {
        let Context { origin, stalls, routes, sketch: Some(sketch), .. } = &mut self.context else {
            return;
        };
        let mut highlights = Highlights {
            stalls: stalls.stretches().collect(),
            requests: routes.slowest_stretches(*origin).collect(),
            delays: Vec::new(),
        };
        for tracker in &self.trackers {
            highlights.delays.extend(tracker.worst_waits().map(|wait| (tracker.index(), wait)));
        }
        sketch.thin(highlights, all_loops, is_last);
    }

    fn tell_observer(&mut self, reading: &mut Reading) {
        let (Some(slices), Some(observer)) = (&mut self.context.slices, &mut reading.observer)
        else {
            return;
        };
        for mut slice in slices.drain(..) {
            slice.loop_index = self.members[slice.loop_index].index;
            observer.observe(slice.since(self.context.origin), &reading.options.names);
        }
    }

    /// Ends the loops for which `ending` has a status, and counts the time of the others up to
    /// `limit`. It is asked of those whose records have all been read.
    pub fn catch_up(
        &mut self,
        limit: u64,
        reading: &mut Reading,
        mut ending: impl FnMut(&mut Member, &LoopReader) -> Option<Status>,
    ) {
        let names = &mut reading.options.names;
        let running = self.members.iter_mut().zip(&mut self.trackers);
        for (member, tracker) in running.filter(|(_, tracker)| tracker.is_running()) {
            let reader = &mut reading.readers[member.reader];
            let has_more = reader.next_time(names).is_some();
            if has_more || member.was_live && !reader.losses().out_of_room {
                if limit < u64::MAX {
                    tracker.catch_up(limit, &mut self.context, names);
                }
            } else if let Some(status) = ending(member, reader) {
                tracker.finish(status, true, &mut self.context, names);
            }
        }
    }

    /// Ends the analysis of the loops that go on.
    pub fn stop(&mut self, names: &mut Names) {
        let running = self.members.iter().zip(&mut self.trackers);
        for (member, tracker) in running.filter(|(_, tracker)| tracker.is_running()) {
            let status = if member.was_live { Status::Running } else { Status::Finished };
            tracker.finish(status, true, &mut self.context, names);
            tracker.goes_on_unread = true;
        }
    }

    /// Whether its loops have ended, and nothing of them is left to read.
    pub fn is_done(&self, reading: &mut Reading) -> bool {
        let is_spent =
            |member: &Member| reading.readers[member.reader].is_spent(&mut reading.options.names);
        self.trackers.iter().all(Tracker::has_ended_for_good) && self.members.iter().all(is_spent)
    }

    pub fn ongoing_stalls(&self, names: &Names) -> impl Iterator<Item = Stall> {
        let Context { origin, tree, .. } = &self.context;
        self.trackers.iter().zip(&self.members).filter_map(move |(tracker, member)| {
            let stall = tracker.ongoing_stall(&self.context)?.describe(*origin, tree, names);
            Some(Stall { loop_index: member.index, ..stall })
        })
    }

    /// What was counted since the last call, with the loops in the order of the members.
    pub fn drain(&mut self, reading: &mut Reading) -> Profile {
        self.settle_requests(reading);
        self.tell_observer(reading);
        let (mut stretch, names) = (Profile::default(), &reading.options.names);
        if self.context.sketch.as_mut().is_some_and(|sketch| sketch.tidy_all(names)) {
            self.thin_timeline(reading.readers.len(), true);
        }
        for (member, tracker) in self.members.iter().zip(&mut self.trackers) {
            let mut counted = tracker.drain(&mut stretch.delays, &mut self.context, names);
            let losses = reading.readers[member.reader].losses();
            (counted.dropped_events, counted.damaged) = (losses.dropped_events, losses.damaged);
            stretch.loops.push(counted);
        }
        let Context { origin, tree, stalls, routes, sketch, .. } = &mut self.context;
        if let Some(sketch) = sketch.take() {
            sketch.finish_into(&mut stretch, names);
        }
        routes.drain_into(&mut stretch.loops, tree, names);
        tree.drain_into(&mut stretch.loops, names);
        stalls.drain_into(&mut stretch, *origin, tree, names);
        stretch.loops.iter_mut().for_each(|on| on.sort_rows());
        stretch
    }

    fn settle_requests(&mut self, reading: &mut Reading) {
        for position in 0..self.trackers.len() {
            let tracker = &self.trackers[position];
            // A reply may have been written after the last event of its loop.
            let until = if tracker.has_ended_for_good() { u64::MAX } else { tracker.counted_to() };
            self.read_ahead(position, until, reading);
            let names = &reading.options.names;
            replies::count_ended(&mut self.trackers, position, until, &mut self.context, names);
        }
        for position in 0..self.trackers.len() {
            replies::settle(&mut self.trackers, position, &mut self.context);
        }
    }
}
