//! The JSON report. Scripts depend on it: fields may be added, but keep their names and meanings.

use std::io::{self, Write};
use std::sync::Arc;

use lagtrace_analysis::{
    Blame, Callback, Cause, Delay, Dist, Job, LoopProfile, Profile, Route, SlowRequest, Stall,
    Status,
};
use lagtrace_format::{Phase, Runtime, Site, Work};
use serde::{Serialize, Serializer};

use crate::findings::{self, Finding, Urgency};
use crate::text::{milliseconds, outcome_name};
use crate::{clock, unrecorded, warnings};

const SCHEMA: u32 = 1;

/// Writes the report.
pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let (findings, routes) = (findings::find(profile), &profile.routes);
    let report = Report {
        schema: SCHEMA,
        complete: profile.is_complete(),
        dropped_events: profile.dropped_events(),
        started_at: clock::started_at(profile),
        threshold_ms: milliseconds(profile.threshold),
        detail_from_ms: milliseconds(profile.detail_from),
        warnings: unrecorded::missing_program(profile)
            .into_iter()
            .chain(warnings(profile))
            .collect(),
        program_recorded: !profile.loops.is_empty() && !profile.coverage.lacks_program(),
        unrecorded: unrecorded::json(profile),
        stall_count: profile.stall_count(),
        findings: Each(&findings, JsonFinding::from),
        loops: Each(&profile.loops, JsonLoop::from),
        stalls: profile.stalls.iter().map(|stall| JsonStall::new(stall, profile)).collect(),
        delays: profile.delays.iter().map(|delay| JsonDelay::new(delay, profile)).collect(),
        routes: Each(routes, JsonRoute::from),
        requests: profile
            .requests()
            .into_iter()
            .map(|request| JsonRequest::new(request, profile))
            .collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
}

/// One entry of the report's `stalls`, on one line.
pub fn stall_line(stall: &Stall, profile: &Profile) -> String {
    serde_json::to_string(&JsonStall::new(stall, profile)).expect("a stall is plain data")
}

/// A list that is converted one item at a time, as it is written.
struct Each<'a, Item, Json>(&'a [Item], fn(&'a Item) -> Json);

impl<Item, Json: Serialize> Serialize for Each<'_, Item, Json> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(self.1))
    }
}

#[derive(Serialize)]
struct Report<'a> {
    schema: u32,
    complete: bool,
    dropped_events: u64,
    started_at: Option<String>,
    threshold_ms: f64,
    detail_from_ms: f64,
    warnings: Vec<String>,
    program_recorded: bool,
    unrecorded: Vec<unrecorded::JsonUnrecorded<'a>>,
    stall_count: u64,
    findings: Each<'a, Finding, JsonFinding<'a>>,
    loops: Each<'a, LoopProfile, JsonLoop<'a>>,
    stalls: Vec<JsonStall<'a>>,
    delays: Vec<JsonDelay<'a>>,
    routes: Each<'a, Route, JsonRoute<'a>>,
    requests: Vec<JsonRequest<'a>>,
}

#[derive(Serialize)]
struct JsonFinding<'a> {
    rule: &'static str,
    sentence: &'a str,
    remedy: &'a str,
    r#loop: usize,
    culprit: JsonWork<'a>,
    place: JsonSite<'a>,
    routes: Vec<&'a str>,
    start_up: bool,
    stall_count: u64,
    total_ms: f64,
    waiting_ms: f64,
    stalls: &'a [usize],
    delays: &'a [usize],
}

impl<'a> From<&'a Finding> for JsonFinding<'a> {
    fn from(finding: &'a Finding) -> Self {
        Self {
            rule: finding.rule,
            sentence: &finding.sentence,
            remedy: &finding.remedy,
            r#loop: finding.loop_index,
            culprit: (&finding.culprit).into(),
            place: (&finding.place).into(),
            routes: finding.routes.iter().map(|(route, _)| &**route).collect(),
            start_up: finding.urgency == Urgency::StartUp,
            stall_count: finding.count,
            total_ms: milliseconds(finding.total),
            waiting_ms: milliseconds(finding.harm()),
            stalls: &finding.stalls,
            delays: &finding.victims,
        }
    }
}

/// A site as the report has it.
#[derive(Serialize)]
pub struct JsonSite<'a> {
    function: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
}

impl<'a> From<&'a Site> for JsonSite<'a> {
    fn from(site: &'a Site) -> Self {
        Self { function: site.function.as_deref(), file: site.file.as_deref(), line: site.line }
    }
}

/// Work as the report has it.
#[derive(Serialize)]
pub struct JsonWork<'a> {
    kind: &'a str,
    #[serde(flatten)]
    site: JsonSite<'a>,
    route: Option<&'a str>,
}

