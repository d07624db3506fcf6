//! Makes one team's part of the [timeline](crate::timeline). Noting a slice only appends it to a
//! list. All else is done a batch at a time, which takes a fraction of the time.

use lagtrace_format::{Names, WorkId};

use super::observer::{Activity, Slice};
use super::options::Subjects;
use crate::Profile;
use crate::timeline::{
    Block, HeatMaps, Highlights, MAX_DRAWN_IN_FULL, Measure, Plan, REACH, Rivals, Run, Share,
    Tracks,
};

/// Jobs beyond this many at once are not drawn.
const POOL_ROWS: usize = 8;
/// This many slices are counted in the heat maps at once, while they are still in the cache.
const COUNTED_AT_ONCE: usize = 512;
const THINNED_AT_ONCE: usize = 32 << 10;

pub struct Sketch {
    subjects: Subjects,
    /// The start of the trace, and of the part that is analysed, on the monotonic clock.
    origin: u64,
    from: u64,
    heat: HeatMaps,
    loops: Vec<LoopSketch>,
    /// How many more slices are taken in before the next thinning.
    room: usize,
    /// `None` as long as all slices may be drawn.
    rivals: Option<Rivals>,
}

#[derive(Default)]
struct LoopSketch {
    is_wanted: bool,
    slice_count: usize,
    turns: Vec<Run>,
    resumed: Vec<Run>,
    jobs: Vec<Run>,
    callbacks: Row,
    phases: Row,
    gc: Row,
    pool: [Row; POOL_ROWS],
}

#[derive(Default)]
struct Row {
    /// The latest slices. The first `thinned` are in `blocks` already, and those from `taken_in` on
    /// have not been looked at.
    runs: Vec<Run>,
    thinned: usize,
    taken_in: usize,
    blocks: Vec<Block>,
    /// How many blocks were left when they were last thinned as a whole.
    settled: usize,
}

impl Sketch {
    /// `wanted` says of each loop whether it is to be drawn.
    pub fn new(
        subjects: Subjects,
        wanted: impl Iterator<Item = bool>,
        (origin, from): (u64, u64),
        threshold: u64,
        rivals: Option<Rivals>,
    ) -> Self {
        let loops = wanted.map(|is_wanted| LoopSketch { is_wanted, ..LoopSketch::default() });
        let heat = HeatMaps::new(threshold);
        let room = if rivals.is_some() { THINNED_AT_ONCE } else { MAX_DRAWN_IN_FULL };
        Self { subjects, origin, from, heat, loops: loops.collect(), room, rivals }
    }

    #[inline(always)]
    pub fn note(&mut self, Slice { loop_index, start, end, phase, activity }: Slice) {
        let plain = Run { start, end, ready: Run::UNKNOWN, work: Run::NO_WORK, phase };
        let named = |work: WorkId, ready: Option<u64>| Run {
            work: work.index() as u32,
            ready: ready.unwrap_or(Run::UNKNOWN),
            ..plain
        };
        let Some(on) = self.loops.get_mut(loop_index) else { return };
        match activity {
            Activity::Callback { work, ready } => on.callbacks.runs.push(named(work, ready.time())),
            Activity::Resumed { work, ready } => on.resumed.push(named(work, ready.time())),
            Activity::Job { work, queued } => on.jobs.push(named(work, Some(queued))),
            Activity::Phase => on.phases.runs.push(plain),
            Activity::Turn => on.turns.push(plain),
            Activity::Gc => on.gc.runs.push(plain),
            Activity::Wait | Activity::Loop | Activity::Span(_) | Activity::Request { .. } => {}
        }
    }

    /// Takes in what was noted of one loop, if that is enough by now. Says whether to [`thin`](Self::thin).
    #[inline]
    pub fn tidy(&mut self, position: usize, names: &Names) -> bool {
        let LoopSketch { turns, resumed, jobs, callbacks, phases, gc, .. } = &self.loops[position];
        let fresh = callbacks.fresh().len() + phases.fresh().len() + gc.fresh().len();
        if fresh + turns.len() + resumed.len() + jobs.len() >= COUNTED_AT_ONCE {
            self.take_in(position, names);
        }
        self.room == 0
    }

    fn take_in(&mut self, position: usize, names: &Names) {
        let Self { subjects, origin, from, heat, .. } = self;
        let on = &mut self.loops[position];
        if !on.is_wanted || !subjects.phases.is_empty() || !subjects.routes.is_empty() {
            on.retain_fresh(subjects, names);
        }
        let moment = |run: &Run| run.start.max(*from).saturating_sub(*origin);
        let length = |run: &Run| Some(run.length());
        let lateness =
            |run: &Run| (run.ready != Run::UNKNOWN).then(|| run.start.saturating_sub(run.ready));
        heat.count(Measure::Turns, &on.turns, moment, length);
        heat.count(Measure::Callbacks, on.callbacks.fresh(), moment, length);
        heat.count(Measure::Lateness, on.callbacks.fresh(), moment, lateness);
        heat.count(Measure::Lateness, &on.resumed, moment, lateness);
        on.turns.clear();
        on.resumed.clear();
        on.lay_out_jobs();
        let mut count = 0;
        for (row, _) in on.rows() {
            count += row.fresh().len();
            row.taken_in = row.runs.len();
        }
        on.slice_count += count;
        self.room = self.room.saturating_sub(count);
    }

