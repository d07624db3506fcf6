//! A tracker's start and end, and the handing over of what it has counted.

use std::ops::Range;

use lagtrace_format::{LoopInfo, Names, Phase, Ready, Site, kind};

use super::{State, Tracker};
use crate::engine::Context;
use crate::engine::ledger::Ledger;
use crate::engine::pool::Pool;
use crate::engine::saturation::Saturation;
use crate::engine::stall_log::Found;
use crate::engine::stalls::StallFinder;
use crate::engine::tree::{Key, Label, Tree};
use crate::{Delay, Dist, LoopProfile, Status, UNRECORDED};

impl Tracker {
    /// `index` is where its loop stands in its team.
    pub fn new(index: usize, info: &LoopInfo, context: &mut Context, names: &mut Names) -> Self {
        let phases = info.runtime.phases();
        let wait_phase =
            phases.iter().copied().find(|&phase| phase == Phase::Poll).unwrap_or(phases[0]);
        let work = names.work(kind::LOOP, &Site::default());
        let base_key = Key { loop_index: index as u32, phase: wait_phase, work, in_pool: false };
        let own = Phase::ALL.map(|phase| context.tree.brief(Key { phase, ..base_key }, names));
        let wait_root = own[wait_phase as usize].root;
        let start = info.started;
        context.tree.add_loop(base_key.loop_index, info);
        Self {
            profile: LoopProfile::new(info.clone(), start.saturating_sub(context.origin)),
            phases: Default::default(),
            base_key,
            own,
            waiting: context.tree.child(wait_root, Label::Waiting, names),
            state: State::Loop,
            phase: phases[0],
            brief: own[phases[0] as usize],
            work,
            is_ending: false,
            goes_on_unread: false,
            ready: Ready::Unknown,
            since: start,
            counted_to: start,
            now: start,
            turn_began: start,
            busy: 0,
            busy_before_visit: 0,
            drained_visit: (phases[0], 0),
            overlay: Default::default(),
            usage: Default::default(),
            finder: StallFinder::new(start),
            saturation: Saturation::since(start, 0),
            oversleep: Default::default(),
            ledger: Ledger::new(base_key, &mut context.tree, names),
            pool: Pool::new(base_key, context, names),
            serving: Default::default(),
            ready_for_requests: start,
            routes: Default::default(),
            main_route: (0, None),
            held_victim: None,
        }
    }

    /// Ends the loop at its last record. With `unfinished`, what was running had not ended.
    pub fn finish(
        &mut self,
        status: Status,
        unfinished: bool,
        context: &mut Context,
        names: &mut Names,
    ) {
        self.is_ending = true;
        self.stop(State::Ended, unfinished, context, names);
        self.profile.status = status;
    }

    pub(super) fn stop(
        &mut self,
        state: State,
        unfinished: bool,
        context: &mut Context,
        names: &mut Names,
    ) {
        self.end_all(unfinished, context, names);
        (self.state, self.overlay, self.usage) = (state, Default::default(), Default::default());
        self.serving.owners = Default::default();
        let work = names.work(UNRECORDED, &Site::default());
        self.brief = context.tree.brief(Key { work, ..self.base_key }, names);
        self.ledger.history.push(self.now, self.brief.root);
    }

    /// Ends the state, the visit to the phase and the turn.
    pub(super) fn end_all(&mut self, unfinished: bool, context: &mut Context, names: &mut Names) {
        self.end_state(self.now, context, names);
        self.end_visit(self.now, context);
        self.end_turn(self.now, unfinished, context);
    }

    /// Ends a turn that may have been spent on starting up.
    #[cold]
    pub(super) fn end_early_turn(
        &mut self,
        began: u64,
        at: u64,
        unfinished: bool,
        context: &mut Context,
    ) {
        let start_up = &mut self.finder.start_up;
        let mut set_apart = 0;
        if self.state.is_busy() {
            set_apart =
                start_up.end_turn(began, at, self.is_ending, &self.ledger.history, &context.tree);
        } else {
            start_up.end_wait(at);
        }
        self.profile.start_up += set_apart;
        self.profile.start_up_end = start_up.end.saturating_sub(context.origin);
        if start_up.end == at || set_apart > 0 {
            self.saturation = Saturation::since(at, self.busy);
        }
        self.count_turn(began, at, unfinished, set_apart, context);
    }

    /// The stall that is going on now. The tracker must have [caught up](Self::catch_up).
    pub fn ongoing_stall(&self, context: &Context) -> Option<Found> {
        let running = if self.state == State::Callback { self.now - self.since } else { 0 };
        let find = || self.finder.ongoing(self.counted_to, running, &self.ledger.history, context);
        self.state.is_busy().then(find)?
    }

    /// The waits of its worst victims so far.
    pub fn worst_waits(&self) -> impl Iterator<Item = Range<u64>> {
        self.ledger.worst_waits().chain(self.pool.ledger.worst_waits())
    }

    /// Bounds the memory of its histories.
    #[inline]
    pub fn trim(&mut self, exact_pieces: usize, tree: &mut Tree) {
        self.ledger.trim(exact_pieces, tree);
        self.pool.ledger.trim(exact_pieces, tree);
    }

    /// Hands over what was counted since the last call. What is still running is counted later,
    /// apart from its time so far.
    pub fn drain(
        &mut self,
        delays: &mut Vec<Delay>,
        context: &mut Context,
        names: &Names,
    ) -> LoopProfile {
        let visit = (self.phase, self.busy - self.busy_before_visit);
        let drained = std::mem::replace(&mut self.drained_visit, visit);
        self.phases[visit.0 as usize].adjust_total(visit.1, 0);
        self.phases[drained.0 as usize].adjust_total(0, drained.1);
        self.pool.end_backlog(context);
        self.ledger.drain_into(delays, context.origin, &mut context.tree, names);
        self.pool.ledger.drain_into(delays, context.origin, &mut context.tree, names);
        let emptied = self.profile.emptied();
        let mut profile = std::mem::replace(&mut self.profile, emptied);
        profile.dists().for_each(Dist::pack);
        profile.end = self.counted_to.saturating_sub(context.origin);
        let visited = Phase::ALL
            .into_iter()
            .zip(&mut self.phases)
            .filter(|(_, visits)| visits.count() > 0 || visits.total() > 0);
        profile.phases.extend(visited.map(|(phase, visits)| (phase, visits.take())));
        profile
    }
}
