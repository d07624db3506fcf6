//! Writes a [`Profile`] for other tools, one module for each format.

pub mod chrome;
pub mod flamegraph;
pub mod folded;
pub mod hdr_log;
pub mod hgrm;
pub mod json;
pub mod openmetrics;
pub mod pprof;

use lagtrace_analysis::{Observer, Profile, Slice};
use lagtrace_format::Names;

/// Analyses a trace and shows its slices to an observer.
pub type Reading<'a> = &'a dyn Fn(&mut dyn Observer) -> std::io::Result<()>;

/// A trace that has been analysed and can be read again. The formats with a time axis learn from the
/// profile what is to come and then stream it, so they hold little of it in memory.
pub struct Replay<'a> {
    /// The result of the first reading.
    pub profile: &'a Profile,
    /// Reads the same part of the trace again.
    pub read: Reading<'a>,
}

impl Replay<'_> {
    /// Where the slices begin. The first of them may reach back before it.
    fn start(&self) -> u64 {
        self.profile.from.max(self.profile.detail_from)
    }

    /// Stops visiting at the first error.
    fn try_for_each(
        &self,
        mut visit: impl FnMut(Slice, &Names) -> std::io::Result<()>,
    ) -> std::io::Result<()> {
        let mut result = Ok(());
        (self.read)(&mut |slice: Slice, names: &Names| {
            // A live trace may have gained a loop since the first reading.
            if result.is_ok() && slice.loop_index < self.profile.loops.len() {
                result = visit(slice, names);
            }
        })?;
        result
    }
}
