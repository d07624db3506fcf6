//! Follows one loop through its records. This file is the path that every callback takes.

mod detail;
mod life;
mod serving;

use lagtrace_format::{Event, Names, Phase, Ready, Record, TextId, WorkId};

use super::ledger::Ledger;
use super::overlay::Overlay;
use super::oversleep::Oversleep;
use super::pool::Pool;
use super::requests::{Routes, Serving};
use super::saturation::Saturation;
use super::shares::{AccountId, NodeId};
use super::stalls::StallFinder;
use super::tree::{Brief, Key, Role, Tree};
use super::usage::Usage;
use super::{Activity, Context, Slice};
use crate::{Dist, LoopProfile, Status};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Loop,
    Callback,
    Waiting,
    /// Segments are missing here.
    Unrecorded,
    Ended,
}

impl State {
    fn is_busy(self) -> bool {
        matches!(self, Self::Loop | Self::Callback)
    }
}

pub struct Tracker {
    /// What was counted since the last [`drain`](Self::drain).
    profile: LoopProfile,
    phases: [Dist; Phase::ALL.len()],
    /// The key of the loop's own code in the phase that waits. Its other keys are made from it.
    base_key: Key,
    /// For each phase, the account of the loop's own code.
    own: [Brief; Phase::ALL.len()],
    pub waiting: NodeId,

    state: State,
    phase: Phase,
    brief: Brief,
    work: WorkId,
    ready: Ready,
    /// When the state began.
    since: u64,
    /// The history and the totals reach this far.
    counted_to: u64,
    /// The time of the last record.
    now: u64,
    turn_began: u64,
    /// Busy time in all, and before this visit to the phase.
    busy: u64,
    busy_before_visit: u64,
    /// The visit that was going on at the last [`drain`](Self::drain), with its time by then.
    drained_visit: (Phase, u64),
    /// The recording ends with this turn.
    is_ending: bool,
    /// Only the analysis has ended, at the end of a range.
    pub goes_on_unread: bool,

    overlay: Overlay,
    usage: Usage,
    finder: StallFinder,
    saturation: Saturation,
    pub oversleep: Oversleep,
    pub ledger: Ledger,
    pool: Pool,

    pub serving: Serving,
    /// Since when a request that goes on in this callback could have done so.
    ready_for_requests: u64,
    /// Empty but while a callback's time is being counted.
    routes: Routes,
    /// The longest stretch of this callback so far, and its route.
    main_route: (u64, Option<TextId>),
    /// Since when this callback was ready and for how long it was set, until it counts as a victim.
    held_victim: Option<(u64, Option<u64>)>,
}

impl Tracker {
    /// Where the loop stands in its team.
    pub fn index(&self) -> usize {
        self.base_key.loop_index as usize
    }

    pub fn counted_to(&self) -> u64 {
        self.counted_to
    }

    pub fn waiting_phase(&self) -> Phase {
        self.base_key.phase
    }

    pub fn has_ended_for_good(&self) -> bool {
        self.is_ending && !self.goes_on_unread
    }

    pub fn is_running(&self) -> bool {
        self.profile.status == Status::Running
    }

    #[inline(always)]
    pub fn visit(&mut self, record: Record, context: &mut Context, names: &mut Names) {
        if self.state == State::Ended {
            return;
        }
        let at = record.at.max(self.now);
        self.now = at;
        let (state, phase, work, ready) = match record.event {
            Event::Start { work, ready } => (State::Callback, self.phase, Some(work), ready),
            Event::Enter(phase) => (State::Loop, phase, None, Ready::Unknown),
            Event::End => (State::Loop, self.phase, None, Ready::Unknown),
            Event::Wait => (State::Waiting, self.phase, None, Ready::Unknown),
            _ => return self.visit_detail(record, context, names),
        };
        self.end_state(at, context, names);

        let brief = match work {
            Some(work) => context.tree.brief(Key { phase, work, ..self.base_key }, names),
            None => self.own[phase as usize],
        };
        let account = brief.account;
        let is_turn = record.turn || !state.is_busy() || !self.state.is_busy();
        if is_turn || phase != self.phase {
            self.end_visit(at, context);
        }
        if is_turn {
            self.end_turn(at, false, context);
        } else if !matches!(record.event, Event::End) && brief.role != Role::Drain {
            self.finder.end_unit(at, &self.ledger.history, context);
        }

        (self.state, self.phase, self.brief, self.ready) = (state, phase, brief, ready);
        self.work = work.unwrap_or(self.base_key.work);
        if self.finder.start_up.is_open && work.is_some() {
            self.finder.start_up.see(at, &context.tree[account], ready, context.threshold, names);
        }
        let has_requests = self.serving.has_requests;
        if has_requests {
            self.begin_serving(brief.role == Role::Drain);
        }
        self.count_victim(at, account, ready, has_requests);
    }

