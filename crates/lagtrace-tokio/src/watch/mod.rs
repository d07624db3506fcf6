//! What the watchdog does for Tokio: it finds the runtimes' threads, and follows their polls.

mod polls;
mod pool;
mod round;
mod stand_in;
mod threads;

pub(crate) use polls::watch_loop;
pub(crate) use pool::{QueuedJob, end_backlogs_of};
pub(crate) use threads::find_threads;
