//! Adds up each route's requests, and who held the loop while they waited.

use std::ops::Range;

use lagtrace_format::{Names, Outcome, Request, TextId};
use rustc_hash::FxHashMap;

use super::holders::Holders;
use super::progress::{Progress, Wait, Waits};
use crate::engine::blame::Part;
use crate::engine::history::History;
use crate::engine::ledger::parts_of;
use crate::engine::shares::{AccountId, largest_first};
use crate::engine::tally::Tally;
use crate::engine::tree::Tree;
use crate::{
    Blame, Dist, LoopProfile, MAX_DELAYERS, MAX_SLOWEST, Precision, Route, SlowRequest,
    join_delayers,
};

/// Routes beyond this many, over all loops, get coarse histograms.
const MAX_PRECISE_ROUTES: usize = 400;
/// The histograms take this many requests at a time, so that their misses of the cache overlap.
const MAX_UNRECORDED: usize = 128;

pub type TraceId = Box<[u8; 16]>;

/// Which of [`Totals`]' routes has waited. A timer that is no request's has waited for none.
pub type Sufferer = Option<u32>;

struct Slow {
    request: SlowRequest,
    waits: Waits,
    unlisted_wait: u64,
    /// Worked out as late as possible, since most are soon pushed out by slower ones.
    parts: Option<Vec<Part>>,
}

struct RouteTotals {
    loop_index: usize,
    name: TextId,
    route: Route,
    holders: Holders,
    slowest: Vec<Slow>,
    /// Its loop's account for many small parts.
    others: AccountId,
}

#[derive(Default)]
pub struct Totals {
    routes: Vec<RouteTotals>,
    index_of: FxHashMap<(usize, TextId), u32>,
    /// The times of requests that their routes' [histograms](Route::dists) do not have yet.
    unrecorded: Vec<(u32, [u64; 4])>,
    /// The routes with a slow request whose blame is not worked out.
    unblamed: Vec<u32>,
    /// The waiting that each holder caused those of other routes.
    caused: Tally,
    tally: Tally,
    joined: Tally,
}

impl Totals {
    /// Where a route of a loop stands.
    #[inline]
    pub fn route(
        &mut self,
        loop_index: usize,
        name: TextId,
        others: AccountId,
        names: &Names,
    ) -> u32 {
        *self.index_of.entry((loop_index, name)).or_insert_with(|| {
            let is_precise = self.routes.len() < MAX_PRECISE_ROUTES;
            let route = Route::new(
                names[name].clone(),
                if is_precise { Precision::Normal } else { Precision::Coarse },
            );
            let (holders, slowest) = Default::default();
            self.routes.push(RouteTotals { loop_index, name, route, holders, slowest, others });
            self.routes.len() as u32 - 1
        })
    }

    /// Counts a request that has been [closed](Progress::close). `origin` is the start of the trace.
    #[inline]
    pub fn add(
        &mut self,
        index: u32,
        (end, trace_id): (&Request, Option<TraceId>),
        progress: Progress,
        loop_wait: u64,
        origin: u64,
        tree: &Tree,
    ) {
        if self.unrecorded.len() == MAX_UNRECORDED {
            self.record_times();
        }
        let RouteTotals { loop_index, route, holders, slowest, others, .. } =
            &mut self.routes[index as usize];
        match end.outcome {
            Outcome::Job => return route.jobs += 1,
            Outcome::Aborted => route.aborted += 1,
            Outcome::Opened => route.opened += 1,
            Outcome::Answered => {}
        }
        let Progress { running, waits, unlisted_wait, .. } = progress;
        let latency = end.ended - end.arrived;
        self.unrecorded.push((index, [latency, running, loop_wait, latency - running - loop_wait]));
        if unlisted_wait > 0 {
            holders.add(tree[*others].root, unlisted_wait);
        }

        if slowest.get(MAX_SLOWEST - 1).is_some_and(|last| last.request.latency >= latency) {
            return;
        }
        let rank = slowest.partition_point(|slow| slow.request.latency >= latency);
        if slowest.iter().all(|slow| slow.parts.is_some()) {
            self.unblamed.push(index);
        }
        let request = SlowRequest {
            loop_index: *loop_index,
            start: end.arrived.saturating_sub(origin),
            latency,
            running,
            loop_wait,
            status: Some(end.status).filter(|&status| status > 0),
            outcome: end.outcome,
            trace_id: trace_id.map(|id| format!("{:032x}", u128::from_be_bytes(*id))),
            blame: Vec::new(),
        };
        slowest.truncate(MAX_SLOWEST - 1);
        slowest.insert(rank, Slow { request, waits, unlisted_wait, parts: None });
    }

    #[inline(never)]
    fn record_times(&mut self) {
        for (index, times) in self.unrecorded.drain(..) {
            let dists = self.routes[index as usize].route.dists();
            dists.into_iter().zip(times).for_each(|(dist, time)| dist.record(time));
        }
    }

