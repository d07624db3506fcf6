//! A live trace on one screen: a stall that is going on first, then loops, phases, sites and stalls.

use std::cmp::Reverse;

use lagtrace_analysis::{Live, Profile, Run, SiteTotals, Stall, Status};
use lagtrace_format::kind;

use super::histogram::{bar, by_decade};
use super::story::Stories;
use super::table::{Table, side_by_side};
use super::{BAD, BOLD, DIM, GOOD, PLACE, WARNING, indented, paint, paragraphs, ranking, routes};
use crate::findings::{self, Urgency};
use crate::text::{Naming, counted, duration, duration_or_dash, number, percent, printable};
use crate::{clock, warnings};

const MAX_ONGOING_STALLS: usize = 3;
const MIN_SITE_ROWS: usize = 3;
const ROOMY_SCREEN: usize = 40;
const BAR_COLUMNS: usize = 10;

/// What the user has chosen to see.
#[derive(Clone, Copy, Default)]
pub struct View {
    /// Sites go by their longest run, not by their total time.
    pub by_longest: bool,
    /// Not only the last seconds.
    pub whole_run: bool,
}

/// The line that says which key does what.
pub fn keys(view: View) -> String {
    let order = if view.by_longest { "total time" } else { "longest run" };
    let range = if view.whole_run { "last seconds" } else { "whole run" };
    paint(DIM, format!("q quit   s sort by {order}   w {range}"))
}

/// Tries to keep to `rows` lines. With `only_routes`, the routes and the sites are those routes' alone.
pub fn render(live: &Live, view: View, only_routes: &[String], rows: usize) -> Vec<String> {
    let whole = live.analyzer().profile();
    let is_recording = whole.loops.iter().any(|on| on.status == Status::Running);
    let recent = (is_recording && !view.whole_run).then(|| live.recent());
    let narrowed = (!only_routes.is_empty()).then(|| {
        let mut profile = recent.as_ref().unwrap_or(whole).clone();
        profile.retain_routes(only_routes);
        profile
    });
    let run = Run::new(narrowed.as_ref().or(recent.as_ref()).unwrap_or(whole));
    let stories = Stories { profile: whole };

    let range = match recent {
        Some(_) => format!("the last {}", duration(run.length)),
        None => "the whole run".to_owned(),
    };
    let state = match (is_recording, whole.loops.is_empty()) {
        (true, _) => format!("{} for {}; {range}", paint(GOOD, "recording"), duration(whole.end())),
        (false, true) => "no loop has been recorded yet".to_owned(),
        (false, false) => {
            format!("{} after {}; {range}", paint(WARNING, "ended"), duration(whole.end()))
        }
    };
    let name = live.analyzer().folder().path().file_name().unwrap_or_default().to_string_lossy();
    let now = clock::span(whole)
        .map(|(_, end)| paint(DIM, format!("  {}", clock::local(end).strftime("%H:%M:%S"))));
    let mut head =
        vec![format!("{}  {state}{}", paint(BOLD, printable(&name)), now.unwrap_or_default())];
    if whole.loops.is_empty() {
        return head;
    }
    if whole.has_lost_events() || !is_recording {
        head.extend(warnings(whole).iter().map(|warning| paint(WARNING, warning)));
    }
    head.extend(ongoing(live.analyzer().ongoing_stalls(), whole, stories));

    let delay =
        [vec![paint(DIM, "loop delay")], by_decade(&run.loop_delay, 4, BAR_COLUMNS)].concat();
    // On a small screen a server's routes take the place of its phases.
    let routes = routes::table(&crate::routes::ranked(run.profile), rows / 6, whole.threshold);
    let has_room = routes.is_empty() || rows >= ROOMY_SCREEN;
    let figures = if has_room { side_by_side(&phases(&run), &delay) } else { Vec::new() };
    let upper =
        paragraphs([head, loops(run.profile, rows / 8), routes, figures, worst(whole, rows / 12)]);
    // Each of the two lists also has a blank line and a heading.
    let room = rows.saturating_sub(upper.len() + 4);
    let stall_rows = (room / 3).min(room.saturating_sub(MIN_SITE_ROWS));
    let stalls = latest_stalls(live, stories, stall_rows.max(1));
    let sites = sites(&run, view, (room + 1).saturating_sub(stalls.len()).max(1));
    paragraphs([upper, sites, stalls])
}

