//! A profile on one screen: the worst finding first, then the others, then the loop's figures.

use lagtrace_analysis::{Dist, LoopProfile, MILLISECOND, Profile, Route};

use super::histogram::by_decade;
use super::story::{Stories, wrapped};
use super::table::{Table, side_by_side};
use super::{BAD, BOLD, DIM, GOOD, WARNING, WIDTH, indented, paint, paragraphs, ranking, routes};
use crate::findings::{self, Finding, Survey, Urgency};
use crate::routes::Slowness;
use crate::text::{self, Naming, counted, duration, duration_or_dash, percent};
use crate::{clock, warnings};

const MAX_FINDINGS: usize = 5;
const MAX_ROUTES: usize = 8;
const MAX_HOT_SPOTS: usize = 4;
/// Less busy time than this has too few samples to be shared out.
const MIN_BUSY: u64 = 200 * MILLISECOND;

/// The summary, with a line break at its end.
pub fn render(profile: &Profile) -> String {
    let mut sections = sections(profile);
    if let Some(missing) = crate::unrecorded::missing_program(profile) {
        // What is left gives no all-clear, and a launcher's figures are of no interest.
        if profile.stalls.is_empty() || !profile.coverage.only_launchers.is_empty() {
            sections.clear();
        }
        sections.insert(
            0,
            wrapped(&missing, WIDTH).into_iter().map(|line| paint(WARNING, line)).collect(),
        );
    }
    let warnings = warnings(profile).into_iter().flat_map(|warning| wrapped(&warning, WIDTH));
    sections.push(warnings.map(|line| paint(WARNING, line)).collect());
    paragraphs(sections).join("\n") + "\n"
}

fn sections(profile: &Profile) -> Vec<Vec<String>> {
    let survey = Survey::of(profile);
    let loops = profile.loops.iter().enumerate().filter(|(index, _)| survey.matters[*index]);
    let Some((busiest, _)) = loops.max_by_key(|(_, on)| on.busy_after_start_up()) else {
        return vec![vec!["The trace has no loop in it.".to_owned()]];
    };
    if profile.loops.iter().all(|on| on.duration() == 0) && profile.stalls.is_empty() {
        return vec![vec!["The trace has no recorded time in this range.".to_owned()]];
    }
    let first = survey.findings.first();
    let shown = first.map_or(busiest, |finding| finding.loop_index);
    let mut hot_spots = hot_spots(&survey, profile);
    let stories = Stories { profile };
    let threshold = profile.threshold;
    let hangs = first.is_some_and(|finding| finding.urgency == Urgency::Hang);
    let mut told = Vec::from_iter(first);
    let lead = match (survey.leading_route(profile), first) {
        (Some(route), _) => {
            let (mut story, advised) = routes::story(route, &survey, profile);
            // Where no callback stands out, the shares of the busy time say more than one request.
            match first.and_then(|finding| saturation_story(finding, &survey, stories)) {
                Some(shares) => {
                    story.splice(1.., shares);
                    hot_spots.clear();
                }
                None => told = advised,
            }
            story
        }
        (_, None) => {
            let slow = routes::slowest(&survey.routes, threshold);
            let slow =
                slow.and_then(|route| routes::innocence(route, threshold)).unwrap_or_default();
            [slow, all_is_well(&survey, stories), std::mem::take(&mut hot_spots)].concat()
        }
        (_, Some(finding)) => {
            let is_its = |route: &&Route| {
                finding.routes.first().is_some_and(|(name, _)| *name == route.name)
            };
            let own = survey.routes.iter().copied().find(is_its).filter(|_| !hangs);
            let own = own.filter(|route| Slowness::of(route, threshold) == Some(Slowness::OwnWork));
            let own = own.and_then(|route| routes::innocence(route, threshold)).unwrap_or_default();
            let story = saturation_story(finding, &survey, stories).inspect(|_| hot_spots.clear());
            let story = story.unwrap_or_else(|| stories.finding_story(finding));
            [own, story, its_collections(finding, &survey, profile)].concat()
        }
    };
    vec![
        lead,
        routes::table(&survey.routes, MAX_ROUTES, threshold),
        other_findings(&survey, &told, profile),
        hot_spots,
        start_up(&survey, shown, stories),
        phase_table(profile, shown),
        histograms(&profile.loops[shown]),
    ]
}

fn all_is_well(survey: &Survey, stories: Stories) -> Vec<String> {
    let profile = stories.profile;
    let threshold = duration(profile.threshold);
    let has_started = |delay: &&lagtrace_analysis::Delay| {
        survey.matters[delay.loop_index]
            && delay.ready() >= profile.loops[delay.loop_index].start_up_end
    };
    let mut lines =
        vec![paint(GOOD, format!("No stalls: nothing held up a loop for more than {threshold}."))];
    if let Some(delay) = stories.clearest(profile.delays.iter().filter(has_started)) {
        lines.push(format!(
            "The worst delay was {}, of the {}.",
            duration(delay.late),
            stories.victim(delay)
        ));
    }
    lines
}

/// For a finding that is one of the functions which keep a loop from ever being idle.
fn saturation_story(finding: &Finding, survey: &Survey, stories: Stories) -> Option<Vec<String>> {
    let profile = stories.profile;
    let time = findings::saturation(&profile.loops[finding.loop_index])?;
    let is_of_the_load = finding.cause.is_none() && finding.rule != "late-work";
    let headline = format!(
        "the loop was {} for {}; its busy time went to",
        paint(BAD, "saturated"),
        duration(time)
    );
    let rows = indented(ranking::hot_spots(survey, MAX_HOT_SPOTS, profile));
    is_of_the_load.then(|| [vec![headline], rows, stories.advice(finding)].concat())
}

