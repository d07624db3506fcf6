//! Holds a trace to latency budgets, and names who is to blame where one is exceeded.

use lagtrace_analysis::{DEFAULT_THRESHOLD, Delay, Dist, LoopProfile, Profile, Traces};
use lagtrace_format::Origin;

use crate::findings::{Finding, Survey, Urgency};
use crate::terminal::story::Stories;
use crate::terminal::{BAD, GOOD, WARNING, indented, paint, ranking, routes};
use crate::text::{Naming, counted, duration, printable};
use crate::warnings;

const MAX_FINDINGS: usize = 5;

/// In nanoseconds. With none at all, `max_stall` is the stall threshold.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Budgets {
    /// The longest stall allowed.
    pub max_stall: Option<u64>,
    /// The highest 99th percentile of loop delay allowed, on each loop.
    pub max_p99_delay: Option<u64>,
    /// The highest 99th percentile of timer lateness allowed, on each loop.
    pub max_p99_lateness: Option<u64>,
    /// The highest 99th percentile of the wait for the loop allowed, for each route.
    pub max_p99_loop_wait: Option<u64>,
}

/// What became of the budgets.
pub struct Outcome {
    /// Whether all are met.
    pub is_met: bool,
    /// A verdict on each, for a terminal.
    pub text: String,
    /// Why meeting them proves too little, if it does.
    pub doubt: Option<String>,
}

