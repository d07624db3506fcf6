//! The callbacks of the jobs that are out on the pool.

use slotmap::SlotMap;

use super::callback::Once;
use super::workers::{Finished, JobKey, Output, Workers};

pub struct InFlight<L> {
    pub callback: Once<L, Output>,
    pub queued: u64,
}

pub struct Pool<L> {
    pub in_flight: SlotMap<JobKey, InFlight<L>>,
    /// `None` until the first job.
    pub workers: Option<Workers>,
}

impl<L> Pool<L> {
    pub fn new() -> Self {
        Self { in_flight: SlotMap::with_key(), workers: None }
    }

    pub fn pop_finished(&mut self) -> Option<(InFlight<L>, Finished)> {
        let finished = self.workers.as_ref()?.pop_finished()?;
        Some((self.in_flight.remove(finished.key)?, finished))
    }
}
