//! The findings, as markup that needs no script to be read.

use lagtrace_analysis::{Cause, LoopProfile, Sources, Stall};
use lagtrace_format::{Origin, Phase, Site};
use maud::{Markup, html};

use super::report::Report;
use super::works::clip;
use crate::clock;
use crate::findings::{Finding, is_housekeeping};
use crate::text::{Naming, counted, duration, kind_in_words, number, printable};

const MAX_CARDS: usize = 100;
/// The others are folded away, so that the timeline stays near.
const SHOWN_CARDS: usize = 6;
const OPEN_CARDS: usize = 3;
const MAX_VICTIMS: usize = 3;
/// Of a finding's loops, and of its routes.
const MAX_LISTED: usize = 6;
const LINES_AROUND: u32 = 3;
/// A stack is shown with this many frames at its inner end, and as many from the user's line on.
const FRAMES_PER_PART: usize = 6;

pub fn render(report: &Report) -> Markup {
    let Report { profile, findings, .. } = report;
    let left_out = findings.len().saturating_sub(MAX_CARDS) as u64;
    let mut cards = findings
        .iter()
        .take(MAX_CARDS)
        .enumerate()
        .map(|(rank, finding)| card(finding, rank, report));
    html! {
        @if let Some(missing) = crate::unrecorded::missing_program(profile) {
            p .verdict { strong { (missing) } }
        } @else if report.is_empty() {
            p .verdict { strong { "Nothing was recorded." } " No loop ran." }
        } @else if findings.is_empty() {
            p .verdict .healthy[!profile.has_lost_events()] {
                strong { "No stalls." }
                " Nothing held a loop for more than " (duration(profile.threshold))
                @if profile.has_lost_events() { " in the part that is left" } "."
            }
        }
        @for card in cards.by_ref().take(SHOWN_CARDS) { (card) }
        @if cards.len() > 0 {
            details .more {
                summary .link { (counted(cards.len() as u64, "more finding")) }
                @for card in cards { (card) }
                @if left_out > 0 { p .note { "Left out: " (counted(left_out, "smaller finding")) "." } }
            }
        }
    }
}

fn card(finding: &Finding, rank: usize, report: &Report) -> Markup {
    let on = &report.profile.loops[finding.loop_index];
    let worst = finding.worst_stall(report.profile);
    let frames = worst.map(|(_, stall)| stack(stall, on)).unwrap_or_default();
    html! {
        details .finding .card open[rank < OPEN_CARDS] {
            summary {
                span .rank { (rank + 1) }
                span .sentence { (finding.sentence) }
                span .rule { (finding.rule) }
            }
            .finding-body {
                .evidence {
                    (source_lines(&finding.place, on, &report.profile.sources))
                    @if frames.len() > 1 {
                        details .sampled {
                            summary { "Sampled stack" }
                            ol .stack { @for (label, is_users) in &frames { li .user[*is_users] { (label) } } }
                        }
                    }
                }
                .advice {
                    p .remedy {
                        @for (index, part) in finding.remedy.split('`').enumerate() {
                            @if index % 2 == 1 { code { (part) } } @else { (part) }
                        }
                    }
                    ul .facts {
                        @for fact in totals(finding, report) { li { (fact) } }
                    }
                    @if let Some((_, stall)) = worst {
                        ul .facts {
                            @if finding.count > 1 { li .lead { "The stall of " (duration(stall.duration)) ":" } }
                            @if let Some(time) = clock::time_of_day(report.profile, stall.loop_index, stall.start) { li { "at " (time) } }
                            @for fact in facts(stall, &report.profile.loops[stall.loop_index]) { li { (fact) } }
                        }
                    }
                    (victims(finding, report))
                    @if let Some((index, _)) = worst {
                        a .link href=(link("stall", index)) { "Show the stall on the timeline" }
                    }
                }
            }
        }
    }
}

/// Leads to a selection on the timeline, as `js/focus.js` reads it.
pub fn link(kind: &str, index: usize) -> String {
    format!("#timeline&select={kind}.{index}")
}

/// What holds for all of a finding, in a few words each.
fn totals(finding: &Finding, report: &Report) -> Vec<String> {
    let mut facts = Vec::new();
    if finding.count > 1 {
        facts.push(format!("{} in all", duration(finding.total)));
    }
    if finding.waiting > 0 {
        facts.push(format!("others waited {} for it, added up", duration(finding.waiting)));
    }
    facts.extend(
        finding.routes.iter().take(MAX_LISTED).map(|(route, _)| printable(route).into_owned()),
    );
    if report.labels.len() > 1 {
        facts.extend(finding.loops.iter().take(MAX_LISTED).map(|&(index, count)| match count {
            0 => format!("loop {}", report.labels[index]),
            _ => format!("{} on loop {}", number(count), report.labels[index]),
        }));
        if finding.loops.len() > MAX_LISTED {
            facts.push(format!(
                "and {}",
                counted((finding.loops.len() - MAX_LISTED) as u64, "more loop")
            ));
        }
    }
    let on = &report.profile.loops[finding.loop_index];
    facts.extend(
        finding
            .inside
            .as_ref()
            .and_then(|site| on.site_label(site))
            .map(|label| format!("mostly in {label}")),
    );
    facts.into_iter().map(clip).collect()
}

