use std::io::Write;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use lagtrace_analysis::text::{counted, duration};
use lagtrace_analysis::{DEFAULT_THRESHOLD, Dist, LoopProfile, Profile};

use crate::terminal::indented;
use crate::terminal::story::Stories;
use crate::terminal::{BAD, GOOD, WARNING, paint};
use crate::traces::{TraceArgs, Traces};
use crate::units;

/// Fail, and name the culprit, if a trace exceeds a latency budget
#[derive(clap::Args)]
#[command(after_help = "\
With no budget given, --max-stall is the stall threshold.
The status is 0 if all budgets are met, 1 if one is exceeded, and 2 if the trace cannot tell.

Examples:
  lagtrace record -o ci.lagtrace -- node --test
  lagtrace check ci.lagtrace --max-stall 100ms --max-p99-delay 20ms")]
pub struct Args {
    #[command(flatten)]
    traces: TraceArgs,
    /// The longest stall allowed
    #[arg(long, value_name = "D", value_parser = units::duration)]
    max_stall: Option<u64>,
    /// The highest 99th percentile of loop delay allowed, on each loop
    #[arg(long, value_name = "D", value_parser = units::duration)]
    max_p99_delay: Option<u64>,
    /// The highest 99th percentile of timer lateness allowed, on each loop
    #[arg(long, value_name = "D", value_parser = units::duration)]
    max_p99_lateness: Option<u64>,
    /// Pass a trace that has lost events, if what is left of it meets the budgets
    #[arg(long)]
    allow_lost_events: bool,
}

struct Verdict {
    is_met: bool,
    finding: String,
    /// Who is to blame.
    evidence: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { traces, max_stall, max_p99_delay, max_p99_lateness, allow_lost_events } = args;
    let mut traces = traces.open()?;
    let has_no_budget = max_stall.or(max_p99_delay).or(max_p99_lateness).is_none();
    let max_stall = max_stall.or(has_no_budget.then_some(traces.scope.threshold));
    traces.scope.threshold = traces.scope.threshold.min(max_stall.unwrap_or(u64::MAX));
    let profile = traces.analyse()?;
    ensure!(!profile.loops.is_empty(), "the trace has no loop in it, so there is nothing to check");
    let has_time = profile.loops.iter().any(|it| it.duration() > 0);
    ensure!(has_time, "the trace has no recorded time in this range, so there is nothing to check");

    let stories = Stories::new(&profile);
    let mut verdicts = Vec::new();
    if let Some(budget) = max_stall {
        let mut verdict = judge_stalls(budget, &stories);
        // Several stalls in one turn hold the loop up for their sum.
        if verdict.is_met && budget > profile.threshold && has_turn_over(budget, &profile) {
            traces.scope.threshold = budget;
            verdict = judge_stalls(budget, &Stories::new(&traces.analyse()?));
        }
        verdicts.push(verdict);
    }
    if let Some(budget) = max_p99_delay {
        let mut verdict =
            judge_p99("loop delay", LoopProfile::loop_delay, budget, &profile, &stories);
        if !verdict.is_met {
            verdict.evidence = stalls_over(budget, &mut traces)?;
        }
        verdicts.push(verdict);
    }
    verdicts.extend(max_p99_lateness.map(|budget| judge_lateness(budget, &profile, &stories)));

    // A reader that has gone away must not change the status.
    let _ = anstream::stdout().write_all(render(&verdicts, &profile, &stories).as_bytes());
    if verdicts.iter().any(|verdict| !verdict.is_met) {
        return Ok(ExitCode::FAILURE);
    }
    if !allow_lost_events && let Some(doubt) = doubt(&profile, max_stall) {
        bail!("{doubt}, so it may hide a failure (--allow-lost-events passes it anyway)");
    }
    Ok(ExitCode::SUCCESS)
}

fn has_turn_over(budget: u64, profile: &Profile) -> bool {
    profile.loops.iter().any(|it| it.turns.max() > Some(budget))
}

