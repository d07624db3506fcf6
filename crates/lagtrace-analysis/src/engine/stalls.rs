//! Finds the stalls in a loop's turns, and their causes.
//!
//! A callback with the drain after it is a *unit*. A unit above the threshold is a stall of its own.
//! So is what is left of a turn between such units, if that is above the threshold too.

use lagtrace_format::Phase;

use super::Context;
use super::history::{History, largest_first};
use super::stall_log::Found;
use super::tree::{AccountId, NodeId, Role, Tree};
use crate::Cause;

/// Running totals for a loop. What happened in a stretch is the difference of two.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub callbacks: u64,
    /// Time in callbacks that were each above the threshold.
    pub long_callbacks: u64,
    /// Time that samples showed to be a self-refilling queue.
    pub churning: u64,
    /// How many readings of the thread's CPU time there were.
    pub readings: u64,
    /// Busy time less CPU time, as of the last reading.
    pub off_cpu: i64,
    /// Time spent waiting for a CPU.
    pub runnable: u64,
}

#[derive(Clone, Copy)]
struct Run {
    start: u64,
    before: Totals,
    longest_callback: u64,
}

pub struct StallFinder {
    pub totals: Totals,
    unit: Run,
    /// From the turn's start, or its last stall's end, to the unit's start.
    rest: Run,
}

impl StallFinder {
    pub fn new(start: u64) -> Self {
        let run = Run { start, before: Totals::default(), longest_callback: 0 };
        Self { totals: run.before, unit: run, rest: run }
    }

    #[inline]
    pub fn count_callback(&mut self, duration: u64, threshold: u64) {
        self.totals.callbacks += 1;
        self.totals.long_callbacks += if duration > threshold { duration } else { 0 };
        self.unit.longest_callback = self.unit.longest_callback.max(duration);
    }

    /// Forgets the time up to `at`, in which the loop waited or was not recorded.
    #[inline]
    pub fn restart(&mut self, at: u64) {
        self.unit = Run { start: at, before: self.totals, longest_callback: 0 };
        self.rest = self.unit;
    }

    #[inline]
    pub fn end_unit(&mut self, at: u64, history: &History, context: &mut Context) {
        if at - self.unit.start > context.threshold {
            return self.end_turn(at, false, history, context);
        }
        self.rest.longest_callback = self.rest.longest_callback.max(self.unit.longest_callback);
        self.unit = Run { start: at, before: self.totals, longest_callback: 0 };
    }

    #[inline]
    pub fn end_turn(
        &mut self,
        at: u64,
        unfinished: bool,
        history: &History,
        context: &mut Context,
    ) {
        if at - self.rest.start > context.threshold {
            self.log_stalls(at, unfinished, history, context);
        }
        self.restart(at);
    }

    #[cold]
    fn log_stalls(&self, at: u64, unfinished: bool, history: &History, context: &mut Context) {
        let (earlier, latest) = self.stalls_until(at, 0, history, context);
        earlier.into_iter().for_each(|found| context.stalls.add(found));
        latest.into_iter().for_each(|found| context.stalls.add(Found { unfinished, ..found }));
    }

    /// The stall that is going on at `at`, in a callback that has run for `running` by then.
    pub fn ongoing(
        &self,
        at: u64,
        running: u64,
        history: &History,
        context: &Context,
    ) -> Option<Found> {
        let (_, latest) = self.stalls_until(at, running, history, context);
        latest.map(|found| Found { unfinished: true, ..found })
    }

    /// The stall that ended where the unit began, and the one that reaches to `at`.
    fn stalls_until(
        &self,
        at: u64,
        running: u64,
        history: &History,
        context: &Context,
    ) -> (Option<Found>, Option<Found>) {
        let diagnose =
            |run, end, totals, otherwise| diagnose(run, end, totals, otherwise, history, context);
        let longest_callback = self.unit.longest_callback.max(running);
        if at - self.unit.start > context.threshold {
            let unit = Run { longest_callback, ..self.unit };
            let earlier = diagnose(self.rest, unit.start, unit.before, Cause::Burst);
            (earlier, diagnose(unit, at, self.totals, Cause::Microtasks))
        } else {
            let longest_callback = longest_callback.max(self.rest.longest_callback);
            (None, diagnose(Run { longest_callback, ..self.rest }, at, self.totals, Cause::Burst))
        }
    }
}

