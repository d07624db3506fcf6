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
mod error;
mod gzip;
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
mod timeline;
mod traces;
mod wall_clock;

pub use code::{Busy, CommonStack, FunctionId, HotSpot, common_stack, hot_spots};
pub use coverage::{Coverage, is_launcher};
pub use digest::Keeper;
pub use engine::{
    Activity, Analyzer, DEFAULT_THRESHOLD, Observer, Options, ROUND, Slice, Subjects,
};
pub use error::Error;
pub use lagtrace_format::{self as format, MILLISECOND};
pub use live::Live;
pub use metric::Metric;
pub use name_keeper::NameKeeper;
pub use profile::*;
pub use recovery::Recovery;
pub use run::{Run, SiteTotals};
pub use site_names::SiteNames;
pub use sources::Sources;
pub use timeline::{Block, HeatMaps, MAX_DRAWN_REQUESTS, Measure, Tracks};
pub use traces::{Bound, Scope, Traces};
pub use wall_clock::WallClock;