impl<'a> From<&'a Work> for JsonWork<'a> {
    fn from(work: &'a Work) -> Self {
        Self { kind: &work.kind, site: (&work.site).into(), route: work.route.as_deref() }
    }
}

/// A distribution as the report has it.
#[derive(Serialize)]
pub struct JsonDist {
    count: u64,
    total_ms: f64,
    p50_ms: Option<f64>,
    p90_ms: Option<f64>,
    p99_ms: Option<f64>,
    p999_ms: Option<f64>,
    max_ms: Option<f64>,
}

impl From<&Dist> for JsonDist {
    fn from(dist: &Dist) -> Self {
        let [p50_ms, p90_ms, p99_ms, p999_ms, max_ms] =
            dist.quantiles([0.5, 0.9, 0.99, 0.999, 1.0]).map(|time| time.map(milliseconds));
        Self {
            count: dist.count(),
            total_ms: milliseconds(dist.total()),
            p50_ms,
            p90_ms,
            p99_ms,
            p999_ms,
            max_ms,
        }
    }
}

#[derive(Serialize)]
struct JsonLoop<'a> {
    runtime: Runtime,
    pid: u32,
    thread: &'a str,
    program: &'a str,
    host: &'a str,
    status: Status,
    start_ms: f64,
    duration_ms: f64,
    busy_ms: f64,
    idle_ms: f64,
    start_up_ms: f64,
    saturated_ms: f64,
    iterations: u64,
    phases: std::collections::BTreeMap<Phase, JsonDist>,
    loop_delay: JsonDist,
    timer_lateness: JsonDist,
    callbacks: Each<'a, Callback, JsonCallback<'a>>,
    jobs: Each<'a, Job, JsonJob<'a>>,
}

#[derive(Serialize)]
struct JsonCallback<'a> {
    #[serde(flatten)]
    work: JsonWork<'a>,
    phase: Phase,
    duration: JsonDist,
}

#[derive(Serialize)]
struct JsonJob<'a> {
    #[serde(flatten)]
    work: JsonWork<'a>,
    queue: JsonDist,
    duration: JsonDist,
}

impl<'a> From<&'a LoopProfile> for JsonLoop<'a> {
    fn from(on: &'a LoopProfile) -> Self {
        Self {
            runtime: on.info.runtime,
            pid: on.info.pid,
            thread: &on.info.thread,
            program: &on.info.program,
            host: &on.info.host,
            status: on.status,
            start_ms: milliseconds(on.start),
            duration_ms: milliseconds(on.duration()),
            busy_ms: milliseconds(on.busy()),
            idle_ms: milliseconds(on.idle),
            start_up_ms: milliseconds(on.start_up),
            saturated_ms: milliseconds(on.saturated),
            iterations: on.turns.count(),
            phases: on.phases.iter().map(|(&phase, visits)| (phase, visits.into())).collect(),
            loop_delay: (&on.loop_delay()).into(),
            timer_lateness: (&on.timer_lateness).into(),
            callbacks: Each(&on.callbacks, |row| JsonCallback {
                work: (&*row.work).into(),
                phase: row.phase,
                duration: (&row.duration).into(),
            }),
            jobs: Each(&on.jobs, |row| JsonJob {
                work: (&*row.work).into(),
                queue: (&row.queue).into(),
                duration: (&row.duration).into(),
            }),
        }
    }
}

#[derive(Serialize)]
struct JsonStall<'a> {
    r#loop: usize,
    start_ms: f64,
    at: Option<String>,
    duration_ms: f64,
    phase: Phase,
    cause: Cause,
    culprit: JsonWork<'a>,
    place: JsonSite<'a>,
    stack: Each<'a, Arc<Site>, JsonSite<'a>>,
    spans: Each<'a, Site, JsonSite<'a>>,
    callbacks: Option<u64>,
    cpu_ms: Option<f64>,
    gc_ms: f64,
    off_cpu_ms: Option<f64>,
    runnable_ms: Option<f64>,
    cpu_limit: Option<f64>,
    unfinished: bool,
    start_up: bool,
}

