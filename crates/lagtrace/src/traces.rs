//! Finds the traces that a command is to read, and analyses the part of them that was asked for.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use lagtrace_analysis::{Analyzer, Observer, Options, Profile};
use lagtrace_format::{Folder, Names, Phase};

use crate::node::source_maps::SourceMaps;
use crate::terminal::progress::Progress;
use crate::units;

#[derive(clap::Args)]
pub struct TraceArgs {
    /// The traces to read, merged if there are several [default: the newest in this folder]
    #[arg(value_name = "TRACE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    scope: Scope,
}

/// The part of a trace to look at.
#[derive(clap::Args, Clone)]
pub struct Scope {
    /// A stall is longer than this
    #[arg(long, value_name = "D", default_value = "50ms", value_parser = units::duration)]
    pub threshold: u64,
    /// Leave out what ended before this much of the trace had passed
    #[arg(long, value_name = "D", value_parser = units::duration, help_heading = "Narrowing")]
    pub from: Option<u64>,
    /// Stop when this much of the trace has passed
    #[arg(long, value_name = "D", value_parser = units::duration, help_heading = "Narrowing")]
    pub to: Option<u64>,
    /// Only these loops, by their index in the report
    #[arg(long = "loop", value_name = "N", value_delimiter = ',', help_heading = "Narrowing")]
    pub loops: Vec<usize>,
    /// Only these phases
    #[arg(long = "phase", value_name = "PHASE", value_delimiter = ',', help_heading = "Narrowing")]
    #[arg(value_parser = units::phase())]
    pub phases: Vec<Phase>,
}

impl Scope {
    /// A few words for each way in which it is narrowed.
    pub fn in_words(&self) -> Vec<String> {
        let list = |noun, items: Vec<String>| {
            (!items.is_empty()).then(|| format!("{noun} {}", items.join(", ")))
        };
        let parts = [
            self.from.map(|from| format!("from {}", lagtrace_analysis::text::duration(from))),
            self.to.map(|to| format!("up to {}", lagtrace_analysis::text::duration(to))),
            list("loop", self.loops.iter().map(usize::to_string).collect()),
            list("phase", self.phases.iter().map(Phase::to_string).collect()),
        ];
        parts.into_iter().flatten().collect()
    }
}

impl Default for Scope {
    fn default() -> Self {
        let threshold = lagtrace_analysis::DEFAULT_THRESHOLD;
        Self { threshold, from: None, to: None, loops: Vec::new(), phases: Vec::new() }
    }
}

/// Traces that are known to exist.
pub struct Traces {
    pub folders: Vec<Folder>,
    pub scope: Scope,
}

impl TraceArgs {
    pub fn open(self) -> anyhow::Result<Traces> {
        if self.scope.to.is_some_and(|to| to <= self.scope.from.unwrap_or(0)) {
            bail!("--to must be later than --from");
        }
        let folders = match self.paths.as_slice() {
            [] => vec![find(None)?],
            paths => paths.iter().map(|path| find(Some(path))).collect::<Result<_, _>>()?,
        };
        Ok(Traces { folders, scope: self.scope })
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

/// The names to read a trace into.
pub fn names_for(folder: &Folder) -> Names {
    SourceMaps::of(folder).names()
}

/// For commands whose output has no place to say so.
pub fn warn_of_losses(profile: &Profile) {
    if profile.has_lost_events() {
        profile.warnings().iter().for_each(|warning| crate::complain(warning));
    }
}

impl Traces {
    pub fn whole(folder: Folder) -> Self {
        Self { folders: vec![folder], scope: Scope::default() }
    }

    pub fn analyse(&self) -> anyhow::Result<Profile> {
        self.read(None)
    }

    /// Also shows `observer` the slices in scope, with the loop indexes that the profile has.
    pub fn observe(&self, observer: &mut dyn Observer) -> anyhow::Result<Profile> {
        self.read(Some(observer))
    }

    fn read(&self, mut observer: Option<&mut dyn Observer>) -> anyhow::Result<Profile> {
        let Scope { threshold, from, to, loops, phases } = &self.scope;
        let mut loops = loops.clone();
        loops.sort_unstable();
        loops.dedup();
        let progress = Progress::new("Reading");
        let mut merged = Profile::default();
        for (done, folder) in self.folders.iter().enumerate() {
            let (from, names) = (from.unwrap_or(0), names_for(folder));
            let options = Options {
                threshold: *threshold,
                from,
                to: *to,
                now: Some(lagtrace_recorder::monotonic()),
                names,
            };
            let is_observed = observer.is_some();
            let mut in_scope = |mut slice: lagtrace_analysis::Slice, names: &Names| {
                slice.loop_index += merged.loops.len();
                if !loops.is_empty() {
                    let Ok(index) = loops.binary_search(&slice.loop_index) else { return };
                    slice.loop_index = index;
                }
                if let Some(observer) =
                    observer.as_mut().filter(|_| phases.is_empty() || phases.contains(&slice.phase))
                {
                    observer.observe(slice, names);
                }
            };
            let mut analyzer = Analyzer::open(folder.clone(), options)?;
            if is_observed {
                analyzer = analyzer.observed_by(&mut in_scope);
            }
            let count = self.folders.len() as f64;
            let profile =
                analyzer.finish_with_progress(|share| progress.set((done as f64 + share) / count));
            merged.append(profile);
        }
        if let Some(beyond) = loops.last().filter(|&&last| last >= merged.loops.len()) {
            let count = lagtrace_analysis::text::counted(merged.loops.len() as u64, "loop");
            bail!("there is no loop {beyond}: the trace has {count}, numbered from 0");
        } else if !loops.is_empty() {
            merged.retain_loops(&loops);
        }
        if !phases.is_empty() {
            merged.retain_phases(phases);
        }
        Ok(merged)
    }
}
