//! Follows one loop through its records.

use lagtrace_format::{Event, LoopInfo, Names, Phase, Ready, Record, Site, kind};

use super::ledger::Ledger;
use super::overlay::{Mark, Overlay, Stretch};
use super::oversleep::NORMAL_OVERSLEEP;
use super::pool::Pool;
use super::stall_log::Found;
use super::stalls::StallFinder;
use super::tree::{AccountId, Key, Label, NodeId, Role, Tree};
use super::{Activity, Context, Slice};
use crate::{Cause, Delay, Dist, LoopProfile, MILLISECOND, Status, UNRECORDED};

/// Shorter waits for a CPU cannot be placed reliably.
const MIN_DESCHEDULED: u64 = MILLISECOND;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Loop,
    Callback,
    Waiting,
    /// Segments are missing here, or the loop has ended.
    Unrecorded,
}

#[derive(Clone, Copy)]
struct Reading {
    off_cpu: i64,
    runnable: u64,
    paused: u64,
}

pub struct Tracker {
    /// What was counted since the last [`drain`](Self::drain).
    profile: LoopProfile,
    phases: [Dist; Phase::ALL.len()],
    /// Its process and group, if it shares its work with other loops.
    pub group: Option<(u32, u32)>,
    like: Key,
    /// For each phase, the account of the loop's own code.
    own: [AccountId; Phase::ALL.len()],
    pub waiting: NodeId,

    state: State,
    phase: Phase,
    account: AccountId,
    /// The account that samples have named an anonymous callback by.
    named: Option<AccountId>,
    ready: Ready,
    /// When the state began.
    since: u64,
    /// The history and the totals reach this far.
    counted_to: u64,
    /// The time of the last record.
    pub now: u64,
    turn_began: u64,
    /// Busy time, in all and before this visit to the phase.
    busy: u64,
    busy_before_visit: u64,
    /// The visit that was going on at the last [`drain`](Self::drain), with its time by then.
    drained_visit: (Phase, u64),

    reading: Option<Reading>,
    /// The last reading before the state began, once there has been one since.
    reading_before_state: Option<Reading>,
    last_long_wait: (u64, u64),
    /// Stretches of waiting in which a victim was ready.
    pub overslept: Vec<(u64, u64)>,

    overlay: Overlay,
    finder: StallFinder,
    pub ledger: Ledger,
    pool: Pool,
}

impl Tracker {
    pub fn new(index: usize, info: &LoopInfo, context: &mut Context, names: &mut Names) -> Self {
        let phases = info.runtime.phases();
        let wait_phase = phases.iter().copied().find(|&it| it == Phase::Poll).unwrap_or(phases[0]);
        let work = names.work(kind::LOOP, &Site::default());
        let like = Key { loop_index: index as u32, phase: wait_phase, work, in_pool: false };
        let own = Phase::ALL.map(|phase| context.tree.account(Key { phase, ..like }, names));
        let wait_root = context.tree[own[wait_phase as usize]].root;
        let start = info.started;
        Self {
            profile: LoopProfile::new(info.clone(), start.saturating_sub(context.origin)),
            phases: Default::default(),
            group: (info.group != 0).then_some((info.pid, info.group)),
            like,
            own,
            waiting: context.tree.child(wait_root, Label::Waiting, names),
            state: State::Loop,
            phase: phases[0],
            account: own[phases[0] as usize],
            named: None,
            ready: Ready::Unknown,
            since: start,
            counted_to: start,
            now: start,
            turn_began: start,
            busy: 0,
            busy_before_visit: 0,
            drained_visit: (phases[0], 0),
            reading: None,
            reading_before_state: None,
            last_long_wait: (0, 0),
            overslept: Vec::new(),
            overlay: Overlay::default(),
            finder: StallFinder::new(start),
            ledger: Ledger::new(like, &mut context.tree, names),
            pool: Pool::new(like, context, names),
        }
    }

    /// Where the loop stands in the profile.
    pub fn index(&self) -> usize {
        self.like.loop_index as usize
    }

    pub fn is_running(&self) -> bool {
        self.profile.status == Status::Running
    }