fn ongoing(mut stalls: Vec<Stall>, whole: &Profile, stories: Stories) -> Vec<String> {
    stalls.sort_by_key(|stall| Reverse(stall.duration));
    let Some(longest) = stalls.first() else { return Vec::new() };
    let others = match stalls.len() - 1 {
        0 => String::new(),
        count => format!(", and {}", counted(count as u64, "other loop")),
    };
    let (index, label) = (longest.loop_index, whole.loops[longest.loop_index].label());
    let title = paint(BAD, format!("STALLED for {}", duration(longest.duration)));
    let rows = stories.stall_rows(stalls.iter().take(MAX_ONGOING_STALLS));
    let evidence = stories.evidence(index, longest.place(), Some(longest));
    [vec![format!("{title}: loop {index}, {label}{others}")], indented(rows), evidence].concat()
}

/// The first findings of the whole run.
fn worst(whole: &Profile, rows: usize) -> Vec<String> {
    let findings = findings::find(whole);
    let findings: Vec<_> =
        findings.iter().filter(|finding| finding.urgency != Urgency::StartUp).take(rows).collect();
    if findings.is_empty() { Vec::new() } else { ranking::findings(&findings, rows, whole) }
}

/// The busiest first.
fn loops(profile: &Profile, rows: usize) -> Vec<String> {
    let mut loops: Vec<_> =
        profile.loops.iter().enumerate().filter(|(_, on)| on.duration() > 0).collect();
    loops.sort_by_key(|(_, on)| Reverse(on.busy()));
    let header = ["loop", "busy", "", "delay p99", "max", "timers p99", "pid", ""];
    let mut table = Table::new(">><>>>><").with_header(header);
    let shown = if loops.len() > rows + 1 { rows.max(1) } else { loops.len() };
    for (index, on) in &loops[..shown] {
        let (busy, delay) = (on.utilisation().unwrap_or(0.0), on.loop_delay());
        table.row([
            index.to_string(),
            percent(busy),
            paint(PLACE, format!("{:BAR_COLUMNS$}", bar(busy, BAR_COLUMNS))),
            duration_or_dash(delay.quantile(0.99)),
            duration_or_dash(delay.max()),
            duration_or_dash(on.timer_lateness.quantile(0.99)),
            on.info.pid.to_string(),
            on.label(),
        ]);
    }
    table.lines_and_more(loops.len() - shown, "less busy loop")
}

fn phases(run: &Run) -> Vec<String> {
    let mut table = Table::new("<>>>>").with_header(["phase", "share", "visits", "p99", "max"]);
    for (phase, visits) in run.phases.iter().filter(|(_, visits)| visits.total() > 0) {
        table.row([
            phase.to_string(),
            percent(run.share(visits.total())),
            number(visits.count()),
            duration_or_dash(visits.quantile(0.99)),
            duration_or_dash(visits.max()),
        ]);
    }
    table.lines()
}

fn sites(run: &Run, view: View, rows: usize) -> Vec<String> {
    let weight = |site: &SiteTotals| {
        if view.by_longest { site.duration.max() } else { Some(site.duration.total()) }
    };
    let mut sites: Vec<_> = run.sites.iter().filter(|site| &*site.work.kind != kind::GC).collect();
    sites.sort_by_key(|site| Reverse(weight(site)));
    let mut table =
        Table::new(">>>><<").with_header(["total", "runs", "p99", "max", "phase", "site"]);
    for site in sites.into_iter().take(rows) {
        table.row([
            duration(site.duration.total()),
            number(site.duration.count()),
            duration_or_dash(site.duration.quantile(0.99)),
            duration_or_dash(site.duration.max()),
            site.phase.to_string(),
            paint(PLACE, site.home.routed_label(site.work)),
        ]);
    }
    table.lines()
}

fn latest_stalls(live: &Live, stories: Stories, rows: usize) -> Vec<String> {
    let whole = live.analyzer().profile();
    let (count, threshold) = (counted(whole.stall_count(), "stall"), duration(whole.threshold));
    let Some(longest) = whole.stalls.first() else {
        return vec![paint(DIM, format!("No stall over {threshold} has ended."))];
    };
    let title = format!(
        "{count} over {threshold}, the longest {}; the latest:",
        duration(longest.duration)
    );
    let stalls = || live.latest_stalls().iter().take(rows);
    let mut table = Table::new("><");
    for (stall, row) in stalls().zip(stories.stall_rows(stalls())) {
        let age = whole.end().saturating_sub(stall.start.saturating_add(stall.duration));
        let time = clock::time_of_day(whole, stall.loop_index, stall.start);
        table.row([time.unwrap_or_else(|| format!("{} s ago", number(age / 1_000_000_000))), row]);
    }
    [vec![paint(DIM, title)], table.lines()].concat()
}
