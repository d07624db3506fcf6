//! The `lagtrace` command: arguments, child processes and printing.

mod bench;
#[cfg(target_os = "linux")]
mod child;
mod commands;
mod endpoint;
mod following;
mod http;
#[cfg(target_os = "linux")]
mod node;
mod output;
mod progress;
mod recording;
mod screen;
#[cfg(target_os = "linux")]
mod sys;
mod times;
mod traces;
mod units;
#[cfg(target_os = "linux")]
mod unlinked_tokio;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
#[cfg(target_os = "linux")]
use node::attach::handshake;
use output::complain;

/// For wrong usage and unreadable traces, as clap has it.
const USAGE_STATUS: u8 = 2;

/// Finds out what made an event loop late: which callback, at which line.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  lagtrace record -- node app.js      Record a Node program, and print what delayed it
  lagtrace run app.js                 The same on the built-in loop, without Node
  lagtrace report --html report.html  See the newest recording in a browser
  lagtrace flamegraph -o flame.svg    Draw it as a flamegraph"
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    if std::env::args_os().next().is_some_and(|name| name == handshake::NAME) {
        handshake::run(handshake::Args::parse());
    }
    Cli::parse().command.run(Cli::command).unwrap_or_else(|error| {
        let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
        if causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        complain(&format!("{error:#}"));
        ExitCode::from(USAGE_STATUS)
    })
}
