//! Has every Node that a command starts load the probe.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use lagtrace_format::Folder;
use lagtrace_preload::{LIBRARY, Link, VARIABLE, libraries_in};

use super::unpack::{Unpacked, create_folder, unpack};
use super::unrecorded::Lookout;

/// A daemon may start a Node long after its recording, so links are not removed sooner.
const LINKS_LAST: Duration = Duration::from_secs(24 * 60 * 60);
/// One recording in this many clears out old links.
const SWEEPS_EVERY: u64 = 64;

/// Hold this while the command runs. Dropping it completes the list of unrecorded processes.
pub struct Preloaded {
    _lookout: Lookout,
    _probe: Unpacked,
}

/// If it cannot be done, the trace says why, and the command can run all the same.
pub fn preload_in(command: &mut Command, trace: &Folder) -> Option<Preloaded> {
    try_to_preload(command, trace)
        .inspect_err(|error| _ = trace.add_caveat(&format!("Node was not recorded: {error:#}.")))
        .ok()
}

fn try_to_preload(command: &mut Command, trace: &Folder) -> Result<Preloaded> {
    let fits_variable = |folder: &Path| !folder.to_string_lossy().contains([' ', '\t', ':', '$']);
    let probe = unpack(trace, fits_variable, "its name cannot stand in LD_PRELOAD")?;
    if let Some(plan) = crate::unlinked_tokio::plan_for(Path::new(command.get_program()), trace) {
        probe.add_tokio_probe().context("cannot write the probe for Tokio")?;
        command.env(lagtrace_preload::TOKIO_VARIABLE, plan.to_string());
    }
    let link = make_link(&probe, trace).context("cannot link to the probe")?;
    let lookout =
        Lookout::start(link.clone(), trace.clone()).context("cannot watch the command")?;

    // Under another `lagtrace record`, this recording takes that one's place.
    let own = std::env::var_os(VARIABLE).unwrap_or_default();
    let own = libraries_in(own.as_bytes()).filter(|path| Link::parse(path).is_none());
    let libraries: Vec<OsString> =
        own.map(|path| OsStr::from_bytes(path).into()).chain([link.into()]).collect();
    command.env(VARIABLE, libraries.join(":".as_ref()));
    Ok(Preloaded { _lookout: lookout, _probe: probe })
}

/// Gives the path of a new [`Link`].
fn make_link(probe: &Unpacked, trace: &Folder) -> std::io::Result<PathBuf> {
    let links = Path::new(&probe.file(Link::FOLDER)).to_owned();
    create_folder(&links, 0o711)?;
    let random = [0, 1].map(|half| RandomState::new().hash_one(half));
    if random[0].is_multiple_of(SWEEPS_EVERY) {
        remove_old_links(&links);
    }
    let token = format!("{:016x}{:016x}", random[0], random[1]);
    let named = |ending| links.join(format!("{}{ending}", &token[..Link::TOKEN_LENGTH]));
    symlink(trace.path(), named(Link::TRACE_ENDING))?;
    symlink(Path::new("..").join(LIBRARY), named(Link::LIBRARY_ENDING))?;
    Ok(named(Link::LIBRARY_ENDING))
}

fn remove_old_links(links: &Path) {
    for entry in fs::read_dir(links).into_iter().flatten().flatten() {
        let link = entry.path();
        let made = entry.metadata().and_then(|found| found.modified());
        let is_old = made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > LINKS_LAST));
        if is_old
            && link.as_os_str().as_bytes().ends_with(Link::TRACE_ENDING.as_bytes())
            && !Folder::open(&link).is_ok_and(|trace| trace.is_live())
        {
            let _ = fs::remove_file(link.with_extension(&Link::LIBRARY_ENDING[1..]));
            let _ = fs::remove_file(link);
        }
    }
}
