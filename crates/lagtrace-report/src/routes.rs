//! Judges a server's routes: which suffered most, and why each is slow.

use std::cmp::Reverse;

use lagtrace_analysis::{Blame, Dist, Profile, Route};

/// A wait for the loop is felt from one part in this many of the stall threshold.
const FELT: u64 = 5;
/// Waiting for other routes is the better story, down to one part in this many of the most waiting.
const CLEARER_STORY: u64 = 10;

/// What has less than one part in this many of a route's wait gets no advice.
pub const ADVISED_SHARE: u64 = 6;

/// Where most of a route's time goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slowness {
    Loop,
    OwnWork,
    Backend,
}

impl Slowness {
    /// `None` for a route that is not slow.
    pub fn of(route: &Route, threshold: u64) -> Option<Self> {
        let parts = [
            (Self::Loop, &route.loop_wait),
            (Self::OwnWork, &route.running),
            (Self::Backend, &route.waiting),
        ];
        // A route is slow by what makes its tail, which its quick majority would hide in a sum.
        let (slowness, _) = parts.into_iter().max_by_key(|(_, part)| (p99(part), part.total()))?;
        (p99(&route.latency) > threshold / FELT).then_some(slowness)
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Loop => "the loop",
            Self::OwnWork => "own work",
            Self::Backend => "backend",
        }
    }
}

pub fn p99(dist: &Dist) -> u64 {
    dist.quantile(0.99).unwrap_or(0)
}

/// The routes that took or caused most time first.
pub fn ranked(profile: &Profile) -> Vec<&Route> {
    let mut routes = Vec::from_iter(&profile.routes);
    routes.sort_by_key(|route| Reverse(route.latency.total().saturating_add(route.caused)));
    routes
}

/// Whether its requests waited for the loop long enough for a client to tell.
pub fn has_suffered(route: &Route, threshold: u64) -> bool {
    route.loop_wait.max() > Some(threshold) || p99(&route.loop_wait) > threshold / FELT
}

/// The route that suffered most, if any did.
pub fn worst_off<'a>(
    routes: impl Iterator<Item = &'a Route> + Clone,
    threshold: u64,
) -> Option<&'a Route> {
    let suffering = || routes.clone().filter(|route| has_suffered(route, threshold));
    let for_others = |route: &Route| {
        let others =
            route.delayed_by.iter().filter(|part| part.work.route.as_ref() != Some(&route.name));
        others.map(|part| part.time).fold(0, u64::saturating_add)
    };
    let most = suffering().max_by_key(|route| route.loop_wait.total())?;
    let most_for_others = suffering().max_by_key(|route| for_others(route))?;
    let is_clearer = for_others(most_for_others) >= most.loop_wait.total() / CLEARER_STORY;
    Some(if is_clearer { most_for_others } else { most })
}

/// A route's running, loop wait and waiting, as shares of its latency.
pub fn shares(route: &Route) -> [f64; 3] {
    [&route.running, &route.loop_wait, &route.waiting]
        .map(|part| part.total() as f64 / route.latency.total().max(1) as f64)
}

/// What a route waited for, with the callbacks and phases of one function and route as one.
pub fn delayers(route: &Route) -> Vec<Blame> {
    let mut joined: Vec<Blame> = Vec::new();
    for part in &route.delayed_by {
        let is_same = |other: &&mut Blame| {
            let (ours, theirs) = (&part.work, &other.work);
            let is_known = ours.site.file.is_some() || ours.kind == theirs.kind;
            is_known
                && (&ours.route, &ours.site.file, ours.site.line)
                    == (&theirs.route, &theirs.site.file, theirs.site.line)
        };
        match joined.iter_mut().find(is_same) {
            Some(other) => other.time = other.time.saturating_add(part.time),
            None => joined.push(part.clone()),
        }
    }
    joined.sort_by_key(|part| Reverse(part.time));
    joined
}
