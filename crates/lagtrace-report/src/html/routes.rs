//! A server's routes, and who delays whom, as markup that needs no script to be read.

use lagtrace_analysis::Route;
use maud::{Markup, html};

use super::cards::link;
use super::report::Report;
use super::works::clip;
use crate::routes::{self, Slowness};
use crate::text::{
    Naming, counted, duration, duration_or_dash, kind_in_words, number, percent, printable,
};

const MAX_ROUTES: usize = 200;
const MAX_PAIRS: usize = 12;
/// A pair is left out below one part in this many of the largest.
const SMALLEST_PAIR: u64 = 100;
/// The three parts of a latency, with their colours.
const PARTS: [(&str, &str); 3] =
    [("running", "poll"), ("loop wait", "victim"), ("waiting", "runtime")];

pub fn render(report: &Report) -> Markup {
    let left_out = report.routes.len().saturating_sub(MAX_ROUTES) as u64;
    html! {
        .card {
            .scrolls tabindex="0" {
                table .routes {
                    thead { tr {
                        th .text { "Route" } th .minor { "Requests" } th .least { "p50" } th { "p99" } th .least { "Max" }
                        @for (name, _) in PARTS { th .minor[name != "loop wait"] { (name[..1].to_uppercase()) (name[1..]) } }
                        td .share {} th { "Caused" } th .text .minor { "Slow by" }
                    } }
                    tbody {
                        @for route in report.routes.iter().take(MAX_ROUTES) { (row(route, report.slowest_of(&route.name), report)) }
                    }
                }
            }
            .legend {
                @for ((name, color), meaning) in PARTS.into_iter().zip(["its own code", "other work held the loop", "backends, timers, the client"]) {
                    span { i .swatch style={ "background: var(--" (color) ")" } {} (name) ": " (meaning) }
                }
                span { "caused: what other routes and timers waited for it" }
                span .help {
                    "Those that took or caused most time come first."
                    @if left_out > 0 { " Left out: " (counted(left_out, "route")) "." }
                }
            }
        }
        (who_delays_whom(report))
    }
}

fn row(route: &Route, slowest: Option<usize>, report: &Report) -> Markup {
    let name = clip(printable(&route.name).into_owned());
    let shares = routes::shares(route);
    html! {
        tr {
            td .text .name title=(name) {
                @match slowest {
                    Some(index) => a href=(link("request", index)) { (name) },
                    None => (name),
                }
            }
            td .minor { (number(route.count())) }
            @for share in [0.5, 0.99, 1.0] { td .least[share != 0.99] { (duration_or_dash(route.latency.quantile(share))) } }
            @for (share, (name, _)) in shares.into_iter().zip(PARTS) {
                td .minor[name != "loop wait"] { @if route.count() > 0 { (percent(share)) } @else { "–" } }
            }
            td .share { .parts {
                @for (share, (_, color)) in shares.into_iter().zip(PARTS) {
                    i style=(format!("width: {:.1}%; background: var(--{color})", 100.0 * share)) {}
                }
            } }
            td { @if route.caused > 0 { (duration(route.caused)) } @else { "0" } }
            td .text .kind .minor { (Slowness::of(route, report.profile.threshold).map_or("", Slowness::words)) }
        }
    }
}

fn who_delays_whom(report: &Report) -> Markup {
    let pairs_of = |route| routes::delayers(route).into_iter().map(move |part| (route, part));
    let mut pairs: Vec<_> = report.routes.iter().copied().flat_map(pairs_of).collect();
    pairs.sort_by_key(|(_, part)| std::cmp::Reverse(part.time));
    let Some(largest) = pairs.first().map(|(_, part)| part.time.max(1)) else { return html! {} };
    html! {
        .card {
            h3 { "Who delays whom" span .note { "The wait for the loop, summed over all requests" } }
            table .delays {
                thead { tr { th .text { "This route" } th { "waited" } td .share {} th .text { "for" } } }
                tbody {
                    @for (route, part) in pairs.iter().take(MAX_PAIRS).filter(|(_, part)| part.time >= largest / SMALLEST_PAIR) {
                        @let on = &report.profile.loops[part.loop_index];
                        @let path = on.path_label(&part.work.site, None, part.place());
                        tr {
                            td .text { (clip(printable(&route.name).into_owned())) }
                            td { (duration(part.time)) }
                            td .share { i style=(format!("width: {:.1}%; background: var(--victim)", 100.0 * part.time as f64 / largest as f64)) {} }
                            td .text {
                                @if let Some(route) = &part.work.route { b { (clip(printable(route).into_owned())) } " " }
                                @if part.work.route.is_none() || part.work.site.file.is_none() { (kind_in_words(&part.work.kind)) " " }
                                span .note { (clip(path.unwrap_or_default())) }
                            }
                        }
                    }
                }
            }
        }
    }
}
