use std::io::Write;
use std::process::ExitCode;

use lagtrace_analysis::export::json;

use crate::output::Output;
use crate::terminal::summary;
use crate::traces::TraceArgs;

/// Say what delayed whom in a trace
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagtrace report
  lagtrace report --threshold 10ms --from 1m --phase poll
  lagtrace report host-a.lagtrace host-b.lagtrace --json")]
pub struct Args {
    #[command(flatten)]
    traces: TraceArgs,
    /// Print everything, as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let profile = args.traces.open()?.analyse()?;
    if args.json {
        Output::standard().write(|out| json::write(&profile, out))?;
    } else {
        anstream::stdout().write_all(summary::render(&profile).as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}
