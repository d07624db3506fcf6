//! Finds the traces that a command is to read.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use lagtrace_analysis::{Profile, Scope, Traces};
use lagtrace_format::{Folder, Phase};

use crate::progress::Progress;
use crate::units;

#[derive(clap::Args)]
pub struct TraceArgs {
    /// The traces to read, merged if there are several [default: the newest in this folder]
    #[arg(value_name = "TRACE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    scope: ScopeArgs,
}

/// The part of a trace to look at.
#[derive(clap::Args, Clone)]
pub struct ScopeArgs {
    /// A stall is longer than this
    #[arg(long, value_name = "D", default_value = "50ms", value_parser = units::duration)]
    threshold: u64,
    /// Leave out what ended before this much of the trace had passed
    #[arg(long, value_name = "D", value_parser = units::duration, help_heading = "Narrowing")]
    from: Option<u64>,
    /// Stop when this much of the trace has passed
    #[arg(long, value_name = "D", value_parser = units::duration, help_heading = "Narrowing")]
    to: Option<u64>,
    /// Only these loops, by their index in the report
    #[arg(long = "loop", value_name = "N", value_delimiter = ',', help_heading = "Narrowing")]
    loops: Vec<usize>,
    /// Only these phases
    #[arg(long = "phase", value_name = "PHASE", value_delimiter = ',', help_heading = "Narrowing")]
    #[arg(value_parser = units::phase())]
    phases: Vec<Phase>,
}

impl ScopeArgs {
    pub fn traces(self, folders: Vec<Folder>) -> anyhow::Result<Traces> {
        let Self { threshold, from, to, loops, phases } = self;
        if to.is_some_and(|to| to <= from.unwrap_or(0)) {
            bail!("--to must be later than --from");
        }
        Ok(Traces { scope: Scope { threshold, from, to, loops, phases }, ..whole(folders) })
    }
}

impl TraceArgs {
    pub fn open(self) -> anyhow::Result<Traces> {
        let folders = match self.paths.as_slice() {
            [] => vec![find(None)?],
            paths => paths.iter().map(|path| find(Some(path))).collect::<Result<_, _>>()?,
        };
        self.scope.traces(folders)
    }
}

/// All that the traces have by now, read with a progress bar.
pub fn whole(folders: Vec<Folder>) -> Traces {
    let progress = Progress::new("Reading");
    Traces {
        now: Some(lagtrace_recorder::monotonic()),
        progress: Box::new(move |share| progress.set(share)),
        ..Traces::new(folders)
    }
}

/// The trace at `path`, or else the newest in the current folder.
pub fn find(path: Option<&Path>) -> anyhow::Result<Folder> {
    if let Some(path) = path {
        return Ok(Folder::open(path)?);
    }
    let entries = std::fs::read_dir(".").context("cannot list this folder")?.flatten();
    let newest = (entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir())))
        .filter_map(|entry| Some((Folder::started_at(&entry.path())?, entry.path())))
        .max();
    let (_, path) =
        newest.context("no trace in this folder: name one, or make one with `lagtrace record`")?;
    Ok(Folder::open(&path)?)
}

/// For commands whose output has no place to say so.
pub fn warn_of_losses(profile: &Profile) {
    if profile.has_lost_events() {
        lagtrace_report::warnings(profile).iter().for_each(|warning| crate::complain(warning));
    }
}
