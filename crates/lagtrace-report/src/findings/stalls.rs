//! Makes one finding of the stalls that have one culprit and one place, on whichever loops.

use lagtrace_analysis::{
    Busy, Cause, FunctionId, LoopProfile, MILLISECOND, Profile, Stall, is_start_up,
};
use lagtrace_format::{Origin, Phase, Site, Work, kind};
use rustc_hash::FxHashMap;

use super::finding::{Finding, Urgency, tally};
use super::rules;
use super::victims::stalls_in_the_way;

/// A place with less than one part in this many of its culprit's stalls gets no finding of its own.
const SMALLEST_PLACE: u64 = 10;
/// A shorter stall may just have been under way when the recording ended.
const MIN_HANG: u64 = 1000 * MILLISECOND;

/// What a server reads as it starts is there this soon.
const LOADING_PAUSE: u64 = 500 * MILLISECOND;

/// Whose stalls they are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Owner<'a> {
    /// One function may stall the loop alone at one time, and as a burst at another.
    Code(FunctionId<'a>),
    Pool(FunctionId<'a>),
    Gc,
    System,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key<'a> {
    owner: Owner<'a>,
    is_start_up: bool,
}

impl<'a> Key<'a> {
    fn of(cause: Cause, phase: Phase, work: &'a Work, on: &LoopProfile) -> Self {
        let owner = match cause {
            Cause::Callback | Cause::Burst | Cause::Microtasks => {
                Owner::Code(FunctionId::of_work(work, on))
            }
            Cause::Pool => Owner::Pool(FunctionId::of_work(work, on)),
            Cause::Gc => Owner::Gc,
            Cause::Descheduled => Owner::System,
        };
        Self { owner, is_start_up: is_start_up(phase, work) }
    }
}

/// Some stalls of one loop: a listed one, or those of one culprit that were too many to list.
#[derive(Clone, Copy)]
struct Batch<'a> {
    loop_index: usize,
    cause: Cause,
    phase: Phase,
    work: &'a Work,
    count: u64,
    longest: u64,
    total: u64,
    listed: Option<(usize, &'a Stall)>,
}

struct Group<'a> {
    key: Key<'a>,
    /// The listed ones first, longest first.
    batches: Vec<Batch<'a>>,
    busy: Vec<&'a Busy<'a>>,
}

/// Also gives back the busy time that belongs to none of the findings.
pub fn find<'a>(
    profile: &'a Profile,
    matters: &[bool],
    busy: &'a [Busy<'a>],
) -> (Vec<Finding>, Vec<&'a Busy<'a>>) {
    let mut by_key = std::collections::BTreeMap::<_, Vec<_>>::new();
    for batch in batches(profile).into_iter().filter(|batch| matters[batch.loop_index]) {
        let key = Key::of(batch.cause, batch.phase, batch.work, &profile.loops[batch.loop_index]);
        by_key.entry(key).or_default().push(batch);
    }
    let mut groups: Vec<_> = by_key
        .into_iter()
        .flat_map(|(key, batches)| split_by_place(key, batches, profile))
        .collect();
    let unclaimed = claim(busy, &mut groups, profile);

    let mut findings: Vec<_> = groups.iter().map(|group| group.finding(profile)).collect();
    let mut finding_of = vec![None; profile.stalls.len()];
    for (index, finding) in findings.iter().enumerate() {
        finding.stalls.iter().for_each(|&stall| finding_of[stall] = Some(index));
    }
    for (index, delay) in profile.delays.iter().enumerate() {
        for finding in stalls_in_the_way(delay, profile).filter_map(|stall| finding_of[stall]) {
            let victims = &mut findings[finding].victims;
            if victims.last() != Some(&index) {
                victims.push(index);
            }
        }
    }
    (findings, unclaimed)
}

fn batches(profile: &Profile) -> Vec<Batch<'_>> {
    let mut batches = Vec::new();
    let mut listed = FxHashMap::<_, (u64, u64)>::default();
    for (index, stall) in profile.stalls.iter().enumerate() {
        let Stall { loop_index, cause, phase, duration, culprit: ref work, .. } = *stall;
        let (count, total) = listed.entry((loop_index, cause, phase, work)).or_default();
        (*count, *total) = (*count + 1, total.saturating_add(duration));
        let (longest, total, listed) = (duration, duration, Some((index, stall)));
        batches.push(Batch { loop_index, cause, phase, work, count: 1, longest, total, listed });
    }
    for (loop_index, on) in profile.loops.iter().enumerate() {
        for row in &on.culprits {
            let (cause, phase, work) = (row.cause, row.phase, &row.work);
            let (seen, seen_total) =
                listed.remove(&(loop_index, cause, phase, work)).unwrap_or_default();
            let count = row.duration.count().saturating_sub(seen);
            let total = row.duration.total().saturating_sub(seen_total);
            // A digest also counts stalls that are below a threshold which was raised since.
            if total / count.max(1) > profile.threshold && count > 0 {
                let longest = if seen == 0 { row.duration.max().unwrap_or(0) } else { 0 };
                batches.push(Batch {
                    loop_index,
                    cause,
                    phase,
                    work,
                    count,
                    longest,
                    total,
                    listed: None,
                });
            }
        }
    }
    batches
}

