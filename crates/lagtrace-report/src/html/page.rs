//! The page around the findings, with a place for each chart.

use lagtrace_analysis::LoopProfile;
use lagtrace_format::kind;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::report::Report;
use super::works::clip;
use super::{cards, routes};
use crate::findings::Urgency;
use crate::text::{counted, duration, duration_or_dash, number, printable};
use crate::{clock, warnings};

/// The page can load nothing and send nothing.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";
const STYLES: [&str; 3] =
    [include_str!("css/theme.css"), include_str!("css/page.css"), include_str!("css/charts.css")];

/// The CommonJS modules in `js/`, as the object that `js/loader.js` takes.
macro_rules! modules {
    ($($name:literal),*) => {
        concat!("{", $(
            "'./", $name, ".js'(module, require) {\n", include_str!(concat!("js/", $name, ".js")), "},\n",
        )* "}")
    };
}
const SCRIPT: &str = concat!(
    "{const module = {};\n",
    include_str!("js/loader.js"),
    "module.exports(",
    modules!(
        "main",
        "data",
        "dom",
        "format",
        "theme",
        "state",
        "view",
        "details",
        "lanes",
        "paint",
        "timeline",
        "gestures",
        "focus",
        "inspector",
        "cells",
        "heat",
        "percentiles",
        "sites",
        "flame"
    ),
    ");}"
);

const SECTIONS: [(&str, &str); 7] = [
    ("findings", "Findings"),
    ("routes", "Routes"),
    ("timeline", "Timeline"),
    ("heat", "Heat map"),
    ("percentiles", "Percentiles"),
    ("sites", "Sites"),
    ("flames", "Flamegraphs"),
];

pub fn render(report: &Report, data: &str) -> Markup {
    let title = title(&report.profile.loops);
    let is_shown = |&(id, _): &(&str, &str)| match id {
        "findings" => true,
        "routes" => !report.routes.is_empty(),
        _ => !report.is_empty(),
    };
    let sections: &Vec<_> = &SECTIONS.into_iter().filter(is_shown).collect();
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (title) " · lagtrace" }
                style { @for sheet in STYLES { (PreEscaped(sheet)) } }
            }
            body {
                nav aria-label="Sections" {
                    span .brand { "lagtrace" }
                    @for (id, name) in sections { a href={ "#" (id) } { (name) } }
                    button #theme .button { "Dark theme" }
                }
                main {
                    (header(report, &title))
                    @for (id, name) in sections {
                        section id=(id) aria-label=(name) {
                            header { h2 { (name) } }
                            @if *id == "findings" { (cards::render(report)) } @else if *id == "routes" { (routes::render(report)) } @else {
                                noscript { p .note { "This part needs JavaScript." } }
                            }
                        }
                    }
                    @if report.profile.loops.len() > 1 { (loop_table(report)) }
                }
                #tooltip role="tooltip" hidden {}
                script #data type="application/gzip" { (PreEscaped(data)) }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    }
}

/// The name of the busiest program.
fn title(loops: &[LoopProfile]) -> String {
    let busiest = loops.iter().max_by_key(|on| on.busy());
    let program = busiest.and_then(|on| on.info.program.rsplit('/').next());
    clip(
        printable(program.filter(|name| !name.is_empty()).unwrap_or("Event loop report"))
            .into_owned(),
    )
}

fn header(report: &Report, title: &str) -> Markup {
    let profile = report.profile;
    let mut runtimes: Vec<_> = profile.loops.iter().map(|on| on.info.runtime.name()).collect();
    runtimes.sort_unstable();
    runtimes.dedup();
    let callbacks = profile.loops.iter().flat_map(|on| &on.callbacks);
    let callbacks =
        callbacks.filter(|row| &*row.work.kind != kind::GC).map(|row| row.duration.count());
    let longest = profile.loops.iter().map(LoopProfile::duration).max().unwrap_or(0);
    let p99 = report.worst_loop.and_then(|index| report.plots[index].loop_delay()[0]);
    let busiest = profile.loops.iter().max_by_key(|on| on.busy());
    let of = |one: &str, many: &str| {
        if profile.loops.len() > 1 { format!("{one}, {many}") } else { one.to_owned() }
    };
    // Start-up counts where nothing else went wrong, as it does among the findings.
    let has_later = report.findings.first().is_some_and(|first| first.urgency != Urgency::StartUp);
    let stalls = || {
        report.findings.iter().filter(|finding| {
            finding.count > 0 && !(has_later && finding.urgency == Urgency::StartUp)
        })
    };
    let figures = [
        (
            format!("Stalls over {}", duration(profile.threshold)),
            number(stalls().map(|finding| finding.count).fold(0, u64::saturating_add)),
        ),
        (
            "Longest stall".to_owned(),
            duration_or_dash(stalls().map(|finding| finding.longest).max()),
        ),
        (of("Loop delay p99", "worst loop"), duration_or_dash(p99)),
        (of("Busy", "busiest loop"), busiest.map_or_else(|| "–".to_owned(), utilisation)),
    ];
    let mut warnings = warnings(profile);
    if !report.narrowing.is_empty() {
        warnings
            .insert(0, format!("This is a part of the trace: {}.", report.narrowing.join("; ")));
    }
    html! {
        header .masthead {
            div {
                h1 { (title) }
                p .note {
                    @for runtime in runtimes { (runtime) " · " }
                    (counted(profile.loops.len() as u64, "loop")) " · " (duration(longest)) " · "
                    (counted(callbacks.fold(0, u64::saturating_add), "callback"))
                    @if let Some((first, last)) = clock::span(profile) { " · " (clock::stretch(first, last)) }
                }
            }
            dl .figures { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } }
        }
        @if !warnings.is_empty() {
            ul .warnings aria-label="Warnings" { @for warning in warnings { li { (warning) } } }
        }
    }
}

fn utilisation(on: &LoopProfile) -> String {
    match on.utilisation() {
        None => "–".to_owned(),
        Some(share) if share < 0.1 => format!("{:.1}%", 100.0 * share),
        Some(share) => format!("{:.0}%", 100.0 * share),
    }
}

fn loop_table(report: &Report) -> Markup {
    let columns = [
        ("Length", true),
        ("Busy", false),
        ("Turns", true),
        ("Delay p99", false),
        ("Delay max", true),
        ("Stalls", false),
    ];
    let loops = report.profile.loops.iter().zip(&report.labels).zip(&report.plots);
    html! {
        section #loops aria-label="Loops" {
            header { h2 { "Loops" } }
            .card .scrolls tabindex="0" {
                table {
                    thead { tr { th .text { "Loop" } @for (column, is_minor) in columns { th .minor[is_minor] { (column) } } } }
                    tbody {
                        @for ((on, label), plots) in loops {
                            @let [p99, max] = plots.loop_delay();
                            tr {
                                td .text .name title=(label) { (label) }
                                td .minor { (duration(on.duration())) }
                                td { (utilisation(on)) }
                                td .minor { (number(on.turns.count())) }
                                td { (duration_or_dash(p99)) }
                                td .minor { (duration_or_dash(max)) }
                                td { (number(on.culprits.iter().map(|culprit| culprit.duration.count()).fold(0, u64::saturating_add))) }
                            }
                        }
                    }
                }
            }
        }
    }
}
