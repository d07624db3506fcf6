//! What the rules know of one finding, and the advice that several of them share.

use lagtrace_analysis::{CommonStack, LoopProfile, OwnCode, Profile, Stall, package_at};
use lagtrace_format::{Origin, Runtime, Site};

use super::finding::Finding;
use crate::text::{Naming, kind_in_words, printable};

/// What the stalled code is written for. A remedy has to name what exists there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    JavaScript,
    Tokio,
    /// Rust on lagtrace's own loop.
    RustLoop,
}

impl Platform {
    pub fn of(on: &LoopProfile) -> Self {
        let is_rust = |site: &Site| site.file.as_deref().map(|file| file.ends_with(".rs"));
        let mut languages = on.callbacks.iter().filter_map(|row| is_rust(&row.work.site));
        match on.info.runtime {
            Runtime::Tokio => Self::Tokio,
            Runtime::Builtin | Runtime::Other if languages.next() == Some(true) => Self::RustLoop,
            Runtime::Builtin | Runtime::Node | Runtime::Other => Self::JavaScript,
        }
    }

    /// Where to move work that would block the loop.
    pub fn elsewhere(self) -> &'static str {
        match self {
            Self::JavaScript => "a worker thread (`node:worker_threads`)",
            Self::Tokio => "`tokio::task::spawn_blocking`",
            Self::RustLoop => "`Loop::spawn_blocking`",
        }
    }

    /// How to let the loop turn in the middle of long work.
    pub fn yielding(self) -> &'static str {
        match self {
            Self::JavaScript => "`setImmediate`",
            Self::Tokio => "`tokio::task::yield_now().await`",
            Self::RustLoop => "`Loop::set_immediate`",
        }
    }
}

pub struct Case<'a> {
    pub finding: &'a Finding,
    /// One of its stalls that is like most, if it has any.
    pub stall: Option<&'a Stall>,
    pub platform: Platform,
    pub on: &'a LoopProfile,
    /// The frames inside the place that much of the time went through, outermost first.
    callees: Vec<&'a Site>,
    /// The calls on the line at which that time was spent. They tell which built-in
    /// function ran, as those seldom have frames of their own.
    hot_calls: String,
}

impl<'a> Case<'a> {
    pub fn new(
        finding: &'a Finding,
        stall: Option<&'a Stall>,
        common: CommonStack<'a>,
        profile: &'a Profile,
    ) -> Self {
        let on = &profile.loops[finding.loop_index];
        let hot_line =
            common.frames.iter().find(|site| site.file.is_some()).filter(|_| common.ends_here);
        let hot_calls =
            hot_line.map(|site| profile.sources.calls(site, &on.info)).unwrap_or_default();
        let own_code = OwnCode::of(&on.info);
        let callees = common.frames.into_iter().take_while(|site| !own_code.has(site));
        let mut callees: Vec<_> = callees.collect();
        callees.reverse();
        Self { finding, stall, platform: Platform::of(on), on, callees, hot_calls }
    }

    /// The frames inside the place, outermost first.
    pub fn callees(&self) -> impl DoubleEndedIterator<Item = &'a Site> {
        self.callees.iter().copied()
    }

    /// Whether one of the [callees](Self::callees) has one of these texts in its name.
    pub fn calls(&self, texts: &[&str]) -> bool {
        self.callees().filter_map(|site| site.function.as_deref()).any(|name| has_any(name, texts))
    }

    /// Whether one of them has one of these texts in its file's name.
    pub fn enters(&self, texts: &[&str]) -> bool {
        self.callees().filter_map(|site| site.file.as_deref()).any(|file| has_any(file, texts))
    }

    /// The first of these packages that one of them is in.
    pub fn package_among(&self, packages: &[&'static str]) -> Option<&'static str> {
        let entered = |package: &&str| self.callees().any(|site| package_at(site) == Some(package));
        packages.iter().copied().find(entered)
    }

    /// Whether the line at which the time was spent makes one of these calls.
    pub fn line_calls(&self, texts: &[&str]) -> bool {
        has_any(&self.hot_calls, texts)
    }

    /// The innermost callee that is a package's, unless that is the place itself.
    pub fn package_frame(&self) -> Option<&'a Site> {
        let frame = self.callees().rfind(|site| site.origin == Origin::Library)?;
        (frame.file != self.finding.place.file).then_some(frame)
    }

    /// Whether the thread was off the CPU for most of the stall, if that was measured.
    pub fn is_off_cpu(&self) -> Option<bool> {
        self.stall?.was_blocked()
    }

    /// The user's code, as the subject of a sentence.
    pub fn who(&self) -> String {
        let Finding { culprit, through, place, .. } = self.finding;
        let label = self.on.path_label(&culprit.site, through.as_ref(), place);
        match (self.finding.main_routes(), label) {
            ([(route, _)], Some(label)) => format!("In {}, {label}", printable(route)),
            ([(route, _)], None) => printable(route).into_owned(),
            (_, Some(label)) => label,
            (_, None) => format!("Unnamed code ({})", kind_in_words(&culprit.kind)),
        }
    }

    /// ` at render (app.js:6)`, or nothing if the place is not known.
    pub fn at(&self) -> String {
        let label = self.on.site_label(&self.finding.place);
        label.map(|label| format!(" at {label}")).unwrap_or_default()
    }

    /// The culprit's kind, as the recorder calls it.
    pub fn kind(&self) -> String {
        printable(&self.finding.culprit.kind).into_owned()
    }
}

fn has_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}
