//! Watches a second reading of the traces, now that it is known where the detail is wanted.

mod plan;
mod track;

use lagtrace_analysis::{Activity, LoopProfile, Observer, Profile, Slice};
use lagtrace_format::{Names, Work, WorkId};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::heat::{HeatMaps, lateness};
use super::works::Works;
use plan::Plan;
use track::{Block, Columns, Track};

/// Jobs beyond this many at once are not drawn.
const POOL_ROWS: usize = 8;

/// What the report shows over time: each callback around the stalls, and summaries elsewhere.
pub struct Timeline<'a> {
    profile: &'a Profile,
    plan: Plan,
    pub(super) start: u64,
    pub(super) heat: HeatMaps,
    /// For each of the profile's loops, from its first slice on.
    loops: Vec<Option<Box<Tracks>>>,
}

struct Tracks {
    first_seen: u64,
    works: FxHashMap<WorkId, Work>,
    /// A bit for each of `works`, which is much quicker to look at.
    is_known: Vec<u64>,
    phases: Track,
    callbacks: Track,
    gc: Track,
    pool: Vec<Track>,
}

/// One loop of the timeline, as the scripts get it.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Lane {
    start: u64,
    end: u64,
    /// The events before this moment were dropped.
    detail_from: u64,
    phases: Columns,
    callbacks: Columns,
    gc: Columns,
    pool: Vec<Columns>,
}

impl<'a> Timeline<'a> {
    /// An empty timeline that begins at `start`. It is filled by [observing](Observer) the
    /// analysis that gave `profile` once more.
    pub fn new(profile: &'a Profile, start: u64) -> Self {
        Self {
            profile,
            plan: Plan::new(profile),
            start,
            heat: HeatMaps::new(start.max(profile.detail_from), profile.end(), profile.threshold),
            loops: profile.loops.iter().map(|_| None).collect(),
        }
    }

    pub(super) fn take_lanes(&mut self, works: &mut Works) -> Vec<Lane> {
        let lane = |(tracks, on): (Option<Box<Tracks>>, &LoopProfile)| {
            let first_seen = tracks.as_ref().map_or(on.end, |tracks| tracks.first_seen);
            let detail_from = first_seen.min(self.profile.detail_from);
            let rows = tracks.map(|tracks| tracks.into_lane(on, works)).unwrap_or_default();
            Lane { start: on.start, end: on.end, detail_from, ..rows }
        };
        std::mem::take(&mut self.loops).into_iter().zip(&self.profile.loops).map(lane).collect()
    }
}

impl Observer for Timeline<'_> {
    fn observe(&mut self, slice: Slice, names: &Names) {
        // A live trace has grown since it was profiled.
        let Some(on) = self.profile.loops.get(slice.loop_index).filter(|on| slice.start <= on.end)
        else {
            return;
        };
        let slice = Slice { end: slice.end.min(on.end), ..slice };
        let tracks = self.loops[slice.loop_index].get_or_insert_with(|| {
            let stretch = (slice.start.max(self.start), on.end);
            let track = |thinning| self.plan.track(slice.loop_index, stretch, thinning);
            Box::new(Tracks {
                first_seen: slice.start,
                works: FxHashMap::default(),
                is_known: Vec::new(),
                callbacks: track(1),
                phases: track(2),
                gc: track(16),
                pool: vec![track(16); POOL_ROWS],
            })
        });
        tracks.add(&slice, names);
        self.heat.add(&slice);
    }
}

impl Tracks {
    #[inline]
    fn add(&mut self, slice: &Slice, names: &Names) {
        let plain = Block::single(slice.start, slice.end, slice.phase);
        let mut named = |work: WorkId, late| {
            let (word, bit) = (work.index() / 64, 1 << (work.index() % 64));
            if self.is_known.get(word).is_none_or(|bits| bits & bit == 0) {
                self.is_known.resize(self.is_known.len().max(word + 1), 0);
                self.is_known[word] |= bit;
                self.works.insert(work, names[work].clone());
            }
            plain.of(work, late)
        };
        match slice.activity {
            Activity::Phase => self.phases.add(plain),
            Activity::Gc => self.gc.add(plain),
            Activity::Callback { work, ready } => {
                self.callbacks.add(named(work, lateness(slice.start, ready).unwrap_or(0)));
            }
            Activity::Job { work, queued } => {
                // Jobs come in the order of their ends. The tightest fit leaves room for longer ones.
                let free = self.pool.iter_mut().rev().filter(|row| row.end() <= slice.start);
                if let Some(row) = free.max_by_key(|row| row.end()) {
                    row.add(named(work, slice.start.saturating_sub(queued)));
                }
            }
            Activity::Wait | Activity::Loop | Activity::Turn | Activity::Span(_) => {}
            Activity::Resumed { .. } | Activity::Request { .. } => {}
        }
    }

    fn into_lane(self, on: &LoopProfile, works: &mut Works) -> Lane {
        let mut ids = FxHashMap::default();
        let mut id_of = |work| *ids.entry(work).or_insert_with(|| works.id(&self.works[&work], on));
        let mut columns = |track: Track| track.into_columns(&mut id_of);
        Lane {
            phases: columns(self.phases),
            callbacks: columns(self.callbacks),
            gc: columns(self.gc),
            pool: self.pool.into_iter().filter(|row| row.end() > 0).map(columns).collect(),
            ..Lane::default()
        }
    }
}
