//! Finds the stalls in a loop's turns, and their causes.
//!
//! A callback with the drain after it is a *unit*. A unit above the threshold is a stall of its own.
//! So is what is left of a turn between such units, if that is above the threshold too.

use super::Context;
use super::blame::{self, Part};
use super::history::History;
use super::stall_log::{Blamed, Found};
use super::start_up::StartUp;
use super::tree::{Role, Tree};
use crate::Cause;

/// Work that is less than one part in this many of a stall is a bystander.
pub const BYSTANDER: u64 = 8;
/// An entry script's own work is mere glue between imports up to one part in this many of their time.
const GLUE: u64 = 4;
/// A stall of no more callbacks than this is a callback and its drain.
const ONE_UNIT: u64 = 2;
/// Code that can be named is the culprit before this many times as much of the runtime's own.
const NAMED_CODE_BONUS: u64 = 4;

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
    /// How often the cgroup was seen throttled, and its limit then.
    pub throttles: u32,
    pub cpu_limit: u32,
}

#[derive(Clone, Copy)]
struct Run {
    start: u64,
    before: Totals,
    longest_callback: u64,
}

pub struct StallFinder {
    pub totals: Totals,
    pub start_up: StartUp,
    unit: Run,
    /// From the turn's start, or its last stall's end, to the unit's start.
    rest: Run,
}

impl StallFinder {
    pub fn new(start: u64) -> Self {
        let run = Run { start, before: Totals::default(), longest_callback: 0 };
        Self { totals: run.before, start_up: StartUp::new(start), unit: run, rest: run }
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
        let run = Run { start: at, before: self.totals, longest_callback: 0 };
        (self.unit, self.rest) = (run, run);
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
        let diagnose = |run, end, totals, otherwise| {
            diagnose(run, end, totals, otherwise, &self.start_up, history, context)
        };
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
    start_up: &StartUp,
    history: &History,
    context: &Context,
) -> Option<Found> {
    let (tree, threshold) = (&context.tree, context.threshold);
    let duration = Some(end - run.start).filter(|&duration| duration > threshold)?;
    let shares = history.sampled_shares(run.start, end, tree);
    let parts = blame::parts(&shares, tree);
    let time_in = |role| {
        parts.iter().filter(|part| tree[part.account].role == role).map(|part| part.time).sum()
    };
    let makeup = Makeup {
        duration,
        descheduled: time_in(Role::Descheduled),
        gc: time_in(Role::Gc),
        churning: totals.churning - run.before.churning,
        long_callbacks: run.longest_callback.max(totals.long_callbacks - run.before.long_callbacks),
        callbacks: totals.callbacks - run.before.callbacks,
    };

    // Every program loads its modules before it starts to serve, and nobody waits for it yet.
    let early = start_up.split(run.start, shares.iter().copied(), tree);
    let besides_loading = (duration - early.loading).saturating_sub(makeup.descheduled);
    if early.loading > 0 && besides_loading <= threshold.max(early.loading / GLUE) {
        return None;
    }

    let cause = makeup.cause(threshold).unwrap_or(when_many);
    let culprit = culprit(cause, &parts, tree)?;
    let runnable = totals.runnable - run.before.runnable;
    let is_sampled = |part: &&Part| tree[part.node].stack.is_some();
    let sampled = match cause {
        // Work that waited for a CPU is worth a look. Where a stopped process stood is chance.
        Cause::Descheduled if runnable < makeup.descheduled / 2 => None,
        Cause::Callback => Some(culprit),
        _ => Some(culprit).filter(is_sampled).or(parts.iter().find(is_sampled)).or(Some(culprit)),
    };
    let off_cpu =
        totals.off_cpu.saturating_sub(run.before.off_cpu).clamp(0, duration as i64) as u64;
    Some(Found {
        start: run.start,
        duration,
        blamed: Blamed {
            cause,
            key: tree[culprit.account].key,
            culprit: culprit.culprit,
            is_start_up: early.loading + early.script > duration / 2,
        },
        node: sampled.map(|part| part.node),
        callbacks: makeup.callbacks,
        cpu: (totals.readings > run.before.readings).then(|| duration - off_cpu),
        runnable: runnable.max(makeup.descheduled).min(off_cpu),
        cpu_limit: (totals.throttles > run.before.throttles).then_some(totals.cpu_limit),
        gc: makeup.gc,
        unfinished: false,
    })
}

/// What a stall's time went into.
struct Makeup {
    duration: u64,
    descheduled: u64,
    gc: u64,
    churning: u64,
    long_callbacks: u64,
    callbacks: u64,
}

impl Makeup {
    /// `None` if the time went to many short callbacks.
    fn cause(&self, threshold: u64) -> Option<Cause> {
        let running = self.duration - self.descheduled;
        let is_most = |time: u64| time >= running.div_ceil(2);
        // Work that would be a stall by itself keeps the blame for what comes on top.
        let is_no_stall = |work: u64| work <= threshold.max(self.duration / BYSTANDER);
        if self.descheduled > running && is_no_stall(running) {
            Some(Cause::Descheduled)
        } else if is_most(self.gc) && is_no_stall(running - self.gc) {
            Some(Cause::Gc)
        } else if is_most(self.churning) {
            Some(Cause::Microtasks)
        } else if is_most(self.long_callbacks) || self.callbacks <= ONE_UNIT {
            Some(Cause::Callback)
        } else {
            None
        }
    }
}

fn culprit<'a>(cause: Cause, parts: &'a [Part], tree: &Tree) -> Option<&'a Part> {
    let fits = |part: &&Part| match (cause, tree[part.account].role) {
        (Cause::Descheduled, role) => role == Role::Descheduled,
        (Cause::Gc, role) => role == Role::Gc,
        (Cause::Burst | Cause::Microtasks, role) => matches!(role, Role::Callback | Role::Drain),
        // The loop's own code may be the long callback, and then no other is blamed.
        (Cause::Callback | Cause::Pool, role) => !matches!(role, Role::Gc | Role::Descheduled),
    };
    let claim = |part: &&Part| match part.culprit.is_some() || !tree[part.account].is_anonymous {
        true => part.time.saturating_mul(NAMED_CODE_BONUS),
        false => part.time,
    };
    parts.iter().rev().filter(fits).max_by_key(claim).or(parts.first())
}
