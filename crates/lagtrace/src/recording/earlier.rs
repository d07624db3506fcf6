//! Makes way for a new trace without losing the evidence of a crash.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use lagtrace_format::Folder;

use crate::output::complain;

/// Of the crashes that began a series, and of those that repeated one, this many each are kept.
const KEPT_OF_EACH: usize = 2;
/// A crash after this long begins a new series. Kubernetes waits up to five minutes to restart.
const HEALTHY_RUN: Duration = Duration::from_secs(10 * 60);
/// A trace keeps an empty file of this name if the one before it was cut off.
const FOLLOWS_CRASH: &str = "follows-crash";

/// A new trace at `path`. An earlier one is replaced, or moved aside if it was cut off.
pub fn replace(path: &Path, max_bytes: u64) -> anyhow::Result<Folder> {
    let crashed = Folder::open(path).ok().filter(|trace| !trace.is_live() && trace.was_cut_off());
    if let Some(crashed) = &crashed {
        let aside = match move_aside(crashed) {
            Ok(aside) => aside,
            // A service must come up again all the same.
            Err(error) => {
                complain(&format!(
                    "the earlier trace was cut off, so this run is added to it: {error:#}"
                ));
                return Ok(Folder::append(path, max_bytes)?);
            }
        };
        let shown = path.with_file_name(aside.file_name().unwrap_or_default());
        let shown = if shown.exists() { shown } else { aside };
        complain(&format!("the earlier trace was cut off, and is kept as {}", shown.display()));
    }
    let folder = Folder::replace(path, max_bytes)?;
    if crashed.is_some() {
        folder.keep(FOLLOWS_CRASH, &[])?;
    }
    Ok(folder)
}

/// `app.lagtrace` becomes `app.cut-off-1.lagtrace`, with the next number each time.
fn move_aside(trace: &Folder) -> anyhow::Result<PathBuf> {
    let age = Folder::started_at(trace.path()).and_then(|started| started.elapsed().ok());
    if age.is_some_and(|age| age > HEALTHY_RUN) {
        trace.discard_kept(FOLLOWS_CRASH)?;
    }
    let path = trace.path().canonicalize()?;
    let mut kept = set_aside(&path)?;
    let number = kept.last().map_or(1, |(number, _)| number.saturating_add(1));
    let aside = (number..).map(|number| aside_path(&path, number)).find(|free| !free.exists());
    let aside = aside.context("no name is free")?;
    trace.move_to(&aside)?;
    kept.push((number, Folder::open(&aside)?));

    let (repeats, firsts): (Vec<_>, Vec<_>) = kept
        .into_iter()
        .map(|(_, trace)| trace)
        .partition(|trace| trace.kept(FOLLOWS_CRASH).is_some());
    for traces in [repeats, firsts] {
        traces.into_iter().rev().skip(KEPT_OF_EACH).for_each(Folder::remove);
    }
    Ok(aside)
}

fn aside_path(path: &Path, number: u32) -> PathBuf {
    let mut extension = OsString::from(format!("cut-off-{number}"));
    if let Some(own) = path.extension() {
        extension.extend([".".as_ref(), own]);
    }
    path.with_extension(extension)
}

/// The traces that were moved aside from `path`, the oldest first.
fn set_aside(path: &Path) -> anyhow::Result<Vec<(u32, Folder)>> {
    let numbered = |entry: fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        let number = name.rsplit_once(".cut-off-")?.1.split('.').next()?.parse().ok()?;
        let trace = Folder::open(&entry.path()).ok()?;
        (entry.path() == aside_path(path, number)).then_some((number, trace))
    };
    let entries = fs::read_dir(path.parent().unwrap_or(path))?.flatten();
    let mut traces = Vec::from_iter(entries.filter_map(numbered));
    traces.sort_by_key(|&(number, _)| number);
    Ok(traces)
}
