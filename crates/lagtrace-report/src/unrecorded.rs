//! Names the processes that ran unrecorded.

use lagtrace_analysis::Profile;
use lagtrace_analysis::format::Unrecorded;

use crate::text::{counted, printable};

const MAX_NAMED: usize = 5;

/// If the program that was to be judged is missing, the words with which a report must open.
pub fn missing_program(profile: &Profile) -> Option<String> {
    let coverage = &profile.coverage;
    if !coverage.lacks_program() {
        return None;
    }
    let mut sentences = name(&coverage.programs);
    if !coverage.only_launchers.is_empty() {
        let launchers = coverage.only_launchers.join(" and ");
        sentences.push(format!("The trace holds only {launchers}, whose job is to start others."));
    }
    Some(format!("The program was not recorded. {}", sentences.join(" ")))
}

/// A sentence for each helper that the recorded program started.
pub fn helpers(profile: &Profile) -> Vec<String> {
    name(&profile.coverage.helpers)
}

/// An entry of the JSON report's `unrecorded`.
#[derive(serde::Serialize)]
pub(crate) struct JsonUnrecorded<'a> {
    program: &'a str,
    pid: Option<u32>,
    count: u64,
    reason: &'a str,
    helper: bool,
}

pub(crate) fn json(profile: &Profile) -> Vec<JsonUnrecorded<'_>> {
    let lists = [(&profile.coverage.programs, false), (&profile.coverage.helpers, true)];
    let entries = lists.into_iter().flat_map(|(list, helper)| {
        list.iter().map(move |Unrecorded { program, pid, count, reason, .. }| JsonUnrecorded {
            program,
            pid: *pid,
            count: *count,
            reason,
            helper,
        })
    });
    entries.collect()
}

fn name(list: &[Unrecorded]) -> Vec<String> {
    let mut sentences = Vec::from_iter(list.iter().take(MAX_NAMED).map(sentence));
    if list.len() > MAX_NAMED {
        let others = counted((list.len() - MAX_NAMED) as u64, "other program");
        sentences.push(format!("So did {others}; --json lists them."));
    }
    sentences
}

fn sentence(process: &Unrecorded) -> String {
    let which = match (process.count, process.pid) {
        (1, Some(pid)) => format!(" (process {pid})"),
        (1, None) => String::new(),
        (count, _) => format!(" ({count} times)"),
    };
    let (program, reason) = (printable(&process.program), printable(&process.reason));
    format!("{program}{which} ran unrecorded, because {reason}.")
}