    /// Takes in all that was noted. Says whether to [`thin`](Self::thin).
    pub fn tidy_all(&mut self, names: &Names) -> bool {
        (0..self.loops.len()).for_each(|position| self.take_in(position, names));
        self.rivals.is_some()
    }

    /// Keeps the detail around `highlights`. The room is shared among `all_loops`.
    pub fn thin(&mut self, highlights: Highlights, all_loops: usize, is_last: bool) {
        let plans =
            highlights.plans(self.loops.len(), all_loops, self.rivals.get_or_insert_default());
        for (on, plan) in self.loops.iter_mut().zip(plans) {
            on.rows().for_each(|(row, share)| row.thin(&plan, share, is_last));
        }
        self.room = THINNED_AT_ONCE;
    }

    /// It must have been [tidied](Self::tidy_all).
    pub fn finish_into(self, profile: &mut Profile, names: &Names) {
        let finish = |mut row: Row| {
            row.blocks.extend(row.runs[row.thinned..].iter().map(|&run| Block::from(run)));
            for time in row.blocks.iter_mut().flat_map(|block| [&mut block.start, &mut block.end]) {
                *time = time.saturating_sub(self.origin);
            }
            row.blocks.shrink_to_fit();
            row.blocks
        };
        for (sketch, on) in self.loops.into_iter().zip(&mut profile.loops) {
            on.tracks = Tracks {
                phases: finish(sketch.phases),
                callbacks: finish(sketch.callbacks),
                gc: finish(sketch.gc),
                pool: sketch.pool.into_iter().map(finish).filter(|row| !row.is_empty()).collect(),
                slice_count: sketch.slice_count,
                ..Tracks::default()
            };
            on.tracks.name_works(|work| names.shared_work(WorkId::at(work)));
        }
        profile.heat = self.heat;
    }
}

impl LoopSketch {
    fn rows(&mut self) -> impl Iterator<Item = (&mut Row, Share)> {
        let minor = self.pool.iter_mut().chain([&mut self.gc]).map(|row| (row, Share::Minor));
        minor.chain([(&mut self.callbacks, Share::Callbacks), (&mut self.phases, Share::Phases)])
    }

    fn retain_fresh(&mut self, subjects: &Subjects, names: &Names) {
        let is_of_route = |work| subjects.include_route(names[WorkId::at(work)].route.as_deref());
        let is_wanted = |run: &Run| {
            self.is_wanted
                && subjects.include_phase(run.phase)
                && (run.work == Run::NO_WORK || is_of_route(run.work))
        };
        for runs in [&mut self.turns, &mut self.resumed, &mut self.jobs] {
            runs.retain(is_wanted);
        }
        for row in [&mut self.callbacks, &mut self.phases, &mut self.gc] {
            row.runs.extract_if(row.taken_in.., |run| !is_wanted(run)).for_each(drop);
        }
    }

    /// Jobs come in the order of their ends. The tightest fit leaves room for longer ones.
    fn lay_out_jobs(&mut self) {
        let end_of = |row: &Row| row.runs.last().map_or(0, |run| run.end);
        for job in self.jobs.drain(..) {
            let free = self.pool.iter_mut().rev().filter(|row| end_of(row) <= job.start);
            if let Some(row) = free.max_by_key(|row| end_of(row)) {
                row.runs.push(job);
            }
        }
    }
}

impl Row {
    #[inline]
    fn fresh(&self) -> &[Run] {
        &self.runs[self.taken_in..]
    }

    fn thin(&mut self, plan: &Plan, share: Share, is_last: bool) {
        let reach = REACH.div_ceil(share as usize) + 1;
        // An edge may yet come close to the latest slices.
        let until = if is_last { self.taken_in } else { self.taken_in.saturating_sub(reach) };
        let runs = &self.runs[..self.taken_in];
        if until <= self.thinned {
            return;
        }
        let start = self.blocks.first().map_or(runs[0].start, |block| block.start);
        let length = runs[until - 1].end.saturating_sub(start);
        plan.thin((runs, self.thinned..until), share, length, &mut self.blocks);
        let forgotten = until.saturating_sub(reach);
        self.runs.drain(..forgotten);
        (self.thinned, self.taken_in) = (until - forgotten, self.taken_in - forgotten);

        if self.blocks.len() > 2 * self.settled + THINNED_AT_ONCE / 2 / share as usize {
            let blocks = std::mem::take(&mut self.blocks);
            plan.thin((&blocks, 0..blocks.len()), share, length, &mut self.blocks);
            self.settled = self.blocks.len();
        }
    }
}
