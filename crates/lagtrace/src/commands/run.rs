use std::ffi::OsString;
use std::process::ExitCode;

use lagtrace_js::{Ending, Program};
use lagtrace_recorder::{LoopInfo, Recorder, Runtime};

use crate::output::complain;
use crate::recording::{Recording, RecordingArgs};

/// Run JavaScript on the built-in loop, and record it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagtrace run app.js
  lagtrace run -o before.lagtrace server.mjs --port 8080")]
pub struct Args {
    #[command(flatten)]
    recording: RecordingArgs,
    /// The script and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "SCRIPT")]
    script: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let arguments = args.script[1..].iter().map(|text| text.to_string_lossy().into_owned());
    let program = Program::find(args.script[0].as_ref(), arguments.collect())?;
    let recording = Recording::start(args.recording)?;
    let info =
        LoopInfo { program: program.path().into(), ..LoopInfo::new(Runtime::Builtin, "main") };
    let recorder = Recorder::create(recording.folder(), info)?;
    match program.run(recorder, |ending| match ending {
        Ending::NotStarted(cause) => {
            recording.discard();
            complain(cause);
        }
        Ending::Signalled(_) => recording.finish(true),
        Ending::Exited(_) => recording.finish(false),
    })? {}
}
