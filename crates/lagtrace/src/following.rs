//! What the commands that follow a live trace share.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use lagtrace_analysis::{Analyzer, Recovery, Stall};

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
    pub fn open(&self) -> anyhow::Result<(Analyzer, Recovery)> {
        let began = Instant::now();
        let folder = loop {
            match traces::find(self.path.as_deref()) {
                Err(_) if began.elapsed() < PATIENCE => std::thread::sleep(PATIENCE / 40),
                found => break found?,
            }
        };
        let recovery = Recovery::new(self.threshold);
        Ok((recovery.open(folder)?, recovery))
    }
}

/// Reads what the trace has gained, and shows `on_stalls` the stalls that have ended in that.
pub fn follow(
    analyzer: &mut Analyzer,
    recovery: &mut Recovery,
    on_stalls: impl FnOnce(&[Stall], &Analyzer),
) -> anyhow::Result<()> {
    let now = lagtrace_recorder::monotonic();
    on_stalls(&analyzer.follow(now)?, analyzer);
    if let Some(fresh) = recovery.replace(analyzer, now)? {
        *analyzer = fresh;
    }
    Ok(())
}

/// How long to rest after a look at the trace, so that following takes about a twentieth of a core.
pub fn pause_after(look: Duration) -> Duration {
    (look * 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}
