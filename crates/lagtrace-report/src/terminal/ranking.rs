//! The lists of findings and of hot spots, one row for each.

use lagtrace_analysis::{Cause, Profile};

use super::story::kind_of;
use super::table::Table;
use super::{DIM, PLACE, paint};
use crate::findings::{Finding, Survey};
use crate::text::{Naming, duration, number, percent, printable};

/// The first `rows` of these findings, under a line of titles.
pub fn findings(findings: &[&Finding], rows: usize, profile: &Profile) -> Vec<String> {
    let mut table =
        Table::new(">>>><<").with_header(["waiting", "took", "stalls", "longest", "", ""]);
    for finding in findings.iter().take(rows) {
        let [stalls, longest] = match finding.count {
            0 => ["–".to_owned(), "–".to_owned()],
            count => [number(count), duration(finding.longest)],
        };
        let [owner, path] = name(finding, profile);
        table.row([
            duration(finding.harm()),
            duration(finding.total),
            stalls,
            longest,
            owner,
            path,
        ]);
    }
    table.lines_and_more(findings.len().saturating_sub(rows), "smaller finding")
}

/// The first `rows` of the places where the busy time went.
pub fn hot_spots(survey: &Survey, rows: usize, profile: &Profile) -> Vec<String> {
    let mut table = Table::new(">><<");
    for spot in survey.hot_spots.iter().take(rows) {
        let [owner, path] = name(spot, profile);
        table.row([
            percent(spot.total as f64 / survey.busy as f64),
            duration(spot.total),
            owner,
            path,
        ]);
    }
    table.lines()
}

/// The route or the kind, and the path from the culprit to its line.
fn name(finding: &Finding, profile: &Profile) -> [String; 2] {
    let Finding { culprit, through, place, .. } = finding;
    let routes = finding.main_routes();
    let owner = match routes {
        [] => kind_of(culprit, finding.cause == Some(Cause::Pool)),
        [(route, _)] => printable(route).into_owned(),
        [(route, _), others @ ..] => format!("{} +{}", printable(route), others.len()),
    };
    let path = profile.loops[finding.loop_index].path_label(&culprit.site, through.as_ref(), place);
    let otherwise = || if routes.is_empty() { String::new() } else { paint(DIM, "in the runtime") };
    [owner, path.map_or_else(otherwise, |path| paint(PLACE, path))]
}