/// Why a trace cannot be held to budgets.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It could not be analysed.
    #[error(transparent)]
    Analysis(#[from] lagtrace_analysis::Error),
    /// It lacks what was to be judged.
    #[error("the trace has {0}, so there is nothing to check")]
    NothingToCheck(&'static str),
    /// The program is missing from it. This says which, and why.
    #[error("there is nothing to check. {0}")]
    Unrecorded(String),
}

struct Verdict {
    is_met: bool,
    finding: String,
    /// Who is to blame.
    evidence: Vec<String>,
}

impl Budgets {
    /// Reads the traces, more than once if a budget needs another threshold.
    pub fn check(mut self, mut traces: Traces) -> Result<Outcome, Error> {
        if self == Self::default() {
            self.max_stall = Some(traces.scope.threshold);
        }
        traces.scope.threshold = traces.scope.threshold.min(self.max_stall.unwrap_or(u64::MAX));
        let profile = traces.analyse()?;
        if let Some(missing) = crate::unrecorded::missing_program(&profile) {
            return Err(Error::Unrecorded(missing));
        }
        if profile.loops.is_empty() {
            return Err(Error::NothingToCheck("no loop in it"));
        }
        if profile.loops.iter().all(|on| on.duration() == 0) {
            return Err(Error::NothingToCheck("no recorded time in this range"));
        }

        let survey = Survey::of(&profile);
        let mut verdicts = Vec::new();
        if let Some(budget) = self.max_stall {
            let mut verdict = judge_stalls(budget, &profile, &survey);
            // Several stalls in one turn hold the loop up for their sum.
            if verdict.is_met && budget > profile.threshold && has_turn_over(budget, &profile) {
                traces.scope.threshold = budget;
                let coarser = traces.analyse()?;
                verdict = judge_stalls(budget, &coarser, &Survey::of(&coarser));
            }
            verdicts.push(verdict);
        }
        if let Some(budget) = self.max_p99_delay {
            let mut verdict =
                judge_p99("loop delay", LoopProfile::loop_delay, budget, &profile, &survey);
            if !verdict.is_met {
                // Only turns that are longer than a budget can take the loop delay over it.
                traces.scope.threshold = budget;
                let finer = traces.analyse()?;
                let survey = Survey::of(&finer);
                verdict.evidence = evidence(&Vec::from_iter(&survey.findings), &finer);
            }
            verdicts.push(verdict);
        }
        if let Some(budget) = self.max_p99_lateness {
            verdicts.push(judge_lateness(budget, &profile, &survey));
        }
        if let Some(budget) = self.max_p99_loop_wait {
            verdicts.push(judge_loop_wait(budget, &profile, &survey)?);
        }
        Ok(Outcome {
            is_met: verdicts.iter().all(|verdict| verdict.is_met),
            text: render(&verdicts, &profile, &survey),
            doubt: doubt(&profile, self.max_stall),
        })
    }
}

fn has_turn_over(budget: u64, profile: &Profile) -> bool {
    profile.loops.iter().any(|on| on.turns.max() > Some(budget))
}

fn judge_stalls(budget: u64, profile: &Profile, survey: &Survey) -> Verdict {
    let counts = |finding: &&Finding| finding.count > 0 && !is_harmless_start_up(finding, profile);
    let mut findings: Vec<_> = survey.findings.iter().filter(counts).collect();
    let Some(longest) = findings.iter().map(|finding| finding.longest).max() else {
        let finding = format!("no stall is longer than {}", duration(budget));
        return Verdict { is_met: true, finding, evidence: Vec::new() };
    };
    let is_met = longest <= budget;
    let finding =
        format!("the longest stall is {}, {}", duration(longest), against(budget, is_met));
    findings.retain(|finding| finding.longest > budget);
    Verdict { is_met, finding, evidence: evidence(&findings, profile) }
}

/// The analysis sets start-up apart unless it held up a timer, or was the whole program.
fn is_harmless_start_up(finding: &Finding, profile: &Profile) -> bool {
    let is_set_apart =
        |&(index, _): &(usize, u64)| profile.loops[index].turns.max() < Some(finding.longest / 2);
    let has_timer = finding
        .victims
        .iter()
        .map(|&index| &profile.delays[index])
        .any(|delay| delay.scheduled.is_some() && delay.victim.site.origin == Origin::User);
    let has_gone_on = |&(index, _): &(usize, u64)| profile.loops[index].idle > profile.threshold;
    finding.urgency == Urgency::StartUp
        && !has_timer
        && finding.loops.iter().all(|on| is_set_apart(on) || has_gone_on(on))
}

/// The first finding's story, and a row for each if there are more.
fn evidence(findings: &[&Finding], profile: &Profile) -> Vec<String> {
    let Some(first) = findings.first() else { return Vec::new() };
    let mut lines = Stories { profile }.finding_story(first);
    if findings.len() > 1 {
        lines.extend(ranking::findings(findings, MAX_FINDINGS, profile));
    }
    lines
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
    survey: &Survey,
) -> Verdict {
    let loops = profile.loops.iter().enumerate().filter(|(index, _)| survey.matters[*index]);
    let worst = loops.filter_map(|(index, on)| Some((dist_of(on).quantile(0.99)?, index))).max();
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

fn judge_lateness(budget: u64, profile: &Profile, survey: &Survey) -> Verdict {
    let lateness = |on: &LoopProfile| on.timer_lateness.clone();
    let mut verdict = judge_p99("timer lateness", lateness, budget, profile, survey);
    let is_timer = |delay: &&Delay| delay.scheduled.is_some() && survey.matters[delay.loop_index];
    if let Some(delay) = profile.delays.iter().find(is_timer).filter(|_| !verdict.is_met) {
        let stories = Stories { profile };
        verdict.evidence = stories.delay_story(delay);
        if let Some(part) = delay.blame.first() {
            verdict.evidence.extend(stories.evidence(part.loop_index, part.place(), None));
        }
    }
    verdict
}

/// Judges the worst route, since a quick one with many requests would hide it in a sum.
fn judge_loop_wait(budget: u64, profile: &Profile, survey: &Survey) -> Result<Verdict, Error> {
    let waits =
        survey.routes.iter().filter_map(|route| Some((route.loop_wait.quantile(0.99)?, route)));
    let (p99, route) =
        waits.max_by_key(|&(p99, _)| p99).ok_or(Error::NothingToCheck("no request in it"))?;
    let is_met = p99 <= budget;
    let finding = format!(
        "the p99 of loop wait is {} for {}, {}",
        duration(p99),
        printable(&route.name),
        against(budget, is_met)
    );
    let evidence = if is_met { Vec::new() } else { routes::story(route, survey, profile).0 };
    Ok(Verdict { is_met, finding, evidence })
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

fn render(verdicts: &[Verdict], profile: &Profile, survey: &Survey) -> String {
    let mut lines = Vec::new();
    for Verdict { is_met, finding, evidence } in verdicts {
        let mark = if *is_met { paint(GOOD, "ok  ") } else { paint(BAD, "FAIL") };
        lines.push(format!("{mark} {finding}"));
        lines.extend(indented(evidence.clone()));
    }
    let left_out = survey.matters.iter().filter(|matters| !**matters).count() as u64;
    let left_out = (left_out > 0).then(|| {
        format!("Left out: {} that ran none of the program's own code.", counted(left_out, "loop"))
    });
    lines.extend(left_out.into_iter().chain(warnings(profile)).map(|line| paint(WARNING, line)));
    lines.join("\n") + "\n"
}