/// The worst delay of each of the first few sites that were made late.
fn victims(finding: &Finding, report: &Report) -> Markup {
    let mut shown = Vec::new();
    for &index in &finding.victims {
        let delay = &report.profile.delays[index];
        if is_housekeeping(delay) {
            continue;
        }
        let site = report.profile.loops[delay.loop_index].site_label(&delay.victim.site);
        let kind = match delay.in_pool {
            true => format!("{} job", printable(&delay.victim.kind)),
            false => kind_in_words(&delay.victim.kind),
        };
        let label = clip(format!("{kind} {}", site.unwrap_or_default()));
        if shown.len() < MAX_VICTIMS && shown.iter().all(|(_, _, other)| *other != label) {
            shown.push((index, delay.late, label));
        }
    }
    html! {
        @if !shown.is_empty() {
            ul .victims aria-label="Victims" {
                @for (index, late, label) in shown {
                    li { a href=(link("delay", index)) { b { (duration(late)) " late" } " " span { (label) } } }
                }
            }
        }
    }
}

fn source_lines(site: &Site, on: &LoopProfile, sources: &Sources) -> Markup {
    let Some(place) = on.place(site) else { return html! {} };
    let mut lines = sources.lines(site, &on.info, LINES_AROUND);
    lines.iter_mut().for_each(|(_, text)| *text = text.replace('\t', "    "));
    let indent_of = |(_, text): &(u32, String)| text.find(|letter| letter != ' ');
    let indent = lines.iter().filter_map(indent_of).min().unwrap_or(0);
    html! {
        figure .source {
            figcaption { (place) }
            @if lines.is_empty() {
                p .note { "No source to show: the file is not on this machine as it was recorded. Name a checkout with --source." }
            } @else {
                pre {
                    @for (number, text) in &lines {
                        span .hot[Some(*number) == site.line] data-line=(number) {
                            (printable(text.get(indent..).unwrap_or_default())) "\n"
                        }
                    }
                }
            }
        }
    }
}

/// What was measured of a stall, in a few words each.
pub fn facts(stall: &Stall, on: &LoopProfile) -> Vec<String> {
    let spans: Vec<_> = stall.spans.iter().filter_map(|span| span.function.as_deref()).collect();
    let is_of_code = !matches!(stall.cause, Cause::Pool | Cause::Descheduled);
    let is_elsewhere = on.site_label(stall.place()) != on.site_label(&stall.culprit.site);
    let facts = [
        (is_of_code && stall.phase != Phase::Run).then(|| format!("{} phase", stall.phase)),
        is_elsewhere.then(|| format!("in {}", on.work_label(&stall.culprit))),
        (!spans.is_empty()).then(|| format!("in {}", printable(&spans.join(" › ")))),
        stall
            .counted_callbacks()
            .filter(|&count| count > 2)
            .map(|count| counted(count, "callback")),
        stall
            .cpu
            .map(|cpu| format!("{:.0}% on the CPU", 100.0 * cpu as f64 / stall.duration as f64)),
        (stall.gc > 0).then(|| format!("{} of garbage collection", duration(stall.gc))),
        stall.unfinished.then(|| "unfinished".to_owned()),
    ];
    facts.into_iter().flatten().map(clip).collect()
}

/// The telling parts of a stall's stack, innermost first, and whether each frame is the user's.
pub fn stack(stall: &Stall, on: &LoopProfile) -> Vec<(String, bool)> {
    let users = stall.stack.iter().position(|site| site.origin == Origin::User).unwrap_or(0);
    let is_shown = |depth: usize| {
        depth < FRAMES_PER_PART
            || (users.saturating_sub(1)..users + FRAMES_PER_PART).contains(&depth)
    };
    let depths: Vec<_> = (0..stall.stack.len()).collect();
    let mut frames = Vec::new();
    for run in depths.chunk_by(|&a, &b| !is_shown(a) && !is_shown(b)) {
        frames.push(match run {
            &[depth] => {
                let site = &stall.stack[depth];
                let label = on.site_label(site).unwrap_or_else(|| "(unknown)".to_owned());
                (clip(label), site.origin == Origin::User)
            }
            _ => (format!("… {}", counted(run.len() as u64, "frame")), false),
        });
    }
    frames
}