    #[inline(always)]
    pub fn visit(&mut self, record: Record, context: &mut Context, names: &mut Names) {
        if !self.is_running() {
            return;
        }
        let at = record.at.max(self.now);
        self.now = at;
        let (state, phase, work, ready) = match record.event {
            Event::Start { work, ready } => (State::Callback, self.phase, Some(work), ready),
            Event::Enter(phase) => (State::Loop, phase, None, Ready::Unknown),
            Event::End => (State::Loop, self.phase, None, Ready::Unknown),
            Event::Wait => (State::Waiting, self.phase, None, Ready::Unknown),
            _ => return self.visit_other(Record { at, ..record }, context, names),
        };
        self.end_state(at, context, names);
        let account = match work {
            Some(work) => context.tree.account(Key { phase, work, ..self.like }, names),
            None => self.own[phase as usize],
        };
        let is_turn = record.turn || state == State::Waiting || self.state == State::Waiting;
        if is_turn || phase != self.phase {
            self.end_visit(at, context, names);
        }
        if is_turn {
            self.end_turn(at, false, context, names);
        } else if record.event != Event::End && context.tree[account].role != Role::Drain {
            self.finder.end_unit(at, &self.ledger.history, context);
        }
        if self.state == State::Unrecorded {
            self.restart_turn(at);
        }
        (self.state, self.phase, self.account, self.ready) = (state, phase, account, ready);
        self.count_victim(at, account, ready);
    }

    #[inline(never)]
    fn visit_other(&mut self, record: Record, context: &mut Context, names: &mut Names) {
        let at = record.at;
        if record.turn && matches!(self.state, State::Loop | State::Callback) {
            self.end_state(at, context, names);
            self.end_visit(at, context, names);
            self.end_turn(at, false, context, names);
            self.ready = Ready::Unknown;
        }
        let mark = match record.event {
            Event::SpanEnter(site) => Mark::SpanEnter(site),
            Event::SpanExit => Mark::SpanExit,
            Event::GcStart => Mark::GcStart,
            Event::GcEnd => Mark::GcEnd,
            Event::Sample { stack, churning } => Mark::Sample { stack, churning },
            Event::Paused(duration) => Mark::Paused { until: at + duration },
            Event::Resumed { work, ready } => {
                self.catch_up(at, context, names);
                let account =
                    context.tree.account(Key { phase: self.phase, work, ..self.like }, names);
                return self.count_victim(at, account, ready);
            }
            Event::Usage { cpu, runnable } => return self.take_reading(at, cpu, runnable),
            Event::Job { work, queued, started, finished } => {
                let activity = Activity::Job { work, queued };
                context.observe(names, || self.slice(started, finished, activity));
                return self.pool.add_job(work, [queued, started, finished], context, names);
            }
            Event::Caveat(text) => {
                self.profile.caveats.insert(names[text].to_string());
                return;
            }
            Event::Finish => return self.finish(Status::Finished, false, context, names),
            Event::Gap(phase) => return self.skip_gap(phase, context, names),
            _ => return,
        };
        if self.overlay.mark(at, mark) {
            self.catch_up(at, context, names);
        }
    }

    #[inline(always)]
    fn end_state(&mut self, at: u64, context: &mut Context, names: &mut Names) {
        let duration = at - self.since;
        let mut account = self.account;
        if self.overlay.is_active || self.reading_before_state.is_some() {
            let descheduled = self.descheduled_in_state(duration, context.threshold);
            account = self.count_in_detail(at, descheduled, context, names);
            self.overlay.end_state(at);
            self.named = None;
        } else if at > self.counted_to {
            let node = self.holder(account, &context.tree);
            self.ledger.history.push(self.counted_to, node);
            self.count(at - self.counted_to, node, &mut context.tree);
            self.counted_to = at;
        }
        let since = std::mem::replace(&mut self.since, at);
        let activity = match self.state {
            State::Callback => {
                let account = &mut context.tree[account];
                account.duration.record(duration);
                self.finder.count_callback(duration, context.threshold);
                Activity::Callback { work: account.key.work, ready: self.ready }
            }
            State::Loop if duration > 0 => Activity::Loop,
            State::Waiting => {
                if duration > NORMAL_OVERSLEEP {
                    self.last_long_wait = (since, at);
                }
                Activity::Wait
            }
            State::Loop | State::Unrecorded => return,
        };
        context.observe(names, || self.slice(since, at, activity));
    }

    #[inline(always)]
    fn holder(&self, account: AccountId, tree: &Tree) -> NodeId {
        if self.state == State::Waiting { self.waiting } else { tree[account].root }
    }

