//! What the rules know of one stall, and the advice that several of them share.

use lagtrace_analysis::{LoopProfile, Stall};
use lagtrace_format::{Origin, Runtime, Site};
use rustc_hash::FxHashMap;

use crate::source;
use crate::text::{Naming, kind_in_words, printable};

/// A longer line is minified, and says nothing of what ran.
const MAX_TELLING_LINE: usize = 160;

/// The source lines that have been read so far.
pub type SourceLines = FxHashMap<Site, String>;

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
        let mut languages = on.callbacks.iter().filter_map(|it| is_rust(&it.work.site));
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
    pub stall: &'a Stall,
    pub platform: Platform,
    /// The source of the innermost sampled line, if that is here to read. It tells which built-in
    /// function ran, as those seldom have frames of their own.
    pub hot_line: &'a str,
    on: &'a LoopProfile,
}

impl<'a> Case<'a> {
    pub fn new(stall: &'a Stall, on: &'a LoopProfile, lines: &'a mut SourceLines) -> Self {
        let read = |site: &Site| {
            let (_, text) = source::lines(site, &on.info, 0).pop()?;
            let code = text.split(" // ").next()?.trim();
            (text.len() <= MAX_TELLING_LINE).then(|| code.to_owned())
        };
        let hot_line = match stall.stack.iter().find(|site| site.file.is_some()) {
            Some(site) => {
                lines.entry(site.clone()).or_insert_with(|| read(site).unwrap_or_default())
            }
            None => "",
        };
        Self { stall, platform: Platform::of(on), hot_line, on }
    }

    /// The frames inside the user's innermost one, outermost first.
    pub fn callees(&self) -> impl Iterator<Item = &'a Site> + use<'a> {
        let stack = &self.stall.stack;
        let inside = stack.iter().position(|site| site.origin == Origin::User);
        stack[..inside.unwrap_or(stack.len())].iter().rev()
    }

    /// Whether one of the [callees](Self::callees) has one of these texts in its name.
    pub fn calls(&self, texts: &[&str]) -> bool {
        let mut names = self.callees().filter_map(|site| site.function.as_deref());
        names.any(|name| texts.iter().any(|text| name.contains(text)))
    }

    /// Whether the thread was off the CPU for most of the stall, if that was measured.
    pub fn is_off_cpu(&self) -> Option<bool> {
        self.stall.was_blocked()
    }

    /// The user's code, as the subject of a sentence.
    pub fn who(&self) -> String {
        let label = self.on.site_label(self.stall.place());
        label.unwrap_or_else(|| {
            format!("Unnamed code ({})", kind_in_words(&self.stall.culprit.kind))
        })
    }

    /// ` at render (app.js:6)`, or nothing if the place is not known.
    pub fn at(&self) -> String {
        let label = self.on.site_label(self.stall.place());
        label.map(|label| format!(" at {label}")).unwrap_or_default()
    }

    /// The culprit's kind, as the recorder calls it.
    pub fn kind(&self) -> String {
        printable(&self.stall.culprit.kind).into_owned()
    }
}
