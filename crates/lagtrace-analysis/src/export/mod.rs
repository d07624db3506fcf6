//! Writes a [`Profile`] for other tools, one module for each format.

pub mod chrome;
pub mod flamegraph;
pub mod folded;
pub mod hdr_log;
pub mod hgrm;
pub mod json;
mod metric;
pub mod openmetrics;
pub mod pprof;

pub use metric::Metric;

use crate::{Observer, Profile};

/// A trace that can be read more than once. The formats with a time axis first learn what is to
/// come, and then stream it, so they hold little of it in memory.
pub trait Replay {
    /// The moment at which the part to be written begins. Slices may reach back before it.
    fn start(&self) -> u64;

    /// Analyses that part. Each call gives the same profile, and shows `observer` the same slices.
    fn read(&mut self, observer: Option<&mut dyn Observer>) -> std::io::Result<Profile>;
}
