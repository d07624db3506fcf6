//! Holds a trace to latency budgets, and names who is to blame where one is exceeded.

use lagtrace_analysis::{DEFAULT_THRESHOLD, Dist, LoopProfile, Profile, Traces};

use crate::terminal::story::Stories;
use crate::terminal::{BAD, GOOD, WARNING, indented, paint};
use crate::text::{Naming, counted, duration};
use crate::warnings;

/// In nanoseconds. With none at all, `max_stall` is the stall threshold.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Budgets {
    /// The longest stall allowed.
    pub max_stall: Option<u64>,
    /// The highest 99th percentile of loop delay allowed, on each loop.
    pub max_p99_delay: Option<u64>,
    /// The highest 99th percentile of timer lateness allowed, on each loop.
    pub max_p99_lateness: Option<u64>,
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
        if profile.loops.is_empty() {
            return Err(Error::NothingToCheck("no loop in it"));
        }
        if profile.loops.iter().all(|on| on.duration() == 0) {
            return Err(Error::NothingToCheck("no recorded time in this range"));
        }

        let stories = Stories::new(&profile);
        let mut verdicts = Vec::new();
        if let Some(budget) = self.max_stall {
            let mut verdict = judge_stalls(budget, &stories);
            // Several stalls in one turn hold the loop up for their sum.
            if verdict.is_met && budget > profile.threshold && has_turn_over(budget, &profile) {
                traces.scope.threshold = budget;
                verdict = judge_stalls(budget, &Stories::new(&traces.analyse()?));
            }
            verdicts.push(verdict);
        }
        if let Some(budget) = self.max_p99_delay {
            let mut verdict =
                judge_p99("loop delay", LoopProfile::loop_delay, budget, &profile, &stories);
            if !verdict.is_met {
                verdict.evidence = stalls_over(budget, &mut traces)?;
            }
            verdicts.push(verdict);
        }
        if let Some(budget) = self.max_p99_lateness {
            verdicts.push(judge_lateness(budget, &profile, &stories));
        }
        Ok(Outcome {
            is_met: verdicts.iter().all(|verdict| verdict.is_met),
            text: render(&verdicts, &profile, &stories),
            doubt: doubt(&profile, self.max_stall),
        })
    }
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
fn stalls_over(budget: u64, traces: &mut Traces) -> Result<Vec<String>, Error> {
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
    lines.extend(left_out.into_iter().chain(warnings(profile)).map(|it| paint(WARNING, it)));
    lines.join("\n") + "\n"
}
