//! Streams a trace into a profile.
//!
//! A `Sweep` reads one `Team` of loops after another. Most loops are a team by themselves. The team
//! hands each loop's records to its `Tracker`. That cuts the loop's time into
//! pieces, each owned by a node of the `Tree`, and appends them to a `History`. Stalls and blame
//! are then two questions to that history: who held the loop between these two moments?

mod allocations;
mod analyzer;
mod blame;
mod context;
mod history;
mod ledger;
mod observer;
mod options;
mod overlay;
mod oversleep;
mod pool;
mod replies;
mod requests;
mod samples;
mod saturation;
mod shares;
mod sketch;
mod skim;
mod stall_log;
mod stalls;
mod start_up;
mod sweep;
mod tally;
mod team;
mod tracker;
mod tree;
mod usage;
mod wake_ups;

pub use analyzer::Analyzer;
use context::Context;
pub use observer::{Activity, Observer, Slice};
pub use options::{DEFAULT_THRESHOLD, Options, Subjects};
pub use sweep::ROUND;