/// The largest group comes first.
fn split_by_place<'a>(
    key: Key<'a>,
    batches: Vec<Batch<'a>>,
    profile: &'a Profile,
) -> Vec<Group<'a>> {
    let place_of =
        |batch: &Batch<'a>| batch.place(profile).filter(|_| matches!(key.owner, Owner::Code(_)));
    let times_by_place = |is_wanted: &dyn Fn(&Batch) -> bool| {
        let wanted = batches.iter().filter(|batch| is_wanted(batch));
        tally(wanted.filter_map(|batch| Some((place_of(batch)?, batch.total))))
    };
    // Work that is spread over many functions has its most samples in another one each time.
    let all = times_by_place(&|_| true);
    let total = all.iter().map(|(_, time)| *time).fold(0, u64::saturating_add);
    let routes = tally(batches.iter().filter_map(|batch| Some((batch.work.route.as_ref()?, 0))));
    let first_of_route = |route| {
        times_by_place(&|batch| batch.work.route.as_ref() == Some(route))
            .first()
            .map(|first| first.0)
    };
    let first_of_routes: Vec<_> =
        routes.into_iter().filter_map(|(route, _)| first_of_route(route)).collect();
    let places: Vec<_> = (all.iter().enumerate())
        .filter(|(rank, (place, time))| {
            *rank == 0 || *time >= total / SMALLEST_PLACE || first_of_routes.contains(place)
        })
        .map(|(_, (place, _))| Some(*place))
        .collect();

    let new = |_| Group { key, batches: Vec::new(), busy: Vec::new() };
    let mut groups: Vec<_> = (0..places.len().max(1)).map(new).collect();
    for batch in &batches {
        let place = place_of(batch);
        groups[places.iter().position(|other| *other == place).unwrap_or(0)].batches.push(*batch);
    }
    groups
}

/// Gives each group the busy time at its place, in a stall or not, and returns the rest.
fn claim<'a>(
    busy: &'a [Busy<'a>],
    groups: &mut [Group<'a>],
    profile: &'a Profile,
) -> Vec<&'a Busy<'a>> {
    let mut by_place = FxHashMap::default();
    let mut by_route = FxHashMap::<_, (usize, u64)>::default();
    for (index, group) in groups.iter().enumerate().filter(|(_, group)| !group.key.is_start_up) {
        for batch in &group.batches {
            let owner = group.key.owner;
            by_place.entry((owner, batch.place(profile))).or_insert(index);
            let (_, stalled) = by_route.entry((owner, &batch.work.route)).or_insert((index, 0));
            *stalled = stalled.saturating_add(batch.total);
        }
    }
    let mut route_times = FxHashMap::<_, u64>::default();
    for busy in busy.iter().filter(|_| !by_route.is_empty()) {
        let time = route_times.entry((busy.culprit, &busy.work.route)).or_default();
        *time = time.saturating_add(busy.time);
    }
    let first_of =
        |owner| groups.iter().position(|group| group.key == Key { owner, is_start_up: false });
    let (collections, system) = (first_of(Owner::Gc), first_of(Owner::System));

    let mut unclaimed = Vec::new();
    for busy in busy {
        let owner = Owner::Code(busy.culprit);
        let place = FunctionId::of(busy.place(), &profile.loops[busy.loop_index]);
        // A culprit that mostly stalls is one finding, wherever its samples fell.
        let mostly_stalls = |(_, stalled): &&(usize, u64)| {
            *stalled >= route_times[&(busy.culprit, &busy.work.route)] / 2
        };
        let of_route =
            by_route.get(&(owner, &busy.work.route)).filter(mostly_stalls).map(|(index, _)| *index);
        let group = match by_place.get(&(owner, Some(place))).copied().or(of_route) {
            _ if &*busy.work.kind == kind::DESCHEDULED => system,
            None if busy.is_collecting => collections,
            group => group,
        };
        match group {
            Some(group) => groups[group].busy.push(busy),
            None => unclaimed.push(busy),
        }
    }
    unclaimed
}

