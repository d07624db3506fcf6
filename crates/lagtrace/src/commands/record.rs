use std::ffi::OsString;
use std::process::{Command, ExitCode};

use crate::recording::{Recording, RecordingArgs};
use crate::{child, node};

/// Record real Node, a Tokio program, or a Rust program that links a probe
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagtrace record -- node app.js
  lagtrace record -o before.lagtrace -- npm start
  lagtrace record -- ./target/release/server
  lagtrace record -- cargo run --release
  lagtrace record -q --append --listen 9753 --stall-log stalls.jsonl -o app.lagtrace -- node server.js")]
pub struct Args {
    #[command(flatten)]
    recording: RecordingArgs,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let recording = Recording::start(args.recording)?;
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    command.env(lagtrace_recorder::OUTPUT_VARIABLE, recording.folder().path());
    let preloaded = node::preload::preload_in(&mut command, recording.folder());
    let ending = child::supervise(command);
    drop(preloaded);
    match ending {
        Ok(ending) => {
            recording.finish(ending.was_asked_to_stop);
            Ok(ExitCode::from(ending.status))
        }
        Err(error) => {
            recording.discard();
            Err(error)
        }
    }
}
