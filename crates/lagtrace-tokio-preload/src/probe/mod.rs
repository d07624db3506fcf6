//! Starts the recording, before `main`.

mod context;
mod loops;
mod places;
mod steps;
mod tasks;
mod wakes;
mod watch;
mod worker;

use std::os::unix::fs::MetadataExt;

use lagtrace_recorder::folder_from_env;
use lagtrace_stacks::{Module, watch_waits};

use crate::plan::Plan;

/// Takes a [`Plan`] as text. The program must have no other thread yet.
#[inline]
pub fn start(plan: &str) {
    let Some(plan) = Plan::parse(plan) else { return };
    let is_meant =
        std::fs::metadata("/proc/self/exe").is_ok_and(|file| file.ino() == plan.inode as u64);
    if is_meant
        && let Some(folder) = folder_from_env()
        && redirect(&plan).is_none()
    {
        let _ = folder.add_caveat(context::UNKNOWN_TOKIO);
    }
}

#[inline]
fn redirect(plan: &Plan) -> Option<()> {
    let executable = Module::executable()?;
    context::find(&executable, plan.context.clone())?;
    // Until the watchdog runs, no thread becomes a loop and the hooks only pass calls on.
    if !tasks::redirect(&executable, plan) || !watch_waits::<worker::Waits>(&executable) {
        return None;
    }
    loops::open();
    watch::find_threads();
    Some(())
}
