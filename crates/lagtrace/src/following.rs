//! What the commands that follow a live trace share.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use lagtrace_analysis::{Analyzer, Options, Profile};
use lagtrace_format::Folder;
use lagtrace_recorder::monotonic;

use crate::{traces, units};

/// A recording that is started in the same breath needs a moment to create its trace.
const PATIENCE: Duration = Duration::from_secs(2);
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct FollowArgs {
    /// The trace to follow [default: the newest in this folder]
    #[arg(value_name = "TRACE")]
    path: Option<PathBuf>,
    /// A stall is longer than this
    #[arg(long, value_name = "D", default_value = "50ms", value_parser = units::duration)]
    threshold: u64,
}

impl FollowArgs {
    pub fn open(&self) -> anyhow::Result<(Analyzer<'static>, Recovery)> {
        let began = Instant::now();
        let folder = loop {
            match traces::find(self.path.as_deref()) {
                Err(_) if began.elapsed() < PATIENCE => std::thread::sleep(PATIENCE / 40),
                found => break found?,
            }
        };
        let recovery = Recovery { threshold: self.threshold, accepted_loss: 0 };
        Ok((recovery.analyzer(folder)?, recovery))
    }
}

/// The size cap may drop segments before they are read. The digest that was made of them makes up for it.
pub struct Recovery {
    threshold: u64,
    /// Missing time that has been looked for already.
    accepted_loss: u128,
}

impl Recovery {
    /// A successor for an analyzer that has just missed something, if one can do better.
    pub fn replace(&mut self, old: &Analyzer) -> anyhow::Result<Option<Analyzer<'static>>> {
        let loss = |it: &Profile| it.loops.iter().map(|it| u128::from(it.missing)).sum::<u128>();
        if loss(old.profile()) <= self.accepted_loss {
            return Ok(None);
        }
        let mut fresh = self.analyzer(old.folder().clone())?;
        fresh.follow(monotonic())?;
        // A trace that was begun anew has forgotten the loops of the recordings before.
        let ids = |it: &Profile| it.loops.iter().map(|it| it.info.id()).collect::<Vec<_>>();
        let is_better = ids(fresh.profile()).starts_with(&ids(old.profile()))
            && loss(fresh.profile()) < loss(old.profile());
        self.accepted_loss = if is_better { 0 } else { loss(old.profile()) };
        Ok(is_better.then_some(fresh))
    }

    fn analyzer(&self, folder: Folder) -> anyhow::Result<Analyzer<'static>> {
        let (threshold, names) = (self.threshold, traces::names_for(&folder));
        Ok(Analyzer::open(folder, Options { threshold, names, ..Options::default() })?)
    }
}

/// How long to rest after a look at the trace, so that following takes about a twentieth of a core.
pub fn pause_after(look: Duration) -> Duration {
    (look * 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}
