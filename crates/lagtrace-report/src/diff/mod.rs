//! Compares two profiles, by route, by phase and by site.
//!
//! Runs differ in length for two reasons: the same work took longer, or more work was done in more
//! time. So a site is expected to run as often as before, or as often per second as before, or
//! anything between, and each time for as long as before. Only time beyond that is a change.

pub mod flamegraph;
pub mod json;
mod matching;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lagtrace_analysis::{MILLISECOND, Profile, Route, Run, SiteTotals, is_start_up};
use lagtrace_format::Phase;
use serde::Serialize;

use crate::routes::p99;

/// A site has changed once its time is this far from the expected, as a share of the smaller,
const MIN_SHARE_OF_SITE: f64 = 0.2;
/// and of the later run's busy time,
const MIN_SHARE_OF_BUSY: f64 = 0.005;
/// and in nanoseconds.
const MIN_TIME: f64 = MILLISECOND as f64;

/// What became of a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// Only the later run has it.
    New,
    /// Only the earlier run has it.
    Gone,
    /// Its callbacks take longer.
    Slower,
    /// Its callbacks take less time.
    Faster,
    /// It runs more often than the runs' lengths explain.
    MoreOften,
    /// It runs less often than the runs' lengths explain.
    LessOften,
    /// Any difference is small.
    Same,
}

impl Change {
    /// The words that the terminal shows.
    pub fn name(self) -> &'static str {
        ["new", "gone", "slower", "faster", "more often", "less often", "same"][self as usize]
    }
}

/// One site in both runs.
pub struct SiteChange {
    /// Index into the earlier run's [`sites`](Run::sites).
    pub before: Option<usize>,
    /// Index into the later run's.
    pub after: Option<usize>,
    /// What became of it.
    pub change: Change,
    /// The nanoseconds that it took in the later run beyond those expected. Below 0 it saved time.
    pub extra: f64,
    /// It has changed, and by enough to matter to the run as a whole.
    pub matters: bool,
}

/// Two runs side by side.
pub struct Diff<'a> {
    /// The earlier run.
    pub before: Run<'a>,
    /// The later run.
    pub after: Run<'a>,
    /// Every site of either run. Those that matter come first, by the size of their `extra`.
    pub sites: Vec<SiteChange>,
    /// Every route of either run, as each run has it. The p99 of the first has moved most.
    pub routes: Vec<[Option<&'a Route>; 2]>,
}

impl<'a> Diff<'a> {
    /// Matches the sites of two profiles and compares them.
    pub fn new(before: &'a Profile, after: &'a Profile) -> Self {
        let routes = pair_routes(before, after);
        let mut diff =
            Self { before: Run::new(before), after: Run::new(after), sites: Vec::new(), routes };
        let pairs = matching::pair(&diff.before.sites, &diff.after.sites);
        diff.sites = pairs.into_iter().map(|(before, after)| diff.compare(before, after)).collect();
        diff.sites.sort_by_key(|site| Reverse((site.matters, site.extra.abs() as u64)));
        diff
    }

    /// The site's totals in the earlier and the later run.
    pub fn totals(&self, site: &SiteChange) -> [Option<&SiteTotals<'a>>; 2] {
        [
            site.before.map(|index| &self.before.sites[index]),
            site.after.map(|index| &self.after.sites[index]),
        ]
    }

    /// The phases that either run has, in the loop's order.
    pub fn phases(&self) -> impl Iterator<Item = Phase> {
        let has = |run: &Run, phase| run.phases.contains_key(&phase);
        Phase::ALL
            .into_iter()
            .filter(move |&phase| has(&self.before, phase) || has(&self.after, phase))
    }

    /// The amount nearest to `after` that the runs' lengths explain, given the amount `before`.
    fn expected(&self, before: f64, after: f64) -> f64 {
        let scaled = before * self.after.length.max(1) as f64 / self.before.length.max(1) as f64;
        after.clamp(before.min(scaled), before.max(scaled))
    }

    fn compare(&self, before: Option<usize>, after: Option<usize>) -> SiteChange {
        let mut site =
            SiteChange { before, after, change: Change::Same, extra: 0.0, matters: false };
        let [old, new] = self.totals(&site).map(|totals| totals.map(|totals| &*totals.duration));
        let [old_count, new_count] =
            [old, new].map(|runs| runs.map_or(0.0, |runs| runs.count() as f64));
        let [old_time, new_time] =
            [old, new].map(|runs| runs.map_or(0.0, |runs| runs.total() as f64));
        let [old_max, new_max] =
            [old, new].map(|runs| runs.and_then(|runs| runs.max()).unwrap_or(0));

        let old_mean = old_time / old_count.max(1.0);
        let expected = old_mean * self.expected(old_count, new_count);
        site.extra = new_time - expected;
        let by_speed = new_time - old_mean * new_count;
        let by_count = site.extra - by_speed;
        let is_large = site.extra.abs() >= MIN_TIME.max(MIN_SHARE_OF_BUSY * self.after.busy as f64);
        let is_moved = is_large && site.extra.abs() > MIN_SHARE_OF_SITE * expected.min(new_time);
        // One stall among a million quick callbacks hardly moves their total.
        let stalls_anew =
            |max: u64, other: u64| max > self.after.profile.threshold && max / 2 > other;

        site.change = match (is_moved, by_speed.abs() >= by_count.abs(), site.extra > 0.0) {
            _ if old.is_none() => Change::New,
            _ if new.is_none() => Change::Gone,
            (true, true, true) => Change::Slower,
            (true, true, false) => Change::Faster,
            (true, false, true) => Change::MoreOften,
            (true, false, false) => Change::LessOften,
            _ if stalls_anew(new_max, old_max) => Change::Slower,
            _ if stalls_anew(old_max, new_max) => Change::Faster,
            _ => Change::Same,
        };
        site.matters = is_moved || stalls_anew(new_max, old_max) || stalls_anew(old_max, new_max);
        // Start-up has a row of its own.
        let is_set_apart = |totals: &&SiteTotals| {
            totals.home.start_up > 0 && is_start_up(totals.phase, totals.work)
        };
        site.matters &= !self.totals(&site).iter().flatten().all(is_set_apart);
        site
    }
}

fn pair_routes<'a>(before: &'a Profile, after: &'a Profile) -> Vec<[Option<&'a Route>; 2]> {
    let mut by_name = BTreeMap::<_, [Option<&Route>; 2]>::new();
    for (side, profile) in [before, after].into_iter().enumerate() {
        for route in &profile.routes {
            let name = route.name.clone();
            by_name.entry(name).or_default()[side] = Some(route);
        }
    }
    let mut pairs: Vec<_> = by_name.into_values().collect();
    pairs.sort_by_cached_key(|pair| {
        let [old, new] =
            pair.each_ref().map(|route| route.as_ref().map_or(0, |route| p99(&route.latency)));
        Reverse(old.abs_diff(new))
    });
    pairs
}