    #[inline(always)]
    fn count(&mut self, time: u64, node: NodeId, tree: &mut Tree) {
        match self.state {
            State::Loop | State::Callback => {
                self.busy += time;
                tree[node].time += time;
            }
            State::Waiting => self.profile.idle += time,
            State::Unrecorded if self.is_running() => self.profile.missing += time,
            State::Unrecorded => {}
        }
    }

    /// Brings the history and the totals up to `at`, in the middle of a state.
    pub fn catch_up(&mut self, at: u64, context: &mut Context, names: &mut Names) {
        self.now = self.now.max(at);
        self.count_in_detail(self.now, 0, context, names);
    }

    /// Counts up to `at` with the overlay's marks, and gives the account that the state goes by.
    #[inline(never)]
    fn count_in_detail(
        &mut self,
        at: u64,
        descheduled: u64,
        context: &mut Context,
        names: &mut Names,
    ) -> AccountId {
        let account = self.name_by_samples(&mut context.tree, names);
        if self.state == State::Waiting {
            self.log_pauses_while_waiting(context, names);
        }
        let (from, base) = (self.counted_to, self.holder(account, &context.tree));
        let stretch = Stretch { from, to: at, descheduled_from: at - descheduled, account, base };
        let mut overlay = std::mem::take(&mut self.overlay);
        overlay.replay(stretch, context, names, |start, end, node, tree| {
            self.ledger.history.push(start, node);
            self.count(end - start, node, tree);
        });
        self.finder.totals.churning = overlay.churning;
        (self.overlay, self.counted_to) = (overlay, at);
        account
    }

    /// A callback whose site says nothing goes by the user's line that was sampled most in it.
    fn name_by_samples(&mut self, tree: &mut Tree, names: &mut Names) -> AccountId {
        if self.named.is_none()
            && self.state == State::Callback
            && tree[self.account].is_anonymous
            && let Some(line) = self.overlay.most_sampled_line(names)
        {
            let key = tree[self.account].key;
            let (kind, site) = (names[key.work].kind.clone(), names[line].clone());
            let work = names.work(&kind, &site);
            self.named = Some(tree.account(Key { work, ..key }, names));
        }
        self.named.unwrap_or(self.account)
    }

    fn log_pauses_while_waiting(&self, context: &mut Context, names: &mut Names) {
        for (start, end) in self.overlay.held_pauses() {
            if end - start > context.threshold {
                let key =
                    Key { work: names.work(kind::DESCHEDULED, &Site::default()), ..self.like };
                context.stalls.add(Found::while_idle(start, end - start, Cause::Descheduled, key));
            }
        }
    }

    fn take_reading(&mut self, at: u64, cpu: u64, runnable: u64) {
        let is_busy = matches!(self.state, State::Loop | State::Callback);
        let busy = self.busy + if is_busy { at - self.counted_to } else { 0 };
        let off_cpu = (busy as i64).saturating_sub_unsigned(cpu);
        let runnable = runnable.max(self.reading.map_or(0, |last| last.runnable));
        let reading = Reading { off_cpu, runnable, paused: self.overlay.paused };
        let Some(last) = self.reading.replace(reading) else { return };
        self.finder.totals.readings += 1;
        let totals = &mut self.finder.totals;
        totals.off_cpu = totals.off_cpu.saturating_add(off_cpu.saturating_sub(last.off_cpu));
        if is_busy {
            self.reading_before_state
                .get_or_insert(Reading { paused: self.overlay.paused, ..last });
        }
    }

    /// How much of the ending state to blame on the wait for a CPU. A callback that is a stall even
    /// without that wait keeps the blame, unless the wait was nearly all of it.
    fn descheduled_in_state(&mut self, duration: u64, threshold: u64) -> u64 {
        let (Some(before), Some(after)) = (self.reading_before_state.take(), self.reading) else {
            return 0;
        };
        let held: u64 =
            self.overlay.held_pauses().map(|(start, end)| end - start).fold(0, u64::saturating_add);
        let paused = held.saturating_add(self.overlay.paused - before.paused);
        let off_cpu = after.off_cpu.saturating_sub(before.off_cpu).clamp(0, duration as i64) as u64;
        let waited = (after.runnable - before.runnable).min(off_cpu.saturating_sub(paused));
        let is_innocent = duration - waited <= threshold.max(duration / 5);
        if waited >= MIN_DESCHEDULED && is_innocent { waited } else { 0 }
    }