    /// Gives the waits on one loop to those who held it. Each route's are swept together, so a crowd
    /// behind a long queue costs the sum of their numbers and not the product.
    pub fn charge(
        &mut self,
        waits: &mut Vec<(Sufferer, u64, u64)>,
        history: &History,
        tree: &Tree,
    ) {
        let moments = || waits.iter().map(|&(_, from, _)| from);
        let (Some(first), Some(last)) = (moments().min(), moments().max()) else { return };
        let index = history.index(first..=last);
        let Edges { mut begins, mut ends, bounds } = Edges::by_sufferer(waits, self.routes.len());
        waits.clear();

        let room = Holders::room_among(self.routes.len());
        let sufferers = std::iter::once(None).chain(self.routes.iter_mut().map(Some));
        for (&[first, end], mut sufferer) in bounds.array_windows().zip(sufferers) {
            let (begins, ends) = (&mut begins[first..end], &mut ends[first..end]);
            begins.sort();
            ends.sort();
            index.tally_waiting(begins, ends, &mut self.tally);
            let own = sufferer.as_ref().map(|own| own.name);
            for (node, time) in self.tally.drain() {
                if tree.route_of(node).is_some_and(|route| Some(route) != own) {
                    self.caused.add(node, time);
                }
                if let Some(RouteTotals { holders, others, .. }) = &mut sufferer {
                    holders.make_room(room, *others, &mut self.joined, tree);
                    holders.add(node, time);
                }
            }
        }
    }

    /// Those of each route's slowest requests so far, on the monotonic clock, with their loops.
    pub fn slowest_stretches(&self, origin: u64) -> impl Iterator<Item = (usize, Range<u64>)> {
        let requests = self.routes.iter().flat_map(|totals| &totals.slowest);
        requests.map(move |Slow { request, .. }| {
            (request.loop_index, origin + request.start..origin + request.end())
        })
    }

    /// Works out the blame of the slow requests that have none yet.
    pub fn blame_slowest<'a>(&mut self, history_of: impl Fn(usize) -> &'a History, tree: &Tree) {
        for index in self.unblamed.drain(..) {
            let RouteTotals { slowest, others, .. } = &mut self.routes[index as usize];
            for slow in slowest.iter_mut().filter(|slow| slow.parts.is_none()) {
                let shares_of =
                    |wait: Wait| history_of(wait.tracker).sampled_shares(wait.from, wait.to, tree);
                let unlisted =
                    Some((tree[*others].root, slow.unlisted_wait)).filter(|&(_, time)| time > 0);
                let shares =
                    largest_first(slow.waits.drain(..).flat_map(shares_of).chain(unlisted));
                slow.parts = Some(parts_of(&shares, *others, tree));
            }
        }
    }

    /// Moves what was counted since the last call into the profiles of the loops.
    pub fn drain_into(&mut self, loops: &mut [LoopProfile], tree: &Tree, names: &Names) {
        self.record_times();
        let mut known = FxHashMap::<_, Blame>::default();
        let mut delayers = |parts: Vec<Part>| {
            // Many routes wait for the same work, and can share its name.
            let delayer = |part: Part| {
                let key = (part.account, part.culprit, part.line);
                let same = known.entry(key).or_insert_with(|| part.blame(tree, names));
                Blame { time: part.time, ..same.clone() }
            };
            let mut delayers = parts.into_iter().map(delayer).collect();
            join_delayers(&mut delayers, MAX_DELAYERS);
            delayers
        };
        let mut caused = FxHashMap::<_, u64>::default();
        for (node, time) in self.caused.drain() {
            let holder = &tree[tree[node].account];
            if let Some(route) = tree.route_of(node) {
                let sum = caused.entry((holder.key.loop_index as usize, route)).or_default();
                *sum = sum.saturating_add(time);
            }
        }
        self.index_of.clear();
        for RouteTotals { loop_index, name, mut route, holders, slowest, others } in
            self.routes.drain(..)
        {
            route.dists().into_iter().for_each(Dist::pack);
            route.delayed_by =
                delayers(parts_of(&tree.share_out(holders.into_shares()), others, tree));
            route.caused = caused.remove(&(loop_index, name)).unwrap_or(0);
            let blamed = |slow: Slow| SlowRequest {
                blame: delayers(slow.parts.unwrap_or_default()),
                ..slow.request
            };
            route.slowest = slowest.into_iter().map(blamed).collect();
            loops[loop_index].routes.push(route);
        }
        for ((loop_index, name), caused) in caused {
            loops[loop_index]
                .routes
                .push(Route { caused, ..Route::new(names[name].clone(), Precision::Normal) });
        }
    }
}

/// The moments at which waits began and ended, grouped by who waited.
struct Edges {
    begins: Vec<u64>,
    ends: Vec<u64>,
    /// Where each group begins, and where the last ends. The timers that are no request's come first.
    bounds: Vec<usize>,
}

impl Edges {
    fn by_sufferer(waits: &[(Sufferer, u64, u64)], routes: usize) -> Self {
        let group = |sufferer: Sufferer| sufferer.map_or(0, |index| 1 + index as usize);
        let mut bounds = vec![0; routes + 2];
        waits.iter().for_each(|&(sufferer, ..)| bounds[group(sufferer)] += 1);
        (1..bounds.len()).for_each(|group| bounds[group] += bounds[group - 1]);
        // Filling each group from its end moves its bound to its beginning.
        let (mut begins, mut ends) = (vec![0; waits.len()], vec![0; waits.len()]);
        for &(sufferer, from, to) in waits.iter().rev() {
            let place = &mut bounds[group(sufferer)];
            *place -= 1;
            (begins[*place], ends[*place]) = (from, to);
        }
        Self { begins, ends, bounds }
    }
}
