//! Histograms, stalls and blame from a lagtrace trace.
//!
//! An [`Analyzer`] streams a trace into a [`Profile`], the same way for every runtime. All that
//! lagtrace shows is made from a profile, by `lagtrace-report`.
//!
//! ```
//! use lagtrace_analysis::{Analyzer, Options};
//! use lagtrace_format::*;
//!
//! # let scratch = tempfile::tempdir()?;
//! # let folder = Folder::create(&scratch.path().join("trace"), DEFAULT_MAX_BYTES)?;
//! const MS: u64 = 1_000_000;
//! let mut writer = Writer::create(&folder, &LoopInfo::new(Runtime::Builtin, "main"), Lane::Main)?;
//! let read = writer.names().work("fs.readFile", &Site::at("app.js", 6));
//! let timer = writer.names().work(kind::TIMEOUT, &Site::at("app.js", 2));
//! writer.write(0, Event::Start { work: read, ready: Ready::Unknown });
//! let ready = Ready::Timer { deadline: 200 * MS, period: 200 * MS };
//! writer.write(300 * MS, Event::Start { work: timer, ready });
//! writer.write(301 * MS, Event::Finish);
//! drop(writer);
//!
//! let profile = Analyzer::open(folder, Options::default())?.finish();
//! let delay = &profile.delays[0];
//! assert_eq!((delay.late, delay.blame[0].work.site.line), (100 * MS, Some(6)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod code;
mod coverage;
mod digest;
mod engine;
mod kept_map;
mod live;
mod metric;
mod name_keeper;
mod profile;
mod recovery;
mod run;
mod site_names;
mod source_maps;
mod sources;
mod symbols;
mod traces;
mod wall_clock;

pub use code::{Busy, CommonStack, FunctionId, HotSpot, common_stack, hot_spots};
pub use coverage::{Coverage, is_launcher};
pub use digest::Keeper;
pub use engine::{Activity, Analyzer, DEFAULT_THRESHOLD, Observer, Options, ROUND, Slice};
pub use lagtrace_format::{self as format, MILLISECOND};
pub use live::Live;
pub use metric::Metric;
pub use name_keeper::NameKeeper;
pub use profile::*;
pub use recovery::Recovery;
pub use run::{Run, SiteTotals};
pub use site_names::SiteNames;
pub use source_maps::SourceMaps;
pub use sources::Sources;
pub use traces::{Bound, Scope, Traces};
pub use wall_clock::WallClock;

/// Why a trace could not be analysed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It could not be opened.
    #[error(transparent)]
    Trace(#[from] lagtrace_format::Error),
    /// Nothing of it is readable.
    #[error("{} is damaged: none of its segments can be read", .0.display())]
    Unreadable(std::path::PathBuf),
    /// The [`Scope`] names a time of day, and the trace has none.
    #[error("the trace has no times of day: give a duration from its start, such as 90s")]
    NoWallClock,
    /// The [`Scope`] names a time that the clock showed at these two seconds of the trace.
    #[error("the clock was set back over that time, so it is both {:.3}s and {:.3}s into the trace: give one of these", .0[0], .0[1])]
    AmbiguousTime([f64; 2]),
    /// The [`Scope`] names a route that the traces lack.
    #[error("there is no route {route}: the trace has {}", if known.is_empty() { "no requests".to_owned() } else { known.join(", ") })]
    NoSuchRoute {
        /// The route that was asked for.
        route: String,
        /// Some of those that there are.
        known: Vec<String>,
    },
    /// The [`Scope`] names a loop that the traces lack.
    #[error("there is no loop {index}: the trace has {count} loop{}, numbered from 0", if *count == 1 { "" } else { "s" })]
    NoSuchLoop {
        /// The loop that was asked for.
        index: usize,
        /// How many there are.
        count: usize,
    },
}
