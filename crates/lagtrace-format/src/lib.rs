//! The event vocabulary of lagtrace, with the writer and reader of its traces.
//!
//! A trace is a [`Folder`] of segment files. Each loop writes a few [lanes](Lane) of [`Event`]s
//! through a [`Writer`], and a [`Reader`] gives them back in order of time. All times are
//! nanoseconds of the monotonic clock, kept to the nearest 10 ns below.
//!
//! ```
//! use lagtrace_format::*;
//!
//! # let scratch = tempfile::tempdir()?;
//! # let path = scratch.path().join("example.lagtrace");
//! let folder = Folder::create(&path, DEFAULT_MAX_BYTES)?;
//! let info = LoopInfo::new(Runtime::Builtin, "main");
//! let mut writer = Writer::create(&folder, &info, Lane::Main)?;
//! let work = writer.names().work(kind::TIMEOUT, &Site::at("app.js", 2));
//! writer.write(1_000, Event::Start { work, ready: Ready::Unknown });
//! writer.write(5_000, Event::Finish);
//! drop(writer);
//!
//! let mut names = Names::default();
//! let mut times = Vec::new();
//! let mut reader = Reader::open(folder)?;
//! reader.loops[0].read_until(u64::MAX, &mut names, |record, _| times.push(record.at));
//! assert_eq!(times, [1_000, 5_000]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod cargo;
mod error;
mod event;
mod folder;
pub mod kind;
mod layout;
mod loop_info;
mod names;
mod read;
mod runs;
mod site;
pub mod source_maps;
mod sys;
mod unrecorded;
mod write;

pub use error::Error;
pub use event::{Event, OTHER_ROUTES, Outcome, Phase, Ready, Record, Request, RequestId};
pub use folder::{DEFAULT_MAX_BYTES, Folder, Lane, SegmentFile};
pub use layout::{MAX_STACK_DEPTH, MILLISECOND, VERSION};
pub use loop_info::{LoopInfo, Runtime};
pub use names::{Names, SiteId, StackId, TextId, Work, WorkId};
pub use read::{Clocks, LoopReader, Losses, Reader};
pub use runs::Endings;
pub use site::{Address, FileStamp, Origin, Site};
pub use sys::{clock_id, create_private_file};
pub use unrecorded::Unrecorded;
pub use write::{Upkeep, Writer, segments_started};
