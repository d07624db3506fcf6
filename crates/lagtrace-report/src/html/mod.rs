//! The HTML report: one file that works offline.
//!
//! The findings are plain markup. The charts are drawn by the scripts in `js/` from the report's
//! data, whose parts each have a limit, so the file's size does not grow with the trace's.
//!
//! ```
//! use lagtrace_report::html::{self, Timeline};
//! use lagtrace_analysis::{Analyzer, Options};
//! # use lagtrace_format::*;
//! # let scratch = tempfile::tempdir()?;
//! # let folder = Folder::create(&scratch.path().join("trace"), DEFAULT_MAX_BYTES)?;
//! # let info = LoopInfo::new(Runtime::Builtin, "main");
//! # Writer::create(&folder, &info, Lane::Main)?.write(1_000, Event::Finish);
//!
//! let profile = Analyzer::open(folder.clone(), Options::default())?.finish();
//! let mut timeline = Timeline::new(&profile, 0);
//! Analyzer::open(folder, Options::default())?.observed_by(&mut timeline).finish();
//! let mut page = Vec::new();
//! html::write(&profile, timeline, &Default::default(), &mut page)?;
//! assert!(String::from_utf8(page)?.contains("No stalls"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cards;
mod data;
mod flame;
mod heat;
mod page;
mod percentiles;
mod sites;
mod timeline;
mod works;

use std::io::{self, BufWriter, Write};

use base64::Engine;
use flate2::{Compression, write::GzEncoder};

use crate::text::Naming;

pub use timeline::Timeline;

use crate::findings::{self, Finding};
use crate::text;
use lagtrace_analysis::{Dist, LoopProfile, Profile, Scope};

/// A profile with what several parts of the report need of it.
struct Report<'a> {
    profile: &'a Profile,
    narrowing: Vec<String>,
    findings: Vec<Finding>,
    /// For each loop, a name that no other has.
    labels: Vec<String>,
    loop_delays: Vec<Dist>,
}

impl Report<'_> {
    fn is_empty(&self) -> bool {
        self.profile.loops.iter().all(|it| it.duration() == 0)
    }
}

/// Writes the report. `timeline` is the one that was made for this profile, and `scope` is the
/// part of the traces that it covers.
pub fn write(
    profile: &Profile,
    timeline: Timeline,
    scope: &Scope,
    out: &mut dyn Write,
) -> io::Result<()> {
    let report = Report {
        profile,
        narrowing: text::narrowing(scope),
        findings: findings::find(profile),
        labels: loop_labels(&profile.loops),
        loop_delays: profile.loops.iter().map(LoopProfile::loop_delay).collect(),
    };
    // As base64, no name in the data can end its element.
    let mut packed = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(3)));
    serde_json::to_writer(&mut packed, &data::collect(&report, timeline))?;
    let data = base64::prelude::BASE64_STANDARD.encode(packed.into_inner()?.finish()?);
    out.write_all(page::render(&report, &data).into_string().as_bytes())
}

/// Each loop's number and thread, with its host, program and process where those tell loops apart.
fn loop_labels(loops: &[LoopProfile]) -> Vec<String> {
    if let [only] = loops {
        return vec![works::clip(only.label())];
    }
    let has_hosts = loops.iter().any(|it| it.info.host != loops[0].info.host);
    let has_programs = loops.iter().any(|it| it.info.program != loops[0].info.program);
    let has_processes = loops.iter().any(|it| it.info.pid != loops[0].info.pid);
    let label = |(index, it): (usize, &LoopProfile)| {
        let host = has_hosts.then(|| it.info.host.clone());
        let name = if has_programs { it.label() } else { it.info.thread.clone() };
        let process = has_processes.then(|| format!("(pid {})", it.info.pid));
        let words: Vec<_> = [host, Some(name), process].into_iter().flatten().collect();
        works::clip(format!("{index}: {}", text::printable(&words.join(" "))))
    };
    loops.iter().enumerate().map(label).collect()
}
