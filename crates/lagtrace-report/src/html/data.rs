//! What the report's scripts are given. `js/data.js` describes it from their side.

use lagtrace_analysis::{Delay, Profile, Stall, Weight};
use lagtrace_format::Phase;
use serde::Serialize;

use super::heat::HeatMaps;
use super::report::Report;
use super::timeline::Lane;
use super::works::{Works, clip};
use super::{Timeline, cards, flame, percentiles, sites};
use crate::text::Naming;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Data<'a> {
    threshold: u64,
    start: u64,
    end: u64,
    phases: [Phase; Phase::ALL.len()],
    labels: &'a [String],
    /// The loop to show first.
    main_loop: usize,
    lanes: Vec<Lane>,
    stalls: Vec<StallData>,
    delays: Vec<DelayData>,
    heat: HeatMaps,
    percentiles: Vec<percentiles::Plots>,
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
struct BlameData {
    #[serde(rename = "loop")]
    loop_index: usize,
    work: u32,
    phase: usize,
    time: u64,
    line: Option<String>,
}

pub fn collect<'a>(report: &'a Report, mut timeline: Timeline) -> Data<'a> {
    let profile = report.profile;
    let mut works = Works::default();
    let busiest = (0..profile.loops.len()).max_by_key(|&index| profile.loops[index].busy());
    Data {
        threshold: profile.threshold,
        start: timeline.start,
        end: profile.end(),
        phases: Phase::ALL,
        labels: &report.labels,
        main_loop: report.findings.first().map(|it| it.loop_index).or(busiest).unwrap_or(0),
        lanes: timeline.take_lanes(&mut works),
        stalls: profile.stalls.iter().map(|it| stall(it, profile, &mut works)).collect(),
        delays: profile.delays.iter().map(|it| delay(it, profile, &mut works)).collect(),
        heat: timeline.heat,
        percentiles: profile
            .loops
            .iter()
            .zip(&report.loop_delays)
            .map(percentiles::plots)
            .collect(),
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
    let blame = delay.blame.iter().map(|part| {
        let on = &profile.loops[part.loop_index];
        let line = part.line.as_ref().filter(|&line| *line != part.work.site);
        BlameData {
            loop_index: part.loop_index,
            work: works.id(&part.work, on),
            phase: part.phase as usize,
            time: part.time,
            line: line.and_then(|line| on.site_label(line)).map(clip),
        }
    });
    DelayData {
        loop_index: delay.loop_index,
        blame: blame.collect(),
        work: works.id(&delay.victim, &profile.loops[delay.loop_index]),
        ran: delay.ran,
        late: delay.late,
        scheduled: delay.scheduled,
        in_pool: delay.in_pool,
    }
}