/// `when_many` is the cause if the time went to many callbacks.
fn diagnose(
    run: Run,
    end: u64,
    totals: Totals,
    when_many: Cause,
    history: &History,
    context: &Context,
) -> Option<Found> {
    let Context { tree, threshold, .. } = context;
    let duration = Some(end - run.start).filter(|duration| duration > threshold)?;
    let shares = history.shares(run.start, end);
    let accounts = largest_first(shares.iter().map(|&(node, time)| (tree[node].account, time)));
    let time_in =
        |role| accounts.iter().filter(|(it, _)| tree[*it].role == role).map(|it| it.1).sum();
    let (gc, descheduled): (u64, u64) = (time_in(Role::Gc), time_in(Role::Descheduled));

    // Every program loads its modules before it starts to serve, and nobody waits for it yet.
    let is_start_up =
        |node: NodeId| tree[node].is_loading && tree[tree[node].account].key.phase == Phase::Main;
    let start_up: u64 = shares.iter().filter(|(node, _)| is_start_up(*node)).map(|it| it.1).sum();
    if start_up > 0 && duration - start_up - descheduled <= (*threshold).max(start_up / 4) {
        return None;
    }

    let callbacks = totals.callbacks - run.before.callbacks;
    let in_long_callbacks =
        run.longest_callback.max(totals.long_callbacks - run.before.long_callbacks);
    let is_most = |time: u64| time >= (duration - descheduled).div_ceil(2);
    let is_short_without = |time: u64| duration - time <= *threshold && time >= duration / 10;
    // Work that would be a stall on an idle machine too keeps its blame on a crowded one.
    let cause = if descheduled >= duration - duration / 8 || is_short_without(descheduled) {
        Cause::Descheduled
    } else if is_most(gc) {
        Cause::Gc
    } else if is_most(totals.churning - run.before.churning) {
        Cause::Microtasks
    } else if is_most(in_long_callbacks) || callbacks <= 2 {
        Cause::Callback
    } else {
        when_many
    };

    let runnable = totals.runnable - run.before.runnable;
    let culprit = culprit(cause, &accounts, tree)?;
    let nodes = || shares.iter().map(|&(node, _)| node);
    let sampled = || nodes().filter(|&node| tree[node].stack.is_some());
    let node = match cause {
        // Work that waited for a CPU is worth a look. Where a stopped process stood is chance.
        Cause::Descheduled => sampled().next().filter(|_| runnable >= descheduled / 2),
        _ => (sampled().find(|&node| tree[node].account == culprit))
            .or_else(|| sampled().next().filter(|_| cause != Cause::Callback))
            .or_else(|| nodes().find(|&node| tree[node].account == culprit)),
    };
    let off_cpu =
        totals.off_cpu.saturating_sub(run.before.off_cpu).clamp(0, duration as i64) as u64;
    let cpu = (totals.readings > run.before.readings).then(|| duration - off_cpu);
    let key = tree[culprit].key;
    Some(Found {
        start: run.start,
        duration,
        cause,
        key,
        node,
        callbacks,
        cpu,
        runnable: runnable.max(descheduled).min(off_cpu),
        gc,
        unfinished: false,
    })
}

fn culprit(cause: Cause, accounts: &[(AccountId, u64)], tree: &Tree) -> Option<AccountId> {
    let fits = |role| match cause {
        Cause::Descheduled => role == Role::Descheduled,
        Cause::Gc => role == Role::Gc,
        Cause::Burst | Cause::Microtasks => matches!(role, Role::Callback | Role::Drain),
        // The loop's own code may be the long callback, and then no other is blamed.
        Cause::Callback | Cause::Pool => !matches!(role, Role::Gc | Role::Descheduled),
    };
    accounts.iter().find(|(it, _)| fits(tree[*it].role)).or(accounts.first()).map(|(it, _)| *it)
}
