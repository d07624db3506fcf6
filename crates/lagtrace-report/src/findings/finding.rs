//! One thing to fix.

use std::cmp::Reverse;
use std::sync::Arc;

use lagtrace_analysis::{Blame, Cause, FunctionId, Profile, Stall};
use lagtrace_format::{Origin, Site, Work};

use crate::text::{duration, number, percent};

/// One thing to fix. Its texts are [printable](crate::text::printable).
#[derive(Clone, Debug)]
pub struct Finding {
    /// The name of the rule that found it, such as `sync-call`.
    pub rule: &'static str,
    /// What happened.
    pub sentence: String,
    /// What to do about it. Code stands between backticks.
    pub remedy: String,
    /// Findings are ranked by this, and then by their [harm](Self::harm).
    pub urgency: Urgency,
    /// The cause of most of its stalls, if it has any.
    pub cause: Option<Cause>,
    /// The loop on which it was worst: an index into [`Profile::loops`].
    pub loop_index: usize,
    /// How often it happened on each loop, most often first.
    pub loops: Vec<(usize, u64)>,
    /// The callback or handler to blame.
    pub culprit: Work,
    /// The function between the culprit and the place, if that tells it from other findings.
    pub through: Option<Site>,
    /// The line to look at.
    pub place: Site,
    /// The function of a package, called from there, that took much of the time.
    pub inside: Option<Site>,
    /// The routes that it worked for, with their time, largest first.
    pub routes: Vec<(Arc<str>, u64)>,
    /// How many stalls it has.
    pub count: u64,
    /// The longest of them.
    pub longest: u64,
    /// The time that it took in all.
    pub total: u64,
    /// The time that others were seen to wait for it.
    pub waiting: u64,
    /// Indexes into [`Profile::stalls`], longest first. Stalls that are not listed there are missing.
    pub stalls: Vec<usize>,
    /// What it made late: indexes into [`Profile::delays`], longest first.
    pub victims: Vec<usize>,
}

/// How much a finding asks for attention, most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// The loop had not come back when the trace ends. Whoever waits for it never runs, and so
    /// counts in no figure.
    Hang,
    /// It stalled a loop, or somebody waited long for it.
    Harm,
    /// It keeps a loop busy, but nobody was seen to wait long.
    Load,
    /// The program was still starting.
    StartUp,
}

impl Finding {
    pub(super) fn new(loop_index: usize, culprit: Work, place: Site) -> Self {
        Self {
            rule: "",
            sentence: String::new(),
            remedy: String::new(),
            urgency: Urgency::Harm,
            cause: None,
            loop_index,
            loops: Vec::new(),
            culprit,
            through: None,
            place,
            inside: None,
            routes: Vec::new(),
            count: 0,
            longest: 0,
            total: 0,
            waiting: 0,
            stalls: Vec::new(),
            victims: Vec::new(),
        }
    }

    /// The waiting that it caused. A stall counts as at least one victim's wait, since not all
    /// victims are in the trace.
    pub fn harm(&self) -> u64 {
        if self.cause.is_some() { self.waiting.max(self.total) } else { self.waiting }
    }

    /// A hang, or else the longest of its stalls that is at its place, with that stall's index.
    pub fn worst_stall<'a>(&self, profile: &'a Profile) -> Option<(usize, &'a Stall)> {
        let stalls = || self.stalls.iter().map(|&index| (index, &profile.stalls[index]));
        let is_typical = |(_, stall): &(usize, &Stall)| match self.urgency {
            Urgency::Hang => stall.unfinished,
            _ => stall.place().line == self.place.line,
        };
        stalls().find(is_typical).or(stalls().next())
    }

    /// Its routes, or none if most of its time was for no route.
    pub fn main_routes(&self) -> &[(Arc<str>, u64)] {
        let routed = self.routes.iter().map(|(_, time)| *time).fold(0, u64::saturating_add);
        if routed >= self.total / 2 { &self.routes } else { &[] }
    }

    /// Whether it is in the runtime's code, with no line of the program's or a package's to look at.
    pub fn is_nameless(&self) -> bool {
        let is_of_code = !matches!(self.cause, Some(Cause::Gc | Cause::Pool | Cause::Descheduled));
        is_of_code && self.place.origin == Origin::Runtime
    }

    /// Takes over the figures of a finding that follows from this one.
    pub(super) fn absorb(&mut self, other: Self) {
        self.urgency = self.urgency.min(other.urgency);
        self.cause = self.cause.or(other.cause);
        self.loops = tally(std::mem::take(&mut self.loops).into_iter().chain(other.loops));
        self.count = self.count.saturating_add(other.count);
        self.longest = self.longest.max(other.longest);
        self.total = self.total.saturating_add(other.total);
        self.waiting = self.waiting.saturating_add(other.waiting);
        for (ours, theirs) in [(&mut self.stalls, other.stalls), (&mut self.victims, other.victims)]
        {
            ours.extend(theirs);
            ours.sort_unstable();
            ours.dedup();
        }
    }

    /// Adds how long it took to a sentence that says what it did.
    pub(super) fn end_sentence(&mut self, profile: &Profile) {
        let longest = duration(self.longest);
        self.sentence += &match self.count {
            0 => {
                let busy =
                    self.loops.iter().map(|(index, _)| profile.loops[*index].busy_after_start_up());
                let share = self.total as f64 / busy.fold(0, u64::saturating_add).max(1) as f64;
                format!(
                    " for {} in all, {} of its busy time.",
                    duration(self.total),
                    percent(share.min(1.0))
                )
            }
            1 => format!(" for {longest}."),
            2 => format!(" for up to {longest}, twice."),
            count => format!(" for up to {longest}, {} times.", number(count)),
        };
    }

    /// Whether a part of somebody's wait is this finding's culprit.
    pub fn is_behind(&self, part: &Blame, profile: &Profile) -> bool {
        let (theirs, ours) = (&profile.loops[part.loop_index], &profile.loops[self.loop_index]);
        let is_nameless = part.work.site.file.is_none();
        // One handler may serve many routes, each slow for a reason of its own.
        let is_of_its_routes = match &part.work.route {
            Some(route) if !self.routes.is_empty() && !is_nameless => {
                self.routes.iter().any(|(own, _)| own == route)
            }
            _ => true,
        };
        is_of_its_routes
            && FunctionId::of_work(&part.work, theirs) == FunctionId::of_work(&self.culprit, ours)
    }
}

/// Sums the amounts of equal keys, of which there are few. Largest first.
pub(super) fn tally<Key: Ord>(amounts: impl IntoIterator<Item = (Key, u64)>) -> Vec<(Key, u64)> {
    let mut sums = std::collections::BTreeMap::<Key, u64>::new();
    for (key, amount) in amounts {
        let sum = sums.entry(key).or_default();
        *sum = sum.saturating_add(amount);
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|(_, sum)| Reverse(*sum));
    sums
}