    #[inline(always)]
    fn end_state(&mut self, at: u64, context: &mut Context, names: &mut Names) {
        let (mut account, mut is_counted) = (self.brief.account, false);
        if self.overlay.is_active || self.usage.was_read_in_state() || self.serving.owners.are_any()
        {
            account = self.end_state_in_detail(at, context, names);
        } else if self.state == State::Callback && self.counted_to == self.since && at > self.since
        {
            self.ledger.history.push(self.since, self.brief.root);
            (self.counted_to, self.busy) = (at, self.busy + at - self.since);
            context.tree.count_run(self.brief, at - self.since);
            is_counted = true;
        } else if at > self.counted_to {
            self.count(self.counted_to, at, self.holder(), &mut context.tree);
        }
        if self.held_victim.is_some() {
            self.count_held_victim(context, names);
        }
        let since = std::mem::replace(&mut self.since, at);
        match self.state {
            State::Callback => {
                let mut work = self.work;
                if !is_counted {
                    if context.keeps_totals() {
                        context.tree.count_duration(account, at - since);
                    }
                    work = context.tree[account].key.work;
                }
                self.finder.count_callback(at - since, context.threshold);
                let ready = self.ready;
                context.observe(|| self.slice(since, at, Activity::Callback { work, ready }));
            }
            State::Loop if at > since => context.observe(|| self.slice(since, at, Activity::Loop)),
            State::Waiting => {
                self.oversleep.note_wait(since, at);
                context.observe(|| self.slice(since, at, Activity::Wait));
            }
            State::Loop | State::Unrecorded | State::Ended => {}
        }
    }

    #[inline(always)]
    fn holder(&self) -> NodeId {
        if self.state == State::Waiting { self.waiting } else { self.brief.root }
    }

    /// Adds one piece to the history and the totals.
    #[inline(always)]
    fn count(&mut self, start: u64, end: u64, node: NodeId, tree: &mut Tree) {
        self.ledger.history.push(start, node);
        self.counted_to = end;
        match self.state {
            State::Loop | State::Callback => {
                self.busy += end - start;
                tree[node].time += end - start;
            }
            State::Waiting => self.profile.idle += end - start,
            State::Unrecorded => self.profile.missing += end - start,
            State::Ended => {}
        }
    }

    #[inline(always)]
    fn end_visit(&mut self, at: u64, context: &mut Context) {
        let time = self.busy - std::mem::replace(&mut self.busy_before_visit, self.busy);
        if time > 0 {
            self.phases[self.phase as usize].record(time);
            context.observe(|| self.slice(at - time, at, Activity::Phase));
        }
    }

    #[inline(always)]
    fn end_turn(&mut self, at: u64, unfinished: bool, context: &mut Context) {
        let began = std::mem::replace(&mut self.turn_began, at);
        if self.finder.start_up.is_open {
            return self.end_early_turn(began, at, unfinished, context);
        }
        self.profile.saturated += self.saturation.advance(at, self.busy);
        self.count_turn(began, at, unfinished, 0, context);
    }

    #[inline(always)]
    fn count_turn(
        &mut self,
        began: u64,
        at: u64,
        unfinished: bool,
        set_apart: u64,
        context: &mut Context,
    ) {
        if self.state.is_busy() && at > began {
            let began = began + set_apart;
            self.profile.turns.record(at - began);
            context.observe(|| self.slice(began, at, Activity::Turn));
            self.finder.end_turn(at, unfinished, &self.ledger.history, context);
        } else {
            self.finder.restart(at);
        }
    }

    /// With `holds`, the ledger gets it only once its route is known.
    #[inline(always)]
    fn count_victim(&mut self, at: u64, account: AccountId, ready: Ready, holds: bool) {
        let (ready, scheduled) = match ready {
            Ready::Unknown => return,
            Ready::Since(ready) => (ready, None),
            Ready::Timer { deadline, period } => {
                self.profile.timer_lateness.record(at.saturating_sub(deadline));
                (deadline, Some(period))
            }
        };
        if holds {
            self.held_victim = Some((ready, scheduled));
        } else {
            self.ledger.add_victim(account, ready, at, scheduled);
        }
        self.oversleep.note_victim(ready);
    }

    #[inline]
    fn slice(&self, start: u64, end: u64, activity: Activity) -> Slice {
        Slice { loop_index: self.index(), start, end, phase: self.phase, activity }
    }
}
