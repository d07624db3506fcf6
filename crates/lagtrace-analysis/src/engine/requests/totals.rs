//! Adds up each route's requests, and who held the loop while they waited.

use std::cmp::Reverse;

use lagtrace_format::{Names, Outcome, Request, TextId};
use rustc_hash::FxHashMap;

use super::progress::{Progress, Wait};
use crate::engine::blame::Part;
use crate::engine::history::{History, Tally};
use crate::engine::ledger::parts_of;
use crate::engine::shares::{AccountId, NodeId, Shares, largest_first};
use crate::engine::tree::Tree;
use crate::{
    Delayer, LoopProfile, MAX_DELAYERS, MAX_SLOWEST, Precision, Route, SlowRequest, join_delayers,
};

/// Routes beyond this many, over all loops, get coarse histograms.
const MAX_PRECISE_ROUTES: usize = 400;
/// A route tells this many holders apart. Of more, the smaller lose their stacks, and then their names.
const MAX_HOLDERS: usize = 1024;

/// Which of [`Totals`]' routes has waited. A timer that is no request's has waited for none.
pub type Sufferer = Option<u32>;

struct Slow {
    request: SlowRequest,
    waits: Vec<Wait>,
    unlisted_wait: u64,
    /// Worked out as late as possible, since most are soon pushed out by slower ones.
    parts: Option<Vec<Part>>,
}

struct RouteTotals {
    loop_index: usize,
    name: TextId,
    route: Route,
    holders: FxHashMap<NodeId, u64>,
    slowest: Vec<Slow>,
    /// Its loop's account for many small parts.
    others: AccountId,
}

#[derive(Default)]
pub struct Totals {
    routes: Vec<RouteTotals>,
    index_of: FxHashMap<(usize, TextId), u32>,
    /// The routes with a slow request whose blame is not worked out.
    unblamed: Vec<u32>,
    /// By the loop and the route that caused it.
    caused: FxHashMap<(usize, TextId), u64>,
    tally: Tally,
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
        end: &Request,
        progress: Progress,
        loop_wait: u64,
        origin: u64,
        tree: &Tree,
    ) {
        let RouteTotals { route, holders, slowest, others, .. } = &mut self.routes[index as usize];
        match end.outcome {
            Outcome::Job => return route.jobs += 1,
            Outcome::Aborted => route.aborted += 1,
            Outcome::Opened => route.opened += 1,
            Outcome::Answered => {}
        }
        let Progress { running, waits, unlisted_wait, trace_id, .. } = progress;
        let latency = end.ended - end.arrived;
        route.latency.record(latency);
        route.running.record(running);
        route.loop_wait.record(loop_wait);
        route.waiting.record(latency - running - loop_wait);
        if unlisted_wait > 0 {
            *holders.entry(tree[*others].root).or_default() += unlisted_wait;
        }

        let rank = slowest.partition_point(|slow| slow.request.latency >= latency);
        if rank == MAX_SLOWEST {
            return;
        }
        if slowest.iter().all(|slow| slow.parts.is_some()) {
            self.unblamed.push(index);
        }
        let request = SlowRequest {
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

    /// Gives the waits on one loop to those who held it. Each route's are swept together, so a crowd
    /// behind a long queue costs the sum of their numbers and not the product.
    pub fn charge(
        &mut self,
        waits: &mut Vec<(Sufferer, u64, u64)>,
        history: &History,
        tree: &Tree,
    ) {
        let edges = waits
            .drain(..)
            .flat_map(|(sufferer, from, to)| [(sufferer, from, true), (sufferer, to, false)]);
        let mut edges: Vec<_> = edges.collect();
        edges.sort_unstable();
        for edges in edges.chunk_by(|a, b| a.0 == b.0) {
            history
                .tally_waiting(edges.iter().map(|&(_, at, begins)| (at, begins)), &mut self.tally);
            let mut sufferer = edges[0].0.map(|index| &mut self.routes[index as usize]);
            for (node, time) in self.tally.drain() {
                let holder = &tree[tree[node].account];
                if let Some(route) = holder
                    .route
                    .filter(|&route| sufferer.as_ref().is_none_or(|own| own.name != route))
                {
                    let caused =
                        self.caused.entry((holder.key.loop_index as usize, route)).or_default();
                    *caused = caused.saturating_add(time);
                }
                if let Some(sufferer) = &mut sufferer {
                    let held = sufferer.holders.entry(node).or_default();
                    *held = held.saturating_add(time);
                }
            }
            if let Some(sufferer) = sufferer.filter(|sufferer| sufferer.holders.len() > MAX_HOLDERS)
            {
                sufferer.forget_small_holders(tree);
            }
        }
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
        let delayers = |parts: Vec<Part>| {
            let delayer = |part: Part| Delayer {
                work: part.work(tree, names),
                phase: tree[part.account].key.phase,
                time: part.time,
                line: part.line.map(|line| names[line].clone()),
            };
            let mut delayers = parts.into_iter().map(delayer).collect();
            join_delayers(&mut delayers, MAX_DELAYERS);
            delayers
        };
        self.index_of.clear();
        for RouteTotals { loop_index, name, mut route, holders, slowest, others } in
            self.routes.drain(..)
        {
            route.delayed_by = delayers(parts_of(&tree.share_out(holders), others, tree));
            route.caused = self.caused.remove(&(loop_index, name)).unwrap_or(0);
            let blamed = |slow: Slow| SlowRequest {
                blame: delayers(slow.parts.unwrap_or_default()),
                ..slow.request
            };
            route.slowest = slowest.into_iter().map(blamed).collect();
            loops[loop_index].routes.push(route);
        }
        for ((loop_index, name), caused) in self.caused.drain() {
            loops[loop_index]
                .routes
                .push(Route { caused, ..Route::new(names[name].clone(), Precision::Normal) });
        }
    }
}

impl RouteTotals {
    fn forget_small_holders(&mut self, tree: &Tree) {
        let mut shares: Shares = self.holders.drain().collect();
        shares.sort_unstable_by_key(|&(node, time)| (Reverse(time), node));
        let small = shares.split_off(MAX_HOLDERS / 4);
        let accounts =
            largest_first(small.into_iter().map(|(node, time)| (tree[node].account, time)));
        let lumped = (0..).zip(accounts).map(|(rank, (account, time))| {
            (tree[if rank < MAX_HOLDERS / 4 { account } else { self.others }].root, time)
        });
        self.holders = largest_first(shares.into_iter().chain(lumped)).into_iter().collect();
    }
}