/// For a line that is slow itself, and has also filled the heap.
fn its_collections(finding: &Finding, survey: &Survey, profile: &Profile) -> Vec<String> {
    let is_its = |other: &&Finding| {
        let allocator = other.worst_stall(profile).and_then(|(_, stall)| stall.allocations.first());
        allocator.is_some_and(|(site, _)| {
            (&site.file, site.line) == (&finding.place.file, finding.place.line)
        })
    };
    let Some(collections) = survey.findings.iter().skip(1).find(is_its) else { return Vec::new() };
    let (stalls, total) = (counted(collections.count, "stall"), duration(collections.total));
    let words =
        format!("Garbage collection made {stalls} more, of {total} in all. {}", collections.remedy);
    indented(wrapped(&words, WIDTH - 2))
}

fn other_findings(survey: &Survey, told: &[&Finding], profile: &Profile) -> Vec<String> {
    let is_harm = |finding: &&Finding| finding.urgency <= Urgency::Harm;
    let findings: Vec<_> = survey.findings.iter().filter(is_harm).collect();
    let is_told = |finding: &&Finding| told.iter().any(|other| std::ptr::eq(*other, *finding));
    if findings.len() < 2 && findings.iter().all(is_told) {
        return Vec::new();
    }
    let stalls = findings.iter().map(|finding| finding.count).fold(0, u64::saturating_add);
    let title = match stalls {
        0 => "By the waiting that they caused:".to_owned(),
        _ => format!(
            "{} over {}. By the waiting that they caused:",
            counted(stalls, "stall"),
            duration(profile.threshold)
        ),
    };
    [vec![paint(BOLD, title)], indented(ranking::findings(&findings, MAX_FINDINGS, profile))]
        .concat()
}

fn hot_spots(survey: &Survey, profile: &Profile) -> Vec<String> {
    let is_a_finding = |spot: &Finding| {
        let is_same = |finding: &Finding| {
            (&finding.place.file, finding.place.line) == (&spot.place.file, spot.place.line)
        };
        survey.findings.iter().any(|finding| finding.urgency <= Urgency::Harm && is_same(finding))
    };
    if survey.busy < MIN_BUSY || survey.hot_spots.iter().all(is_a_finding) {
        return Vec::new();
    }
    let rows = indented(ranking::hot_spots(survey, MAX_HOT_SPOTS, profile));
    [vec![paint(BOLD, "The busy time went to:")], rows].concat()
}

fn start_up(survey: &Survey, shown: usize, stories: Stories) -> Vec<String> {
    let time = stories.profile.loops[shown].start_up;
    let unled = survey.findings.iter().skip(1).find(|finding| finding.urgency == Urgency::StartUp);
    let stall =
        unled.and_then(|finding| finding.worst_stall(stories.profile)).map(|(_, stall)| stall);
    let title = match stall {
        _ if time > stories.profile.threshold => {
            format!("Start-up took {}, which is left out of the loop's delay.", duration(time))
        }
        Some(_) => "During start-up:".to_owned(),
        None => return Vec::new(),
    };
    [vec![paint(DIM, title)], indented(stories.stall_rows(stall))].concat()
}

fn phase_table(profile: &Profile, index: usize) -> Vec<String> {
    let on = &profile.loops[index];
    if on.duration() == 0 {
        return vec![format!(
            "{}: the trace has no figures for this range.",
            paint(BOLD, on.label())
        )];
    }
    let busy =
        on.utilisation().map_or_else(String::new, |share| format!(", {} busy", percent(share)));
    let among = match profile.loops.len() {
        1 => String::new(),
        count => paint(DIM, format!(" (loop {index} of {count}; see --loop)")),
    };
    let (name, time) = (paint(BOLD, on.label()), duration(on.duration()));
    let title = format!("{name}: {time}{busy}, {}{among}", counted(on.turns.count(), "turn"));
    let mut table =
        Table::new("<>>>>>").with_header(["phase", "visits", "total", "p50", "p99", "max"]);
    for (phase, visits) in on.phases.iter().filter(|(_, visits)| visits.count() > 0) {
        let [p50, p99, max] =
            [0.5, 0.99, 1.0].map(|share| duration_or_dash(visits.quantile(share)));
        let (count, total) = (text::number(visits.count()), duration(visits.total()));
        table.row([phase.to_string(), count, total, p50, p99, max]);
    }
    let times = [on.start, on.end].map(|moment| on.wall_time(moment));
    let when = times[0]
        .zip(times[1])
        .map(|(start, end)| paint(DIM, format!("recorded {}", clock::stretch(start, end))));
    [vec![title], Vec::from_iter(when), indented(table.lines())].concat()
}

fn histograms(on: &LoopProfile) -> Vec<String> {
    let draw = |title: &str, dist: &Dist| {
        let Some(p99) = dist.quantile(0.99).filter(|_| on.duration() > 0) else {
            return Vec::new();
        };
        let title = format!("{}: p99 {}", paint(BOLD, title), duration(p99));
        [vec![title], indented(by_decade(dist, 4, 16))].concat()
    };
    side_by_side(&draw("loop delay", &on.loop_delay()), &draw("timer lateness", &on.timer_lateness))
}
