//! Code that does harm without a stall: it saturates a loop, or others queue behind it.

use lagtrace_analysis::{Blame, HotSpot, Profile, Route};
use lagtrace_format::kind;

use super::finding::{Finding, Urgency, tally};
use super::rules;
use super::saturation::saturation;
use super::victims::{self, CAUSE_SHARE};
use crate::routes;

/// What took at least one part in this many of a route's wait is a cause of it.
const ROUTE_SHARE: u64 = 10;
/// A victim has felt what held it up for one part in this many of the stall threshold.
const FELT: u64 = 5;

/// Each hot spot of the program's, and whether it is worth a finding.
pub fn find(
    profile: &Profile,
    spots: &[HotSpot],
    of_stalls: &[Finding],
    routes: &[&Route],
) -> Vec<(Finding, bool)> {
    let has_stalls = of_stalls.iter().any(|finding| finding.urgency != Urgency::StartUp);
    let is_code =
        |spot: &&HotSpot| ![kind::LOOP, kind::DESCHEDULED].contains(&&*spot.stacks[0].work.kind);
    spots.iter().filter(is_code).map(|spot| judge(spot, has_stalls, routes, profile)).collect()
}

/// A hot spot as a finding, still without words.
pub fn describe(spot: &HotSpot) -> Finding {
    let first = spot.stacks[0];
    let culprit = first.culprit_work();
    let place = spot.path.last().map_or(&culprit.site, |site| site).clone();
    let stacks = || spot.stacks.iter();
    Finding {
        through: spot.path.iter().skip(1).nth_back(1).map(|&site| site.clone()),
        routes: tally(stacks().filter_map(|busy| Some((busy.work.route.clone()?, busy.time)))),
        loops: tally(stacks().flat_map(|busy| &busy.loops).map(|&index| (index as usize, 0))),
        total: spot.time,
        waiting: spot.delay,
        ..Finding::new(first.loop_index, culprit, place)
    }
}

fn judge(
    spot: &HotSpot,
    has_stalls: bool,
    routes: &[&Route],
    profile: &Profile,
) -> (Finding, bool) {
    let mut finding = describe(spot);
    let on = &profile.loops[finding.loop_index];
    let held_up = |blame: &[Blame]| {
        let parts = blame.iter().filter(|part| finding.is_behind(part, profile));
        parts.map(|part| part.time).fold(0, u64::saturating_add)
    };
    let is_cause =
        |late: u64, held: u64| held >= (late / CAUSE_SHARE).max(profile.threshold / FELT);
    let delays =
        profile.delays.iter().enumerate().filter(|(_, delay)| victims::counts(delay, profile));
    let felt: Vec<_> =
        delays.filter(|(_, delay)| is_cause(delay.late, held_up(&delay.blame))).collect();
    let is_felt = !felt.is_empty() && spot.delay > profile.threshold;
    let has_made_late = felt.iter().any(|(_, delay)| delay.late > profile.threshold);
    let has_held_up = |route: &&Route| {
        routes::has_suffered(route, profile.threshold)
            && held_up(&route.delayed_by) >= route.loop_wait.total() / ROUTE_SHARE
    };
    let is_harmful = has_made_late || routes.iter().any(has_held_up) || is_felt && has_stalls;
    finding.victims = felt.into_iter().map(|(index, _)| index).collect();
    finding.urgency = if is_harmful || is_felt { Urgency::Harm } else { Urgency::Load };

    let stacks: Vec<_> = spot.stacks.iter().map(|busy| (&busy.stack[..], busy.time)).collect();
    (rules::explain(finding, None, &stacks, profile), is_harmful || saturation(on).is_some())
}
