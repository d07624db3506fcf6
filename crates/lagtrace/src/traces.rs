//! Finds the traces that a command is to read.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use lagtrace_analysis::{Bound, Profile, Scope, Traces};
use lagtrace_format::{Folder, Phase};

use crate::output::complain;
use crate::progress::Progress;
use crate::times::{self, When};
use crate::units;

#[derive(clap::Args)]
pub struct TraceArgs {
    /// The traces to read, merged if there are several [default: the newest in this folder]
    #[arg(value_name = "TRACE")]
    paths: Vec<PathBuf>,
    /// Quote source lines from this checkout, where its files are those that were recorded
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    #[command(flatten)]
    scope: ScopeArgs,
}

/// The part of a trace to look at.
#[derive(clap::Args, Clone)]
pub struct ScopeArgs {
    /// A stall is longer than this
    #[arg(long, value_name = "D", default_value = "50ms", value_parser = units::duration)]
    threshold: u64,
    /// Leave out what ended before this: 90s into the trace, a local 14:02, or an RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = times::parse, help_heading = "Narrowing")]
    from: Option<When>,
    /// Stop at this time
    #[arg(long, value_name = "TIME", value_parser = times::parse, help_heading = "Narrowing")]
    to: Option<When>,
    /// Only this route, as in 'GET /products/:id'. Can be given several times
    #[arg(long = "route", value_name = "ROUTE", help_heading = "Narrowing")]
    routes: Vec<String>,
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
        let Self { threshold, from, to, routes, loops, phases } = self;
        let mut traces = whole(folders);
        let needs_a_day = [from, to].iter().any(|when| matches!(when, Some(When::TimeOfDay(_))));
        let span = if needs_a_day { traces.span()? } else { None };
        let [from, to] = [from, to].map(|when| when.map(|when| when.within(span)).transpose());
        traces.scope = Scope { threshold, from: from?, to: to?, loops, phases, routes };
        match (traces.scope.from.unwrap_or(Bound::Elapsed(0)), traces.scope.to) {
            (Bound::Elapsed(from), Some(Bound::Elapsed(to)))
            | (Bound::WallClock(from), Some(Bound::WallClock(to)))
                if to <= from =>
            {
                bail!("--to must be later than --from")
            }
            _ => Ok(traces),
        }
    }
}

impl TraceArgs {
    pub fn open(self) -> anyhow::Result<Traces> {
        let folders = match self.paths.as_slice() {
            [] => vec![find(None)?],
            paths => paths.iter().map(|path| find(Some(path))).collect::<Result<_, _>>()?,
        };
        if let Some(checkout) = self.source.as_ref().filter(|checkout| !checkout.is_dir()) {
            bail!("--source needs a folder, and {} is none", checkout.display());
        }
        Ok(Traces { checkout: self.source, ..self.scope.traces(folders)? })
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
    let newest = (entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())))
        .filter_map(|entry| Some((Folder::started_at(&entry.path())?, entry.path())))
        .max();
    let (_, path) =
        newest.context("no trace in this folder: name one, or make one with `lagtrace record`")?;
    Ok(Folder::open(&path)?)
}

/// For commands whose output has no place to say so.
pub fn warn_of_losses(profile: &Profile) {
    if profile.has_lost_events() {
        lagtrace_report::warnings(profile).iter().for_each(|warning| complain(warning));
    }
}