impl<'a> JsonStall<'a> {
    fn new(stall: &'a Stall, profile: &Profile) -> Self {
        Self {
            r#loop: stall.loop_index,
            start_ms: milliseconds(stall.start),
            at: clock::rfc3339(&profile.loops[stall.loop_index], stall.start),
            duration_ms: milliseconds(stall.duration),
            phase: stall.phase,
            cause: stall.cause,
            culprit: (&stall.culprit).into(),
            place: stall.place().into(),
            stack: Each(&stall.stack, |site| JsonSite::from(&**site)),
            spans: Each(&stall.spans, JsonSite::from),
            callbacks: stall.counted_callbacks(),
            cpu_ms: stall.cpu.map(milliseconds),
            gc_ms: milliseconds(stall.gc),
            off_cpu_ms: stall.off_cpu().map(milliseconds),
            runnable_ms: stall.cpu.map(|_| milliseconds(stall.runnable)),
            cpu_limit: stall.cpu_limit.map(|thousandths| f64::from(thousandths) / 1e3),
            unfinished: stall.unfinished,
            start_up: stall.is_start_up(),
        }
    }
}

#[derive(Serialize)]
struct JsonDelay<'a> {
    r#loop: usize,
    victim: JsonWork<'a>,
    ran_ms: f64,
    at: Option<String>,
    scheduled_ms: Option<f64>,
    waited_ms: f64,
    late_ms: f64,
    in_pool: bool,
    blame: Each<'a, Blame, JsonBlame<'a>>,
}

#[derive(Serialize)]
struct JsonBlame<'a> {
    #[serde(flatten)]
    work: JsonWork<'a>,
    phase: Phase,
    ms: f64,
    r#loop: usize,
    place: JsonSite<'a>,
}

impl<'a> JsonDelay<'a> {
    fn new(delay: &'a Delay, profile: &Profile) -> Self {
        Self {
            r#loop: delay.loop_index,
            victim: (&delay.victim).into(),
            ran_ms: milliseconds(delay.ran),
            at: clock::rfc3339(&profile.loops[delay.loop_index], delay.ran),
            scheduled_ms: delay.scheduled.map(milliseconds),
            waited_ms: milliseconds(delay.waited()),
            late_ms: milliseconds(delay.late),
            in_pool: delay.in_pool,
            blame: Each(&delay.blame, |part| JsonBlame {
                work: (&*part.work).into(),
                phase: part.phase,
                ms: milliseconds(part.time),
                r#loop: part.loop_index,
                place: part.place().into(),
            }),
        }
    }
}

/// A route as the report has it.
#[derive(Serialize)]
pub struct JsonRoute<'a> {
    route: &'a str,
    count: u64,
    aborted: u64,
    opened: u64,
    jobs: u64,
    latency: JsonDist,
    running: JsonDist,
    loop_wait: JsonDist,
    waiting: JsonDist,
    delayed_by: Each<'a, Blame, JsonDelayer<'a>>,
    caused_ms: f64,
}

impl<'a> From<&'a Route> for JsonRoute<'a> {
    fn from(route: &'a Route) -> Self {
        Self {
            route: &route.name,
            count: route.count(),
            aborted: route.aborted,
            opened: route.opened,
            jobs: route.jobs,
            latency: (&route.latency).into(),
            running: (&route.running).into(),
            loop_wait: (&route.loop_wait).into(),
            waiting: (&route.waiting).into(),
            delayed_by: Each(&route.delayed_by, JsonDelayer::from),
            caused_ms: milliseconds(route.caused),
        }
    }
}

#[derive(Serialize)]
struct JsonDelayer<'a> {
    #[serde(flatten)]
    work: JsonWork<'a>,
    phase: Phase,
    ms: f64,
    place: JsonSite<'a>,
}

impl<'a> From<&'a Blame> for JsonDelayer<'a> {
    fn from(part: &'a Blame) -> Self {
        Self {
            work: (&*part.work).into(),
            phase: part.phase,
            ms: milliseconds(part.time),
            place: part.place().into(),
        }
    }
}

#[derive(Serialize)]
struct JsonRequest<'a> {
    r#loop: usize,
    route: &'a str,
    status: Option<u16>,
    outcome: &'static str,
    start_ms: f64,
    at: Option<String>,
    trace_id: Option<&'a str>,
    latency_ms: f64,
    running_ms: f64,
    loop_wait_ms: f64,
    waiting_ms: f64,
    blame: Each<'a, Blame, JsonDelayer<'a>>,
}

impl<'a> JsonRequest<'a> {
    fn new((route, request): (&'a Route, &'a SlowRequest), profile: &Profile) -> Self {
        Self {
            r#loop: request.loop_index,
            route: &route.name,
            status: request.status,
            outcome: outcome_name(request.outcome),
            start_ms: milliseconds(request.start),
            at: clock::rfc3339(&profile.loops[request.loop_index], request.start),
            trace_id: request.trace_id.as_deref(),
            latency_ms: milliseconds(request.latency),
            running_ms: milliseconds(request.running),
            loop_wait_ms: milliseconds(request.loop_wait),
            waiting_ms: milliseconds(request.waiting()),
            blame: Each(&request.blame, JsonDelayer::from),
        }
    }
}
