//! What the recorders of lagtrace share: the clock, the watchdog and CPU metering.
//!
//! A loop's thread reports what it does to a [`Recorder`]. Other threads, and interrupt handlers,
//! add to the same loop through [`Notes`]. Every few milliseconds, the process's one watchdog
//! thread calls the loop's [`Sampler`].
//!
//! ```
//! use lagtrace_recorder::{LoopInfo, Phase, Ready, Recorder, Runtime, Site, kind};
//!
//! // Records under `lagtrace record`, and only tells the time otherwise.
//! let recorder = Recorder::from_env(LoopInfo::new(Runtime::Builtin, "main"));
//! let work = recorder.work(kind::IMMEDIATE, &Site::at("app.js", 3));
//!
//! let queued = recorder.now();
//! recorder.turn();
//! recorder.enter(recorder.now(), Phase::Check);
//! recorder.start(recorder.now(), work, Ready::Since(queued));
//! recorder.end(recorder.now());
//! recorder.finish();
//! ```
//!
//! Recording works on Linux. Elsewhere every recorder is off.

mod arrivals;
mod clock;
mod dozing;
mod environment;
mod meter;
mod notes;
mod pauses;
mod recorder;
mod requests;
mod sys;
mod templates;
mod throttling;
mod wall_clock;
mod watchdog;

pub use arrivals::{Arrivals, first_unread_byte};
pub use dozing::{is_dozing, rouse};
pub use environment::{MAX_BYTES_VARIABLE, OUTPUT_VARIABLE, folder_from_env};
pub use lagtrace_format::{
    self as format, Folder, LoopInfo, MILLISECOND, Origin, Outcome, Phase, Ready, RequestId,
    Runtime, Site, SiteId, WorkId, kind,
};
pub use notes::{Moment, Notes};
pub use recorder::{Recorder, Unattended};
pub use requests::Reply;
pub use sys::{at_exit, monotonic, spawn_without_signals};
#[cfg(target_os = "linux")]
pub use sys::{cpu_clock, open_thread_file, thread_cpu_time, thread_number};
pub use templates::{Templates, known_method};
pub use watchdog::{Look, Sampler, watch_process};