    #[inline(always)]
    fn end_visit(&mut self, at: u64, context: &mut Context, names: &Names) {
        let time = self.busy - std::mem::replace(&mut self.busy_before_visit, self.busy);
        if time > 0 {
            self.phases[self.phase as usize].record(time);
            context.observe(names, || self.slice(at - time, at, Activity::Phase));
        }
    }

    #[inline(always)]
    fn end_turn(&mut self, at: u64, unfinished: bool, context: &mut Context, names: &Names) {
        if matches!(self.state, State::Waiting | State::Unrecorded) || at == self.turn_began {
            return self.restart_turn(at);
        }
        let began = std::mem::replace(&mut self.turn_began, at);
        self.profile.turns.record(at - began);
        context.observe(names, || self.slice(began, at, Activity::Turn));
        self.finder.end_turn(at, unfinished, &self.ledger.history, context);
    }

    #[inline(always)]
    fn restart_turn(&mut self, at: u64) {
        self.turn_began = at;
        self.finder.restart(at);
    }

    #[inline(always)]
    fn count_victim(&mut self, at: u64, account: AccountId, ready: Ready) {
        let (ready, scheduled) = match ready {
            Ready::Unknown => return,
            Ready::Since(ready) => (ready, None),
            Ready::Timer { deadline, period } => {
                self.profile.timer_lateness.record(at.saturating_sub(deadline));
                (deadline, Some(period))
            }
        };
        self.ledger.add_victim(account, ready, at, scheduled);
        let (wait_start, wait_end) = self.last_long_wait;
        if ready.max(wait_start) + NORMAL_OVERSLEEP < wait_end {
            match self.overslept.last_mut() {
                Some((from, to)) if *to == wait_end => *from = ready.min(*from),
                _ => self.overslept.push((ready, wait_end)),
            }
        }
    }

    fn skip_gap(&mut self, phase: Phase, context: &mut Context, names: &mut Names) {
        // Notes may reach into the gap, but what the loop did there is not known.
        self.overlay = self.overlay.emptied();
        (self.reading, self.reading_before_state) = (None, None);
        self.state = if self.state == State::Waiting { State::Waiting } else { State::Loop };
        self.stop(self.counted_to, false, context, names);
        self.phase = phase;
    }

    fn stop(&mut self, at: u64, unfinished: bool, context: &mut Context, names: &mut Names) {
        self.end_state(at, context, names);
        self.end_visit(at, context, names);
        self.end_turn(at, unfinished, context, names);
        self.state = State::Unrecorded;
        self.account = context.tree.siteless(self.like, UNRECORDED, names);
        self.ledger.history.push(at, context.tree[self.account].root);
    }

    /// Ends the loop at its last record. With `unfinished`, what was running had not ended.
    pub fn finish(
        &mut self,
        status: Status,
        unfinished: bool,
        context: &mut Context,
        names: &mut Names,
    ) {
        self.stop(self.now, unfinished, context, names);
        self.profile.end = self.now.saturating_sub(context.origin);
        self.profile.status = status;
    }

    /// Whether a node stands for work that this loop's own thread did.
    pub fn ran(&self, node: NodeId, tree: &Tree) -> bool {
        let account = &tree[tree[node].account];
        account.key.loop_index == self.like.loop_index && account.role != Role::Nobody
    }

    /// The stall that is going on now. The tracker must have [caught up](Self::catch_up).
    pub fn ongoing_stall(&self, context: &Context) -> Option<Found> {
        let running = match self.state {
            State::Callback => self.now - self.since,
            State::Loop => 0,
            State::Waiting | State::Unrecorded => return None,
        };
        self.finder.ongoing(self.counted_to, running, &self.ledger.history, context)
    }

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
        self.ledger.drain_into(delays, context, names);
        self.pool.ledger.drain_into(delays, context, names);
        if self.is_running() {
            self.profile.end = self.counted_to.saturating_sub(context.origin);
        }
        let LoopProfile { start, end, status, .. } = self.profile;
        let fresh =
            LoopProfile { end, status, ..LoopProfile::new(self.profile.info.clone(), start) };
        let mut profile = std::mem::replace(&mut self.profile, fresh);
        let visited = (Phase::ALL.into_iter().zip(&mut self.phases))
            .filter(|(_, it)| it.count() > 0 || it.total() > 0);
        profile.phases.extend(visited.map(|(phase, visits)| (phase, visits.take())));
        profile
    }

    fn slice(&self, start: u64, end: u64, activity: Activity) -> Slice {
        Slice { loop_index: self.index(), start, end, phase: self.phase, activity }
    }
}
