//! A server's routes: the story of the one that suffered most, and a table of all.

use lagtrace_analysis::{Blame, Profile, Route};
use lagtrace_format::kind;

use super::story::{Stories, wrapped};
use super::table::Table;
use super::{BAD, BOLD, DIM, WIDTH, indented, paint};
use crate::clock;
use crate::findings::{Finding, Survey};
use crate::routes::{self, ADVISED_SHARE, Slowness, p99};
use crate::text::{counted, duration, duration_or_dash, number, percent, printable};

const MAX_DELAYERS: usize = 3;
/// What has less than one part in this many of a route's wait is not named.
const SMALLEST_SHARE: u64 = 20;
/// A request that waited for less than one part in this many of its time says little of the wait.
const TELLING_WAIT: u64 = 4;

/// What a route waited for, in its slowest request and in all, and what to do about that. Also gives
/// the findings that it has told of.
pub fn story<'a>(
    route: &Route,
    survey: &'a Survey<'a>,
    profile: &Profile,
) -> (Vec<String>, Vec<&'a Finding>) {
    let stories = Stories { profile };
    let name = paint(BOLD, printable(&route.name));
    let mut delayers = routes::delayers(route);
    delayers.retain(|part| part.time >= route.loop_wait.total() / SMALLEST_SHARE);
    delayers.truncate(MAX_DELAYERS);

    let slowest = route.slowest.first();
    let mut lines = Vec::new();
    let mut is_told = false;
    match slowest.filter(|request| request.loop_wait >= request.latency / TELLING_WAIT) {
        Some(request) => {
            let loop_index = request.loop_index;
            let (took, waited) =
                (duration(request.latency), paint(BAD, duration(request.loop_wait)));
            lines.push(format!(
                "{name}  took {took} at worst; {waited} of that it waited for the loop"
            ));
            let blame = &request.blame;
            lines.extend(indented(stories.blame_rows(
                blame,
                (request.start, request.end()),
                false,
            )));
            let is_shown = |part: &Blame| {
                blame.iter().take(MAX_DELAYERS).any(|shown| {
                    shown.work.site == part.work.site && shown.work.route == part.work.route
                })
            };
            is_told = delayers.iter().all(is_shown)
                && delayers
                    .first()
                    .zip(blame.first())
                    .is_some_and(|(usual, worst)| usual.work.site == worst.work.site);
            let facts = [
                clock::time_of_day(profile, loop_index, request.start)
                    .map(|time| format!("at {time}")),
                request.trace_id.as_ref().map(|id| format!("trace id {}", printable(id))),
            ];
            let facts: Vec<_> = facts.into_iter().flatten().collect();
            lines.extend(
                (!facts.is_empty())
                    .then(|| paint(DIM, format!("  That was {}.", facts.join(", ")))),
            );
        }
        None => {
            let [took, waited] =
                [&route.latency, &route.loop_wait].map(|dist| duration_or_dash(dist.max()));
            lines.push(format!(
                "{name}  took up to {took}, and waited up to {} for the loop",
                paint(BAD, waited)
            ));
        }
    }
    if !is_told {
        let (requests, waited) =
            (counted(route.count(), "request"), duration(route.loop_wait.total()));
        lines.push(format!("  Its {requests} waited {waited} in all, for:"));
        let mut table = Table::new("><<");
        for part in &delayers {
            let [_, owner, path] =
                stories.work_cells(part.loop_index, "", &part.work, part.place(), false);
            table.row([
                percent(part.time as f64 / route.loop_wait.total().max(1) as f64),
                owner,
                path,
            ]);
        }
        lines.extend(indented(indented(table.lines())));
    }

    let (mut told, mut advice) = (Vec::<&Finding>::new(), Vec::new());
    for part in delayers.iter().filter(|part| part.time >= route.loop_wait.total() / ADVISED_SHARE)
    {
        // A shortage of CPU gets its advice only where nothing else is to be done.
        let is_aside = &*part.work.kind == kind::DESCHEDULED && !told.is_empty();
        let words = match survey.findings.iter().find(|finding| finding.is_behind(part, profile)) {
            Some(finding) if is_aside || told.iter().any(|other| std::ptr::eq(*other, finding)) => {
                continue;
            }
            Some(finding) => {
                told.push(finding);
                stories.advice(finding)
            }
            None if &*part.work.kind == kind::GC => continue,
            None => stories.evidence(part.loop_index, part.place(), None),
        };
        advice.extend((!words.is_empty()).then_some((part, words)));
    }
    let needs_titles = advice.len() > 1;
    for (part, words) in advice {
        if needs_titles {
            let [_, owner, _] =
                stories.work_cells(part.loop_index, "", &part.work, part.place(), false);
            lines.push(format!("  {}:", paint(BOLD, owner)));
        }
        lines.extend(if needs_titles { indented(words) } else { words });
    }
    (lines, told)
}

/// Says of a slow route that did not wait for the loop what it did instead.
pub fn innocence(route: &Route, threshold: u64) -> Option<Vec<String>> {
    let [running, _, waiting] = routes::shares(route).map(percent);
    let reason = match Slowness::of(route, threshold)? {
        Slowness::Loop => return None,
        Slowness::OwnWork => format!("by its own work ({running} of its time)"),
        Slowness::Backend => format!(
            "and the loop is innocent: {waiting} of its time it waited for its backend, a timer or its client"
        ),
    };
    let took = duration_or_dash(route.latency.max());
    Some(wrapped(&format!("{}  took {took} at worst, {reason}", printable(&route.name)), WIDTH))
}

/// The first `rows` routes, under a line of titles.
pub fn table(routes: &[&Route], rows: usize, threshold: u64) -> Vec<String> {
    let routes: Vec<_> =
        routes.iter().filter(|route| route.count() > 0 || route.caused > 0).collect();
    if routes.is_empty() {
        return Vec::new();
    }
    let titles =
        ["route", "requests", "p50", "p99", "running", "loop wait", "waiting", "caused", "slow by"];
    let mut table = Table::new("<>>>>>>><").with_header(titles);
    for route in routes.iter().take(rows) {
        let [p50, p99] = [0.5, 0.99].map(|share| duration_or_dash(route.latency.quantile(share)));
        let [running, loop_wait, waiting] = routes::shares(route)
            .map(|share| if route.count() > 0 { percent(share) } else { "–".to_owned() });
        let slowness = Slowness::of(route, threshold).map_or("", Slowness::words).to_owned();
        let caused = if route.caused > 0 { duration(route.caused) } else { "0".to_owned() };
        table.row([
            printable(&route.name).into_owned(),
            number(route.count()),
            p50,
            p99,
            running,
            loop_wait,
            waiting,
            caused,
            slowness,
        ]);
    }
    table.lines_and_more(routes.len().saturating_sub(rows), "more route")
}

/// The route with the longest tail, if that is above the threshold.
pub fn slowest<'a>(routes: &[&'a Route], threshold: u64) -> Option<&'a Route> {
    routes
        .iter()
        .copied()
        .filter(|route| p99(&route.latency) > threshold)
        .max_by_key(|route| p99(&route.latency))
}
