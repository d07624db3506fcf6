//! Work that ran late, and who is to blame.

use std::sync::Arc;

use lagtrace_format::{Phase, Site, Work};

/// One victim's wait.
#[derive(Clone, Debug)]
pub struct Delay {
    /// Index into [`Profile::loops`](super::Profile::loops).
    pub loop_index: usize,
    /// The work that ran late.
    pub victim: Work,
    /// When it finally ran.
    pub ran: u64,
    /// How long it had been ready by then.
    pub late: u64,
    /// For a timer, the time it was set for.
    pub scheduled: Option<u64>,
    /// It is a pool job that waited for a thread.
    pub in_pool: bool,
    /// Largest first. The parts sum to `late`.
    pub blame: Vec<Blame>,
}

impl Delay {
    /// When it could have run.
    pub fn ready(&self) -> u64 {
        self.ran.saturating_sub(self.late)
    }

    /// From being set, or becoming ready, to running.
    pub fn waited(&self) -> u64 {
        self.late.saturating_add(self.scheduled.unwrap_or(0))
    }
}

/// One culprit's part in a [`Delay`], or in the wait of requests.
#[derive(Clone, Debug)]
pub struct Blame {
    /// The loop that ran it. Among loops that share their work it may not be the victim's.
    /// In the wait of many requests, it is one of the loops that ran it.
    pub loop_index: usize,
    /// What held the loop.
    pub work: Arc<Work>,
    /// Its phase.
    pub phase: Phase,
    /// For how long.
    pub time: u64,
    /// The line in it at which most samples were taken in that time.
    pub line: Option<Arc<Site>>,
}

impl Blame {
    /// The line to show the user.
    pub fn place(&self) -> &Site {
        self.line.as_deref().unwrap_or(&self.work.site)
    }
}
