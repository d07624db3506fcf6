//! The words and numbers that all outputs share.

use std::borrow::Cow;

use lagtrace_analysis::{Bound, Frame, LoopProfile, OTHER, Scope, UNRECORDED};
use lagtrace_format::{Origin, Outcome, Site, Work, kind};

use crate::clock;

/// Nanoseconds as milliseconds.
pub fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}

/// A duration with its unit and about three digits: `840 ns`, `1.25 ms`, `309 ms`, `12.5 s`.
pub fn duration(nanoseconds: u64) -> String {
    let (scale, unit) = match nanoseconds {
        0..1_000 => return format!("{nanoseconds} ns"),
        1_000..999_500 => (1e3, "µs"),
        999_500..9_999_500_000 => (1e6, "ms"),
        9_999_500_000..600_000_000_000 => (1e9, "s"),
        600_000_000_000..36_000_000_000_000 => (60e9, "min"),
        _ => (3600e9, "h"),
    };
    let value = nanoseconds as f64 / scale;
    let decimals = usize::from(value < 9.995) + usize::from(value < 99.95);
    let digits = format!("{value:.decimals$}");
    let digits =
        if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
    format!("{digits} {unit}")
}

/// A duration, or a dash for one that was not measured.
pub fn duration_or_dash(nanoseconds: Option<u64>) -> String {
    nanoseconds.map_or_else(|| "–".to_owned(), duration)
}

/// A whole number with its thousands set off: `1,000,000`.
pub fn number(value: u64) -> String {
    match value {
        0..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

/// A share of 1 in percent, which never rounds something down to nothing.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent < 0.1 => "<0.1%".to_owned(),
        percent if percent > 0.0 && percent < 9.95 || percent > 99.0 && percent < 100.0 => {
            format!("{:.1}%", percent.min(99.9))
        }
        percent => format!("{percent:.0}%"),
    }
}

/// A number with its noun: `1 stall`, `2 stalls`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// Text from the user's program, with all that could steer a terminal or break a line spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |letter: char| {
        letter.is_control()
            || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    text.chars()
        .map(
            |letter| {
                if steers(letter) { letter.escape_default().collect() } else { letter.to_string() }
            },
        )
        .collect()
}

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

/// The route that gets a frame of its own below this one, which stands at `depth` in its stack.
pub fn route_before(frame: &Frame, depth: usize) -> Option<Cow<'_, str>> {
    match frame {
        // Further in it is a collection, inside a callback that has the route already.
        Frame::Work(work) if depth == 1 => work.route.as_deref().map(printable),
        _ => None,
    }
}

/// What things are called on one loop.
pub trait Naming {
    /// `app.js:6`, or as much of that as is known. Like the next three it is [`printable`].
    fn place(&self, site: &Site) -> Option<String>;

    /// `render (app.js:6)`, or as much of that as is known.
    fn site_label(&self, site: &Site) -> Option<String>;

    /// `logIn (auth.js:16) → hash (auth.js:41)`: from a culprit to its place.
    fn path_label(&self, culprit: &Site, through: Option<&Site>, place: &Site) -> Option<String>;

    /// `timeout render (app.js:6)`.
    fn work_label(&self, work: &Work) -> String;

    /// `GET /cart timeout render (app.js:6)`.
    fn routed_label(&self, work: &Work) -> String {
        match &work.route {
            Some(route) => format!("{} {}", printable(route), self.work_label(work)),
            None => self.work_label(work),
        }
    }

    /// The text in a flamegraph's box.
    fn frame_label(&self, frame: &Frame) -> String;

    /// `node server.js main`: the runtime, the program's file name and the thread.
    fn label(&self) -> String;
}

impl Naming for LoopProfile {
    fn place(&self, site: &Site) -> Option<String> {
        let file = printable(self.short_path(site.file.as_deref()?));
        Some(site.line.map_or_else(|| file.to_string(), |line| format!("{file}:{line}")))
    }

    fn site_label(&self, site: &Site) -> Option<String> {
        match (site.function.as_deref().map(printable), self.place(site)) {
            (Some(function), Some(place)) => Some(format!("{function} ({place})")),
            (function, place) => function.map(Cow::into_owned).or(place),
        }
    }

    fn path_label(&self, culprit: &Site, through: Option<&Site>, place: &Site) -> Option<String> {
        let mut steps = Vec::new();
        let mut outer: Option<&Site> = None;
        for site in [Some(culprit), through, Some(place)].into_iter().flatten() {
            let is_same_file = outer.is_some_and(|outer| outer.file == site.file);
            let is_same_function =
                is_same_file && outer.is_some_and(|outer| outer.function == site.function);
            let is_same_line = is_same_file && outer.is_some_and(|outer| outer.line == site.line);
            let step = match (site.origin, &site.function) {
                (_, name) if is_same_line && (is_same_function || name.is_none()) => None,
                // The lines of the runtime's own files mean nothing to a user.
                (Origin::Runtime | Origin::Loader, Some(name)) => {
                    Some(printable(name).into_owned())
                }
                _ if is_same_file => {
                    let file = site
                        .file
                        .as_deref()
                        .and_then(|file| file.rsplit('/').next())
                        .map(Into::into);
                    let function = site.function.clone().filter(|_| !is_same_function);
                    self.site_label(&Site { function, file, ..site.clone() })
                }
                _ => self.site_label(site),
            };
            steps.extend(step);
            outer = Some(site);
        }
        (!steps.is_empty()).then(|| steps.join(" → "))
    }

    fn work_label(&self, work: &Work) -> String {
        let kind = printable(&work.kind);
        self.site_label(&work.site)
            .map_or_else(|| kind.to_string(), |site| format!("{kind} {site}"))
    }

    fn frame_label(&self, frame: &Frame) -> String {
        match frame {
            Frame::Phase(phase) => phase.name().to_owned(),
            Frame::Pool => "pool".to_owned(),
            Frame::Work(work) => self.work_label(work),
            Frame::Span(site) | Frame::Code(site) => {
                self.site_label(site).unwrap_or_else(|| "(unknown)".to_owned())
            }
        }
    }

    fn label(&self) -> String {
        let program = self.info.program.rsplit('/').next().unwrap_or_default();
        let words = [self.info.runtime.name(), program, &self.info.thread];
        printable(&words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
            .into_owned()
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
