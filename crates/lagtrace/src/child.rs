//! Runs the recorded program as if lagtrace were not in between.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use anyhow::Context;
use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use rustix::process::WaitOptions;

use crate::sys::{self, GroupListener, HeldSignals};

const STOP_SIGNALS: [i32; 3] = [SIGHUP, SIGINT, SIGTERM];
const HELD_SIGNALS: [i32; 8] =
    [SIGHUP, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH, SIGCHLD];

pub struct Ending {
    /// The program's exit status, or 128 + N for signal N.
    pub status: u8,
    /// It ended by, or after, a signal that asks a program to stop.
    pub was_asked_to_stop: bool,
}

/// Waits for the program, and passes on the signals that were sent to lagtrace alone.
pub fn supervise(mut command: Command) -> anyhow::Result<Ending> {
    let signals = HeldSignals::hold(&HELD_SIGNALS);
    let mut listener = GroupListener::start(&signals).context("cannot start a process")?;
    signals.release_in(&mut command);
    let program = command.get_program().to_string_lossy().into_owned();
    let child = command.spawn().with_context(|| format!("cannot run {program}"))?.id();
    let mut was_asked_to_stop = false;
    let status = loop {
        let signal = signals.next();
        if signal != SIGCHLD {
            was_asked_to_stop |= STOP_SIGNALS.contains(&signal);
            // Ctrl-C goes to the whole process group, and must not reach the program twice.
            if !(listener.also_got(signal) && sys::is_in_our_group(child)) {
                sys::send_signal(child, signal);
            }
        } else if let Some(status) = reap(child) {
            break status;
        }
    };
    let was_asked_to_stop = match status.signal() {
        Some(signal) => STOP_SIGNALS.contains(&signal),
        None => was_asked_to_stop,
    };
    let status = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
    Ok(Ending { status, was_asked_to_stop })
}

/// Collects the children that have ended, and gives the status of `program` if it is among them. As
/// the first process of a container, lagtrace is the parent of every orphan.
fn reap(program: u32) -> Option<ExitStatus> {
    let mut found = None;
    while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
        if pid.as_raw_pid() as u32 == program {
            found = Some(ExitStatus::from_raw(status.as_raw()));
        }
    }
    found
}
