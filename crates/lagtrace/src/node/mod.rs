//! The side of recording real Node that runs outside the program.

pub mod attach;
pub mod preload;
mod unpack;
mod unrecorded;

use procfs::process::{FDTarget, Process};

/// A recorder keeps its loop's segment open.
fn is_recorded(process: &Process) -> bool {
    let is_segment = |path: &std::path::Path| path.extension() == Some("events".as_ref());
    let mut files = process.fd().into_iter().flatten().flatten();
    files.any(|file| matches!(&file.target, FDTarget::Path(path) if is_segment(path)))
}
