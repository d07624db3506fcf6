//! The page around the findings, with a place for each chart.

use lagtrace_analysis::LoopProfile;
use lagtrace_format::kind;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::cards;
use super::report::Report;
use super::works::clip;
use crate::text::{counted, duration, duration_or_dash, number, printable};
use crate::warnings;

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
        "view",
        "lanes",
        "paint",
        "timeline",
        "gestures",
        "focus",
        "inspector",
        "heat",
        "percentiles",
        "sites",
        "flame"
    ),
    ");}"
);

const SECTIONS: [(&str, &str); 6] = [
    ("findings", "Findings"),
    ("timeline", "Timeline"),
    ("heat", "Heat map"),
    ("percentiles", "Percentiles"),
    ("sites", "Sites"),
    ("flames", "Flamegraphs"),
];

pub fn render(report: &Report, data: &str) -> Markup {
    let title = title(&report.profile.loops);
    let sections = if report.is_empty() { &SECTIONS[..1] } else { &SECTIONS };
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
                            @if *id == "findings" { (cards::render(report)) } @else {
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
    let busiest = loops.iter().max_by_key(|it| it.busy());
    let program = busiest.and_then(|it| it.info.program.rsplit('/').next());
    clip(printable(program.filter(|it| !it.is_empty()).unwrap_or("Event loop report")).into_owned())
}

fn header(report: &Report, title: &str) -> Markup {
    let profile = report.profile;
    let mut runtimes: Vec<_> = profile.loops.iter().map(|it| it.info.runtime.name()).collect();
    runtimes.sort_unstable();
    runtimes.dedup();
    let callbacks = profile.loops.iter().flat_map(|on| &on.callbacks);
    let callbacks =
        callbacks.filter(|row| &*row.work.kind != kind::GC).map(|row| row.duration.count());
    let longest = profile.loops.iter().map(LoopProfile::duration).max().unwrap_or(0);
    let p99 = report.loop_delays.iter().filter_map(|delay| delay.quantile(0.99)).max();
    let busiest = profile.loops.iter().max_by_key(|it| it.busy());
    let of = |one: &str, many: &str| {
        if profile.loops.len() > 1 { format!("{one}, {many}") } else { one.to_owned() }
    };
    let figures = [
        (format!("Stalls over {}", duration(profile.threshold)), number(profile.stall_count())),
        (
            "Longest stall".to_owned(),
            duration_or_dash(profile.stalls.first().map(|it| it.duration)),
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
    let columns = ["Length", "Busy", "Turns", "Delay p99", "Delay max", "Stalls"];
    let loops = report.profile.loops.iter().zip(&report.labels).zip(&report.loop_delays);
    html! {
        section #loops aria-label="Loops" {
            header { h2 { "Loops" } }
            .card .scrolls tabindex="0" {
                table {
                    thead { tr { th .text { "Loop" } @for column in columns { th { (column) } } } }
                    tbody {
                        @for ((on, label), delay) in loops {
                            tr {
                                td .text { (label) }
                                td { (duration(on.duration())) }
                                td { (utilisation(on)) }
                                td { (number(on.turns.count())) }
                                td { (duration_or_dash(delay.quantile(0.99))) }
                                td { (duration_or_dash(delay.max())) }
                                td { (number(on.culprits.iter().map(|it| it.duration.count()).fold(0, u64::saturating_add))) }
                            }
                        }
                    }
                }
            }
        }
    }
}
