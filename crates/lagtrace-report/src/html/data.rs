//! What the report's scripts are given. `js/data.js` describes it from their side.

use lagtrace_analysis::{Blame, Delay, Profile, Route, SlowRequest, Stall, Weight};
use lagtrace_format::Phase;
use serde::Serialize;

use super::heat::Heat;
use super::lanes::{Lane, lane};
use super::report::Report;
use super::works::{Works, clip};
use super::{cards, flame, percentiles, sites};
use crate::clock;
use crate::findings::is_housekeeping;
use crate::text::{Naming, duration, outcome_name, printable};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Data<'a> {
    threshold: u64,
    start: u64,
    end: u64,
    phases: [Phase; Phase::ALL.len()],
    labels: &'a [String],
    worst_loop: usize,
    clock: Vec<(u64, f64)>,
    first_key: Option<String>,
    lanes: Vec<Lane<'a>>,
    stalls: Vec<StallData>,
    delays: Vec<DelayData>,
    requests: Vec<RequestData>,
    heat: Heat<'a>,
    percentiles: &'a [percentiles::Plots],
    sites: sites::Table,
    flames: [Vec<flame::Node>; 2],
    works: Works,
}

#[derive(Serialize)]
struct StallData {
    #[serde(rename = "loop")]
    loop_index: usize,
    start: u64,
    duration: u64,
    cause: &'static str,
    work: u32,
    place: Option<String>,
    facts: Vec<String>,
    stack: Vec<(String, bool)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DelayData {
    #[serde(rename = "loop")]
    loop_index: usize,
    work: u32,
    ran: u64,
    late: u64,
    scheduled: Option<u64>,
    in_pool: bool,
    blame: Vec<BlameData>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RequestData {
    #[serde(rename = "loop")]
    loop_index: usize,
    route: String,
    start: u64,
    latency: u64,
    loop_wait: u64,
    facts: Vec<String>,
    blame: Vec<BlameData>,
}

#[derive(Serialize)]
struct BlameData {
    #[serde(rename = "loop")]
    loop_index: usize,
    work: u32,
    phase: usize,
    time: u64,
    line: Option<String>,
}

pub fn collect<'a>(report: &'a Report) -> Data<'a> {
    let profile = report.profile;
    let mut works = Works::default();
    Data {
        threshold: profile.threshold,
        start: profile.from,
        end: profile.end(),
        phases: Phase::ALL,
        labels: &report.labels,
        worst_loop: report.worst_loop.unwrap_or(0),
        clock: clock_readings(report),
        first_key: first_key(report),
        lanes: profile.loops.iter().map(|on| lane(on, &mut works)).collect(),
        stalls: profile.stalls.iter().map(|each| stall(each, profile, &mut works)).collect(),
        delays: profile.delays.iter().map(|each| delay(each, profile, &mut works)).collect(),
        requests: report.requests.iter().map(|&slow| request(slow, profile, &mut works)).collect(),
        heat: (&profile.heat).into(),
        percentiles: &report.plots,
        sites: sites::table(profile, &mut works),
        flames: [Weight::Time, Weight::Delay].map(|weight| flame::graph(profile, weight)),
        works,
    }
}

fn stall(stall: &Stall, profile: &Profile, works: &mut Works) -> StallData {
    let on = &profile.loops[stall.loop_index];
    StallData {
        loop_index: stall.loop_index,
        start: stall.start,
        duration: stall.duration,
        cause: stall.cause.name(),
        work: works.id(&stall.culprit, on),
        place: on.site_label(stall.place()).map(clip),
        facts: cards::facts(stall, on),
        stack: cards::stack(stall, on),
    }
}

fn delay(delay: &Delay, profile: &Profile, works: &mut Works) -> DelayData {
    DelayData {
        loop_index: delay.loop_index,
        blame: delay.blame.iter().map(|part| blame(part, profile, works)).collect(),
        work: works.id(&delay.victim, &profile.loops[delay.loop_index]),
        ran: delay.ran,
        late: delay.late,
        scheduled: delay.scheduled,
        in_pool: delay.in_pool,
    }
}

fn request(
    (route, request): (&Route, &SlowRequest),
    profile: &Profile,
    works: &mut Works,
) -> RequestData {
    let mut facts = vec![
        request.status.map_or_else(
            || outcome_name(request.outcome).to_owned(),
            |status| format!("status {status}"),
        ),
        format!("ran for {}", duration(request.running)),
        format!("waited {} for its backend, a timer or its client", duration(request.waiting())),
    ];
    facts.extend(request.trace_id.as_ref().map(|id| format!("trace id {}", printable(id))));
    RequestData {
        loop_index: request.loop_index,
        route: clip(printable(&route.name).into_owned()),
        start: request.start,
        latency: request.latency,
        loop_wait: request.loop_wait,
        facts,
        blame: request.blame.iter().map(|part| blame(part, profile, works)).collect(),
    }
}

fn blame(part: &Blame, profile: &Profile, works: &mut Works) -> BlameData {
    let on = &profile.loops[part.loop_index];
    let line = part.line.as_deref().and_then(|line| on.site_label(line));
    BlameData {
        loop_index: part.loop_index,
        work: works.id(&part.work, on),
        phase: part.phase as usize,
        time: part.time,
        line: line.filter(|line| Some(line) != on.site_label(&part.work.site).as_ref()).map(clip),
    }
}

/// What the summary leads with: a request, or the first finding's worst victim or stall.
fn first_key(report: &Report) -> Option<String> {
    let profile = report.profile;
    if let Some(route) = &report.leading_route {
        let index = report.slowest_of(route)?;
        return Some(format!("request.{index}"));
    }
    let finding = report.findings.first()?;
    let victim = finding.victims.iter().find(|&&index| !is_housekeeping(&profile.delays[index]));
    let stall = finding.worst_stall(profile).map(|(index, _)| format!("stall.{index}"));
    victim.map(|index| format!("delay.{index}")).or(stall)
}

/// Moments, each with the local time in milliseconds, of the trace that has the worst loop.
fn clock_readings(report: &Report) -> Vec<(u64, f64)> {
    let Some(worst) = report.worst_loop.map(|index| &report.profile.loops[index]) else {
        return Vec::new();
    };
    let mut readings = Vec::new();
    for on in report.profile.loops.iter().filter(|on| on.info.host == worst.info.host) {
        for moment in [on.start].into_iter().chain(on.clock_steps.iter().map(|&(moment, _)| moment))
        {
            let Some(time) = on.wall_time(moment) else { continue };
            let offset = f64::from(clock::local(time).offset().seconds());
            readings.push((moment, time as f64 / 1e6 + offset * 1e3));
        }
    }
    readings.sort_by_key(|&(moment, _)| moment);
    readings
}
