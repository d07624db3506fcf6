//! What the parts of the page share.

use std::sync::Arc;

use lagtrace_analysis::{LoopProfile, MAX_DRAWN_REQUESTS, Profile, Route, Scope, SlowRequest};

use super::percentiles::{self, Plots};
use super::works;
use crate::findings::{Finding, Survey};
use crate::text::{self, Naming};

/// A profile with what several parts of the report need of it.
pub struct Report<'a> {
    pub profile: &'a Profile,
    pub narrowing: Vec<String>,
    pub findings: Vec<Finding>,
    pub routes: Vec<&'a Route>,
    /// The slowest, which the timeline has.
    pub requests: Vec<(&'a Route, &'a SlowRequest)>,
    pub leading_route: Option<Arc<str>>,
    /// For each loop, a name that no other has.
    pub labels: Vec<String>,
    pub plots: Vec<Plots>,
    /// The loop with the highest p99 of loop delay.
    pub worst_loop: Option<usize>,
}

impl<'a> Report<'a> {
    pub fn new(profile: &'a Profile, scope: &Scope) -> Self {
        let survey = Survey::of(profile);
        let leading_route = survey.leading_route(profile).map(|route| route.name.clone());
        let Survey { findings, routes, matters, .. } = survey;
        let plots = percentiles::of_all(&profile.loops);
        let worst_loop = (0..profile.loops.len())
            .filter(|&index| matters[index] && profile.loops[index].duration() > 0)
            .rev()
            .max_by_key(|&index| plots[index].loop_delay()[0]);
        Self {
            profile,
            narrowing: text::narrowing(scope),
            findings,
            routes,
            requests: profile.requests().into_iter().take(MAX_DRAWN_REQUESTS).collect(),
            leading_route,
            labels: loop_labels(&profile.loops),
            plots,
            worst_loop,
        }
    }

    /// Where a route's slowest request stands among `requests`.
    pub fn slowest_of(&self, route: &str) -> Option<usize> {
        self.requests.iter().position(|(own, _)| &*own.name == route)
    }

    pub fn is_empty(&self) -> bool {
        self.profile.loops.iter().all(|on| on.duration() == 0) && self.profile.stalls.is_empty()
    }
}

/// Each loop's number and thread, with its host, program and process where those tell loops apart.
fn loop_labels(loops: &[LoopProfile]) -> Vec<String> {
    if let [only] = loops {
        return vec![works::clip(only.label())];
    }
    let has_hosts = loops.iter().any(|on| on.info.host != loops[0].info.host);
    let has_programs = loops.iter().any(|on| on.info.program != loops[0].info.program);
    let has_processes = loops.iter().any(|on| on.info.pid != loops[0].info.pid);
    let label = |(index, on): (usize, &LoopProfile)| {
        let host = has_hosts.then(|| on.info.host.clone());
        let name = if has_programs { on.label() } else { on.info.thread.clone() };
        let process = has_processes.then(|| format!("(pid {})", on.info.pid));
        let words: Vec<_> = [host, Some(name), process].into_iter().flatten().collect();
        works::clip(format!("{index}: {}", text::printable(&words.join(" "))))
    };
    loops.iter().enumerate().map(label).collect()
}
