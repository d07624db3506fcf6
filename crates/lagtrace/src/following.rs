//! What the commands that follow a live trace share.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use lagtrace_analysis::{Analyzer, Options};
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
    pub fn open(&self) -> anyhow::Result<Analyzer<'static>> {
        let began = Instant::now();
        let folder = loop {
            match traces::find(self.path.as_deref()) {
                Err(_) if began.elapsed() < PATIENCE => std::thread::sleep(PATIENCE / 40),
                found => break found?,
            }
        };
        self.analyzer(folder)
    }

    /// Follows the trace up to now. Where the size cap has dropped segments before they were read,
    /// it starts over from the digest that was made of them.
    pub fn catch_up(&self, analyzer: &mut Analyzer<'static>) -> anyhow::Result<()> {
        let missing = |it: &Analyzer| {
            it.profile().loops.iter().map(|it| u128::from(it.missing)).sum::<u128>()
        };
        let missing_before = missing(analyzer);
        analyzer.follow(monotonic())?;
        if missing(analyzer) > missing_before {
            let mut fresh = self.analyzer(analyzer.folder().clone())?;
            fresh.follow(monotonic())?;
            // A trace that was begun anew has forgotten the loops of the recordings before.
            let first_loop =
                |it: &Analyzer| it.profile().loops.iter().map(|it| it.info.started).min();
            if first_loop(&fresh) == first_loop(analyzer) && missing(&fresh) < missing(analyzer) {
                *analyzer = fresh;
            }
        }
        Ok(())
    }

    fn analyzer(&self, folder: Folder) -> anyhow::Result<Analyzer<'static>> {
        let names = traces::names_for(&folder);
        Ok(Analyzer::open(
            folder,
            Options { threshold: self.threshold, names, ..Options::default() },
        )?)
    }
}

/// How long to rest after a look at the trace, so that following takes about a twentieth of a core.
pub fn pause_after(look: Duration) -> Duration {
    (look * 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}
