//! Two runs side by side: the routes and the sites that changed first, then the loops' figures and their phases.

use lagtrace_analysis::{Dist, Route, Run};

use super::table::Table;
use super::{BAD, BOLD, DIM, GOOD, PLACE, WARNING, indented, paint, paragraphs};
use crate::diff::{Change, Diff, SiteChange};
use crate::text::{Naming, counted, duration, duration_or_dash, number, percent, printable};
use crate::warnings;

const MAX_ROUTES: usize = 10;
const MAX_SITES: usize = 10;

/// The comparison, with a line break at its end.
pub fn render(diff: &Diff) -> String {
    let notes = |(name, run): (&'static str, &Run)| {
        warnings(run.profile)
            .into_iter()
            .map(move |warning| paint(WARNING, format!("{name}: {warning}")))
    };
    let notes = [("before", &diff.before), ("after", &diff.after)].into_iter().flat_map(notes);
    paragraphs([routes(diff), sites(diff), overview(diff), phases(diff), notes.collect()])
        .join("\n")
        + "\n"
}

fn routes(diff: &Diff) -> Vec<String> {
    if diff.routes.is_empty() {
        return Vec::new();
    }
    let mut table = Table::new("<>>>>>").with_header([
        "route",
        "requests",
        "p50",
        "p99",
        "loop wait p99",
        "running p50",
    ]);
    for pair in diff.routes.iter().take(MAX_ROUTES) {
        let both = |figure: &dyn Fn(&Route) -> String| {
            pair.each_ref().map(|route| route.map_or_else(|| "–".to_owned(), figure)).join(" → ")
        };
        let name = pair.iter().flatten().next().map(|route| printable(&route.name).into_owned());
        table.row([
            paint(BOLD, name.unwrap_or_default()),
            both(&|route| number(route.count())),
            both(&|route| duration_or_dash(route.latency.quantile(0.5))),
            both(&|route| duration_or_dash(route.latency.quantile(0.99))),
            both(&|route| duration_or_dash(route.loop_wait.quantile(0.99))),
            both(&|route| duration_or_dash(route.running.quantile(0.5))),
        ]);
    }
    let more = diff.routes.len().saturating_sub(MAX_ROUTES) as u64;
    let more = (more > 0).then(|| paint(DIM, format!("and {} more; --json has all", number(more))));
    table.lines().into_iter().chain(more).collect()
}

fn sites(diff: &Diff) -> Vec<String> {
    let changed = diff.sites.iter().take_while(|site| site.matters).count();
    if changed == 0 {
        return vec![paint(GOOD, "No site has changed by enough to matter.")];
    }
    let mut lines = vec![paint(BOLD, format!("{} changed:", counted(changed as u64, "site")))];
    let mut table = Table::new("<><");
    for site in diff.sites.iter().take(changed.min(MAX_SITES)) {
        let is_worse = matches!(site.change, Change::New | Change::Slower | Change::MoreOften);
        let sign = if site.extra < 0.0 { '-' } else { '+' };
        let extra = format!("{sign}{}", duration(site.extra.abs() as u64));
        let change = paint(if is_worse { BAD } else { GOOD }, site.change.name());
        table.row([change, extra, site_name(diff, site)]);
        table.row([String::new(), String::new(), site_figures(diff, site)]);
    }
    lines.extend(indented(table.lines()));
    let more = changed.saturating_sub(MAX_SITES) as u64;
    lines.extend(
        (more > 0).then(|| paint(DIM, format!("  and {} more; --json has all", number(more)))),
    );
    lines
}

fn site_name(diff: &Diff, site: &SiteChange) -> String {
    let [old, new] = diff.totals(site);
    let Some(shown) = new.or(old) else { return String::new() };
    let [old_place, place] = [old, Some(shown)]
        .map(|totals| totals.and_then(|totals| totals.home.place(&totals.work.site)));
    let moved = old_place.filter(|old| Some(old) != place.as_ref());
    let moved = moved.map(|old| paint(DIM, format!(", was {old}"))).unwrap_or_default();
    format!("{}  {}{moved}", shown.phase, paint(PLACE, shown.home.routed_label(shown.work)))
}

fn site_figures(diff: &Diff, site: &SiteChange) -> String {
    let totals = diff.totals(site);
    let both = |figure: fn(&Dist) -> String| {
        totals.iter().flatten().map(|side| figure(&side.duration)).collect::<Vec<_>>().join(" → ")
    };
    format!(
        "runs {}, mean {}, max {}",
        both(|runs| number(runs.count())),
        both(|runs| duration_or_dash(runs.total().checked_div(runs.count()))),
        both(|runs| duration_or_dash(runs.max()))
    )
}

fn overview(diff: &Diff) -> Vec<String> {
    let mut table = Table::new("<>>").with_header(["", "before", "after"]);
    let mut row = |name: &str, figure: fn(&Run) -> String| {
        table.row([name.to_owned(), figure(&diff.before), figure(&diff.after)]);
    };
    row("length", |run| duration(run.length));
    row("start-up", |run| duration(run.start_up()));
    row("busy", |run| percent(run.share(run.busy)));
    row("loop delay p99", |run| duration_or_dash(run.loop_delay.quantile(0.99)));
    row("timer lateness p99", |run| duration_or_dash(run.timer_lateness.quantile(0.99)));
    row("stalls", |run| number(run.stall_count()));
    row("longest stall", |run| duration_or_dash(run.longest_stall()));
    table.lines()
}

fn phases(diff: &Diff) -> Vec<String> {
    let header = ["phase", "share before", "after", "p99 before", "after"];
    let mut table = Table::new("<>>>>").with_header(header);
    for phase in diff.phases() {
        let [(old_share, old_p99), (share, p99)] = [&diff.before, &diff.after].map(|run| {
            let visits = run.phases.get(&phase);
            (
                run.share(visits.map_or(0, Dist::total)),
                visits.and_then(|visits| visits.quantile(0.99)),
            )
        });
        if old_p99.or(p99).is_some() {
            let (shares, p99s) =
                ([old_share, share].map(percent), [old_p99, p99].map(duration_or_dash));
            table.row([phase.to_string()].into_iter().chain(shares).chain(p99s));
        }
    }
    table.lines()
}
