//! Opens a Node's inspector, loads the probe and closes the inspector, in a process of its own.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::inspector::{Inspector, Refusal};
use super::process::Process;
use crate::sys::HeldSignals;

/// The process's name, which `killall lagtrace` does not match.
pub const NAME: &str = "inspector-guard";

/// A Node that stays in its entry script counts as started after this long.
const TIME_TO_START: Duration = Duration::from_secs(3);
/// A Node that has been idle this long after the signal is not going to open its inspector.
const TIME_TO_OPEN: Duration = Duration::from_secs(1);
const PAUSES: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(50));

#[derive(clap::Parser)]
pub struct Args {
    pid: u32,
    /// The `attach` process.
    parent: u32,
    loader: String,
    lifeline: String,
    trace: PathBuf,
}

impl Args {
    fn is_wanted(&self) -> bool {
        std::os::unix::process::parent_id() == self.parent
    }
}

/// Prints one line when the inspector is as it was: empty, or why the probe did not start.
pub fn run(args: Args) -> ! {
    let _ignored = HeldSignals::hold(&[SIGHUP, SIGINT, SIGQUIT, SIGTERM]);
    let _ = rustix::process::setsid();
    let _ = std::fs::write("/proc/self/comm", NAME);
    let failure = shake_hands(&args).err().map(|error| format!("{error:#}"));
    let _ = writeln!(std::io::stdout(), "{}", failure.unwrap_or_default().replace('\n', " "));
    std::process::exit(0)
}

fn shake_hands(args: &Args) -> Result<()> {
    let process = Process::check(args.pid)?;
    wait_until_started(&process, args)?;
    let (mut inspector, is_ours) = match find_open(&process)? {
        Some(inspector) => (inspector, false),
        None => open(&process, args)?,
    };
    let started =
        inspector.start_probe(&args.loader, &args.trace, &args.lifeline, || args.is_wanted());
    if is_ours {
        inspector.close()?;
    }
    started
}

/// While Node sets itself up it can neither load the probe nor close its inspector.
fn wait_until_started(process: &Process, args: &Args) -> Result<()> {
    let mut running_since = Instant::now();
    while !process.has_started() && running_since.elapsed() < TIME_TO_START {
        ensure!(process.is_alive() && args.is_wanted(), "it has ended");
        if process.is_stopped() {
            running_since = Instant::now();
        }
        std::thread::sleep(PAUSES.1);
    }
    Ok(())
}

/// A worker's server looks the same from outside, so this knocks only where there is good reason.
fn find_open(process: &Process) -> Result<Option<Inspector>> {
    let (options, has_thread) = (process.inspector_options(), process.has_inspector_thread());
    let mut listeners = process.side_listeners()?;
    listeners.retain(|address| options.opens || has_thread || address.port() == options.port);
    connect_to_any(process, listeners)
}

fn connect_to_any(process: &Process, addresses: Vec<SocketAddr>) -> Result<Option<Inspector>> {
    for address in addresses {
        match Inspector::connect(process, address) {
            Ok(inspector) => return Ok(Some(inspector)),
            Err(Refusal::Secret) => bail!("its inspector at {address} keeps its URL secret"),
            Err(Refusal::Silence | Refusal::Stranger) => {}
        }
    }
    Ok(None)
}

/// Also says whether the inspector opened for us.
fn open(process: &Process, args: &Args) -> Result<(Inspector, bool)> {
    let options = process.inspector_options();
    ensure!(
        !options.is_secret,
        "with its --inspect-publish-uid, an inspector that lagtrace opened could not be closed \
         again; use `lagtrace record`"
    );
    ensure!(
        !process.is_port_taken(options.port)?,
        "another process is using port {}, which its inspector needs",
        options.port
    );
    let before = process.side_listeners()?;
    ensure!(args.is_wanted(), "lagtrace has ended");
    process.open_inspector()?;

    let (asked, mut idle_since, mut strangers) = (Instant::now(), None, before.clone());
    loop {
        ensure!(process.is_alive(), "it has ended");
        let is_idle = process.is_idle();
        // A failed look must not end the wait.
        let listeners = process.side_listeners().unwrap_or_default();
        if let Some(&address) = listeners.iter().find(|address| !strangers.contains(address)) {
            match Inspector::connect(process, address) {
                Ok(inspector) => return Ok((inspector, true)),
                Err(Refusal::Stranger) => strangers.push(address),
                Err(Refusal::Silence) => {}
                Err(Refusal::Secret) => bail!(
                    "its inspector has opened at {address} and cannot be closed, because it gives \
                     its URL only to the process's standard error. Nobody can use it without that"
                ),
            }
        } else if is_idle && idle_since.get_or_insert_with(Instant::now).elapsed() > TIME_TO_OPEN {
            break;
        }
        std::thread::sleep((asked.elapsed() / 20).clamp(PAUSES.0, PAUSES.1));
    }
    // The signal does nothing to an inspector that the program has opened itself.
    match connect_to_any(process, before)? {
        Some(inspector) => Ok((inspector, false)),
        None => bail!(
            "it has not opened its inspector. If it handles SIGUSR1 itself, start it with \
             --inspect, or use `lagtrace record`"
        ),
    }
}
