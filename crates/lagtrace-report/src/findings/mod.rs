//! Says what went wrong in a profile, and what to do about it.
//!
//! There is one list of findings, ranked once, and every report shows it. `stalls` makes a finding
//! of the stalls that are alike, `busy` of code that is harmful without stalling, and `late_work`
//! of the delays that neither explains. Each is shown to the rules in turn, and the first that knows
//! it names it. To add a rule, add a file to `rules/`.

mod busy;
mod case;
mod finding;
mod late_work;
mod rules;
mod saturation;
mod stalls;
mod victims;

use std::cmp::Reverse;

use lagtrace_analysis::{Busy, Profile, Route, hot_spots};
use lagtrace_format::kind;

use crate::routes;

pub use finding::{Finding, Urgency};
pub(crate) use saturation::saturation;
pub(crate) use victims::is_housekeeping;

use crate::relevance::loops_that_matter;

/// A hot spot has at least one part in this many of all busy time.
const SMALLEST_HOT_SPOT: u64 = 16;

/// A finding is dwarfed by one with this many times its harm.
const DWARFED: u64 = 4;

/// All findings, the most harmful first.
pub fn find(profile: &Profile) -> Vec<Finding> {
    Survey::of(profile).findings
}

/// All that the reports say about a profile's code.
pub struct Survey<'a> {
    /// The most harmful first.
    pub findings: Vec<Finding>,
    /// Where the busy time went, busiest first, whether that did harm or not. These have no words.
    pub hot_spots: Vec<Finding>,
    /// The routes that took or caused most time first.
    pub routes: Vec<&'a Route>,
    /// All busy time after start-up, without waits for a CPU.
    pub busy: u64,
    /// For each loop, whether it is worth the user's attention.
    pub matters: Vec<bool>,
}

impl<'a> Survey<'a> {
    /// Looks at the loops that matter.
    pub fn of(profile: &'a Profile) -> Self {
        let matters = loops_that_matter(profile);
        let mut stacks = profile.busy(&matters);
        let time_of =
            |stacks: &[Busy]| stacks.iter().map(|stack| stack.time).fold(0, u64::saturating_add);
        let is_running = |stack: &Busy| &*stack.work.kind != kind::DESCHEDULED;
        stacks.sort_by_key(|stack| !is_running(stack));
        let running = &stacks[..stacks.partition_point(is_running)];
        let busy = time_of(running);
        let routes = routes::ranked(profile);
        let min_time = busy / SMALLEST_HOT_SPOT;

        let (mut findings, unclaimed) = stalls::find(profile, &matters, &stacks);
        let spots =
            busy::find(profile, &hot_spots(unclaimed, min_time, profile), &findings, &routes);
        let (harmful, harmless): (Vec<_>, Vec<_>) =
            spots.into_iter().partition(|&(_, is_harmful)| is_harmful);
        findings.extend(harmful.into_iter().map(|(finding, _)| finding));
        trace_to_their_lines(
            &mut findings,
            harmless.into_iter().map(|(finding, _)| finding).collect(),
        );
        findings.iter_mut().for_each(|finding| finding.end_sentence(profile));
        findings.extend(late_work::find(profile, &matters, &findings));
        rank(&mut findings);
        let hot_spots = hot_spots(running, min_time, profile).iter().map(busy::describe).collect();
        Self { findings, hot_spots, routes, busy, matters }
    }

    /// The route that suffered most, unless its story would hide the first finding's. A stall may
    /// have no request for a victim, as when the clients gave up.
    pub(crate) fn leading_route(&self, profile: &Profile) -> Option<&Route> {
        let worst_of_all = routes::worst_off(self.routes.iter().copied(), profile.threshold);
        let first = match self.findings.first() {
            Some(first) if first.urgency == Urgency::Hang => return None,
            Some(first) if first.urgency == Urgency::Harm => first,
            _ => return worst_of_all,
        };
        let is_its_victim = |route: &&Route| {
            let parts = route.delayed_by.iter();
            let theirs = parts.filter(|part| first.is_behind(part, profile));
            let waited = theirs.map(|part| part.time).fold(0, u64::saturating_add);
            waited >= route.loop_wait.total() / routes::ADVISED_SHARE
        };
        let is_comparable = |route: &&Route| {
            route.loop_wait.total() >= first.harm() / DWARFED
                && route.loop_wait.max() >= Some(first.longest / DWARFED)
        };
        routes::worst_off(self.routes.iter().copied().filter(is_its_victim), profile.threshold)
            .or(worst_of_all.filter(is_comparable))
    }
}

/// Some calls set the runtime to work later, on a stack that has none of the program's frames. That
/// work goes to the line which the same rule has found making the calls.
fn trace_to_their_lines(findings: &mut Vec<Finding>, mut harmless: Vec<Finding>) {
    for rule in rules::WITH_AFTERMATH {
        let is_call = |finding: &Finding| finding.rule == rule && !finding.is_nameless();
        let is_aftermath = |finding: &Finding| finding.rule == rule && finding.is_nameless();
        if !findings.iter().any(is_call) && findings.iter().any(is_aftermath) {
            findings.extend(harmless.extract_if(.., |finding| is_call(finding)).take(1));
        }
        let calls = findings.iter().enumerate().filter(|(_, finding)| is_call(finding));
        let Some((index, _)) = calls.max_by_key(|(_, finding)| finding.total) else { continue };
        let mut call = findings.remove(index);
        findings
            .extract_if(.., |finding| is_aftermath(finding))
            .for_each(|later| call.absorb(later));
        findings.push(call);
    }
}

fn rank(findings: &mut [Finding]) {
    findings.sort_by_key(|finding| (finding.urgency, Reverse((finding.harm(), finding.total))));
    // The runtime's own work gives nobody a line to change, and leads only if it dwarfs the rest.
    let Some(first) = findings.first() else { return };
    let can_lead = |finding: &Finding| {
        !finding.is_nameless()
            && finding.urgency == first.urgency
            && finding.harm() >= first.harm() / DWARFED
    };
    if let Some(leader) = findings.iter().position(can_lead) {
        findings[..=leader].rotate_right(1);
    }
}
