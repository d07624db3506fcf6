//! The words and numbers that all outputs share.

mod naming;
mod numbers;
mod printable;

use lagtrace_analysis::{Bound, OTHER, Scope, UNRECORDED};
use lagtrace_format::{Outcome, kind};

use crate::clock;
pub use naming::{Naming, route_before};
pub use numbers::{counted, duration, duration_or_dash, milliseconds, number, percent};
pub use printable::printable;

/// The kind of work in words: `timer`, `fs.readFile callback`, `garbage collection`.
pub fn kind_in_words(kind: &str) -> String {
    match kind {
        kind::TIMEOUT => "timer".to_owned(),
        kind::SCRIPT => "entry script".to_owned(),
        kind::MICROTASK => "promise job".to_owned(),
        kind::GC => "garbage collection".to_owned(),
        kind::LOOP => "the loop itself".to_owned(),
        "v8.task" => "V8's own work".to_owned(),
        OTHER => "other callbacks".to_owned(),
        UNRECORDED => "not recorded".to_owned(),
        kind::INTERVAL | kind::IMMEDIATE | kind::TICK | kind::TASK | kind::DESCHEDULED => {
            kind.to_owned()
        }
        _ => format!("{} callback", printable(kind)),
    }
}

/// How a request ended, in a word.
pub fn outcome_name(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Answered => "answered",
        Outcome::Aborted => "aborted",
        Outcome::Opened => "opened",
        Outcome::Job => "job",
    }
}

/// A few words for each way in which a scope is narrowed.
pub fn narrowing(scope: &Scope) -> Vec<String> {
    let mut parts = Vec::new();
    let words = |bound| match bound {
        Bound::Elapsed(time) => duration(time),
        Bound::WallClock(time) => clock::in_full(time),
    };
    parts.extend(scope.from.map(|from| format!("from {}", words(from))));
    parts.extend(scope.to.map(|to| format!("up to {}", words(to))));
    let routes = scope.routes.iter().map(|route| printable(route).into_owned()).collect();
    let loops: Vec<_> = scope.loops.iter().map(usize::to_string).collect();
    let phases: Vec<_> = scope.phases.iter().map(ToString::to_string).collect();
    for (noun, items) in [("loop", loops), ("phase", phases), ("route", routes)] {
        if !items.is_empty() {
            parts.push(format!("{noun} {}", items.join(", ")));
        }
    }
    parts
}