impl<'a> Batch<'a> {
    /// A server may load its data in a callback before it listens. The analysis cannot know then
    /// that requests are to come, and that none will wait for this.
    fn is_before_serving(&self, profile: &Profile) -> bool {
        let on = &profile.loops[self.loop_index];
        let culprit = FunctionId::of_work(self.work, on);
        let mut delayers = profile.routes.iter().flat_map(|route| &route.delayed_by);
        self.listed
            .is_some_and(|(_, stall)| stall.start <= on.start_up_end.saturating_add(LOADING_PAUSE))
            && on.start_up > 0
            && !profile.routes.is_empty()
            && on.callbacks.iter().any(|row| row.work.route.is_some())
            && self.work.route.is_none()
            && self.phase == Phase::Poll
            && !delayers.any(|part| FunctionId::of_work(&part.work, on) == culprit)
    }

    fn place(&self, profile: &Profile) -> Option<FunctionId<'a>> {
        let (_, stall) = self.listed?;
        let is_in_runtime = stall.place().origin == Origin::Runtime;
        let place = if is_in_runtime { &stall.culprit.site } else { stall.place() };
        Some(FunctionId::of(place, &profile.loops[self.loop_index]))
    }
}

impl<'a> Group<'a> {
    fn finding(&self, profile: &'a Profile) -> Finding {
        let batches = || self.batches.iter();
        let listed = || batches().filter_map(|batch| batch.listed);
        let sum = |of: fn(&Batch) -> u64| batches().map(of).fold(0, u64::saturating_add);
        let cause = tally(batches().map(|batch| (batch.cause, batch.total)))[0].0;
        let lines = tally(listed().map(|(_, stall)| (line_of(stall.place()), stall.duration)));
        let hang = listed().find(|(_, stall)| stall.unfinished && stall.duration >= MIN_HANG);
        let at_main_line = || listed().find(|(_, stall)| line_of(stall.place()) == lines[0].0);
        let typical = hang.or_else(at_main_line).map(|(_, stall)| stall);

        let first = &self.batches[0];
        let (loop_index, culprit) = typical
            .map_or((first.loop_index, first.work), |stall| (stall.loop_index, &stall.culprit));
        let place = typical.map_or(&culprit.site, Stall::place);
        let mut finding = Finding {
            cause: Some(cause),
            loops: tally(batches().map(|batch| (batch.loop_index, batch.count))),
            routes: tally(
                batches().filter_map(|batch| Some((batch.work.route.clone()?, batch.total))),
            ),
            count: sum(|batch| batch.count),
            longest: batches().map(|batch| batch.longest).max().unwrap_or(0),
            total: sum(|batch| batch.total),
            stalls: listed().map(|(index, _)| index).collect(),
            urgency: match (
                hang,
                self.key.is_start_up || batches().all(|batch| batch.is_before_serving(profile)),
            ) {
                (Some(_), _) => Urgency::Hang,
                (None, true) => Urgency::StartUp,
                (None, false) => Urgency::Harm,
            },
            ..Finding::new(loop_index, culprit.clone(), place.clone())
        };
        finding.waiting = self.waiting(finding.total);

        let own_stack: Vec<_> =
            typical.iter().flat_map(|stall| &stall.stack).map(|site| &**site).collect();
        let at_place = self
            .busy
            .iter()
            .filter(|busy| !busy.stack.is_empty() && line_of(busy.place()) == line_of(place));
        let mut stacks: Vec<_> = at_place.map(|busy| (&busy.stack[..], busy.time)).collect();
        if stacks.is_empty() || hang.is_some() {
            stacks = vec![(&own_stack[..], 1)];
        }
        rules::explain(finding, typical, &stacks, profile)
    }

    fn waiting(&self, stalled: u64) -> u64 {
        let sum = |of: fn(&Busy) -> u64| {
            self.busy.iter().map(|busy| of(busy)).fold(0, u64::saturating_add)
        };
        let (time, delay) = (sum(|busy| busy.time), sum(|busy| busy.delay));
        match self.key.owner {
            // The many short collections and waits for a CPU are not what this finding is about.
            Owner::Gc | Owner::System if time > stalled => {
                (delay as f64 * stalled as f64 / time as f64) as u64
            }
            _ => delay,
        }
    }
}

fn line_of(site: &Site) -> (Option<&str>, Option<u32>) {
    (site.file.as_deref(), site.line)
}
