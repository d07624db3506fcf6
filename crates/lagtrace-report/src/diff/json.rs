//! The comparison as JSON, in the terms of the [JSON report](crate::export::json).

use std::io::{self, Write};

use lagtrace_analysis::{Dist, Route, Run, SiteTotals};
use lagtrace_format::Phase;
use serde::Serialize;

use super::{Change, Diff};
use crate::export::json::{JsonDist, JsonRoute, JsonWork};
use crate::text::milliseconds;
use crate::warnings;

const SCHEMA: u32 = 1;

/// Writes the comparison.
pub fn write(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    let runs = [&diff.before, &diff.after];
    let phases = diff.phases().map(|phase| {
        let [before, after] =
            runs.map(|run| run.phases.get(&phase).map(|visits| Time::new(run, visits)));
        PhaseRow { phase, before, after }
    });
    let sites = diff.sites.iter().map(|site| {
        let totals = diff.totals(site);
        let [before, after] =
            [0, 1].map(|side| totals[side].map(|totals| Site::new(runs[side], totals)));
        let extra_ms = site.extra.round() / 1e6;
        SiteRow { change: site.change, matters: site.matters, extra_ms, before, after }
    });
    let [before, after] = runs.map(Summary::new);
    let document = Document {
        schema: SCHEMA,
        before,
        after,
        routes: diff.routes.iter().map(RouteRow::new).collect(),
        phases: phases.collect(),
        sites: sites.collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    before: Summary,
    after: Summary,
    routes: Vec<RouteRow<'a>>,
    phases: Vec<PhaseRow>,
    sites: Vec<SiteRow<'a>>,
}

#[derive(Serialize)]
struct Summary {
    complete: bool,
    warnings: Vec<String>,
    duration_ms: f64,
    busy_ms: f64,
    start_up_ms: f64,
    utilisation: f64,
    loop_delay: JsonDist,
    timer_lateness: JsonDist,
    stall_count: u64,
    longest_stall_ms: Option<f64>,
}

impl Summary {
    fn new(run: &Run) -> Self {
        Self {
            complete: run.profile.is_complete(),
            warnings: warnings(run.profile),
            duration_ms: milliseconds(run.length),
            busy_ms: milliseconds(run.busy),
            start_up_ms: milliseconds(run.start_up()),
            utilisation: run.share(run.busy),
            loop_delay: (&run.loop_delay).into(),
            timer_lateness: (&run.timer_lateness).into(),
            stall_count: run.stall_count(),
            longest_stall_ms: run.longest_stall().map(milliseconds),
        }
    }
}

#[derive(Serialize)]
struct Time {
    ms_per_second: f64,
    duration: JsonDist,
}

impl Time {
    fn new(run: &Run, duration: &Dist) -> Self {
        Self { ms_per_second: run.per_second(duration.total()), duration: duration.into() }
    }
}

#[derive(Serialize)]
struct RouteRow<'a> {
    route: Option<&'a str>,
    before: Option<JsonRoute<'a>>,
    after: Option<JsonRoute<'a>>,
}

impl<'a> RouteRow<'a> {
    fn new(pair: &[Option<&'a Route>; 2]) -> Self {
        let [before, after] = pair.map(|route| route.map(JsonRoute::from));
        Self { route: pair.iter().flatten().next().map(|route| &*route.name), before, after }
    }
}

#[derive(Serialize)]
struct PhaseRow {
    phase: Phase,
    before: Option<Time>,
    after: Option<Time>,
}

#[derive(Serialize)]
struct SiteRow<'a> {
    change: Change,
    matters: bool,
    extra_ms: f64,
    before: Option<Site<'a>>,
    after: Option<Site<'a>>,
}

#[derive(Serialize)]
struct Site<'a> {
    #[serde(flatten)]
    work: JsonWork<'a>,
    phase: Phase,
    #[serde(flatten)]
    time: Time,
}

impl<'a> Site<'a> {
    fn new(run: &Run, totals: &SiteTotals<'a>) -> Self {
        Self {
            work: totals.work.into(),
            phase: totals.phase,
            time: Time::new(run, &totals.duration),
        }
    }
}