fn judge_stalls(budget: u64, stories: &Stories) -> Verdict {
    let Some(longest) = stories.stalls().next() else {
        let finding = format!("no stall is longer than {}", duration(budget));
        return Verdict { is_met: true, finding, evidence: Vec::new() };
    };
    let is_met = longest.duration <= budget;
    let finding =
        format!("the longest stall is {}, {}", duration(longest.duration), against(budget, is_met));
    let evidence = match is_met {
        true => Vec::new(),
        false => [stories.stall_story(longest), stories.other_stalls(Some(longest))].concat(),
    };
    Verdict { is_met, finding, evidence }
}

fn against(budget: u64, is_met: bool) -> String {
    format!("{} the budget of {}", if is_met { "within" } else { "over" }, duration(budget))
}

/// Judges the worst loop, since idle loops would hide it in a sum.
fn judge_p99(
    name: &str,
    dist_of: fn(&LoopProfile) -> Dist,
    budget: u64,
    profile: &Profile,
    stories: &Stories,
) -> Verdict {
    let loops = profile.loops.iter().enumerate().filter(|(index, _)| stories.matters[*index]);
    let worst = loops.filter_map(|(index, it)| Some((dist_of(it).quantile(0.99)?, index))).max();
    let is_met = worst.is_none_or(|(p99, _)| p99 <= budget);
    let finding = match worst {
        None => format!("there is no {name} to measure"),
        Some((p99, index)) => {
            let place = match profile.loops.len() {
                1 => String::new(),
                _ => format!(" on loop {index} ({})", profile.loops[index].label()),
            };
            format!("the p99 of {name} is {}{place}, {}", duration(p99), against(budget, is_met))
        }
    };
    Verdict { is_met, finding, evidence: Vec::new() }
}

fn judge_lateness(budget: u64, profile: &Profile, stories: &Stories) -> Verdict {
    let lateness = |it: &LoopProfile| it.timer_lateness.clone();
    let mut verdict = judge_p99("timer lateness", lateness, budget, profile, stories);
    let mut timers = profile.delays.iter().filter(|delay| delay.scheduled.is_some());
    if let Some(delay) = timers.find(|delay| !verdict.is_met && stories.matters[delay.loop_index]) {
        let behind = delay.blame.first().and_then(|part| profile.stall_behind(delay, part));
        verdict.evidence = stories.delay_story(delay, behind);
    }
    verdict
}

/// Only turns that are longer than a budget can take the loop delay over it.
fn stalls_over(budget: u64, traces: &mut Traces) -> anyhow::Result<Vec<String>> {
    traces.scope.threshold = budget;
    let lines = Stories::new(&traces.analyse()?).other_stalls(None);
    let hint =
        "No one stall explains it. Loading modules at start-up counts too: --from leaves that out.";
    Ok(if lines.is_empty() { vec![hint.to_owned()] } else { lines })
}

/// Why meeting the budgets proves too little, if it does.
fn doubt(profile: &Profile, max_stall: Option<u64>) -> Option<String> {
    let is_too_fine = |budget: &u64| {
        profile.detail_from > 0 && *budget < DEFAULT_THRESHOLD && has_turn_over(*budget, profile)
    };
    if profile.has_lost_events() {
        return Some("the trace has lost events".to_owned());
    }
    max_stall.filter(is_too_fine).map(|_| {
        let [start, kept] = [profile.detail_from, DEFAULT_THRESHOLD].map(duration);
        format!("of its first {start} the trace kept only the stalls over {kept}")
    })
}

fn render(verdicts: &[Verdict], profile: &Profile, stories: &Stories) -> String {
    let mut lines = Vec::new();
    for Verdict { is_met, finding, evidence } in verdicts {
        let mark = if *is_met { paint(GOOD, "ok  ") } else { paint(BAD, "FAIL") };
        lines.push(format!("{mark} {finding}"));
        lines.extend(indented(evidence.clone()));
    }
    let left_out = stories.matters.iter().filter(|matters| !**matters).count() as u64;
    let left_out = (left_out > 0).then(|| {
        format!("Left out: {} that ran none of the program's own code.", counted(left_out, "loop"))
    });
    lines.extend(left_out.into_iter().chain(profile.warnings()).map(|it| paint(WARNING, it)));
    lines.join("\n") + "\n"
}
