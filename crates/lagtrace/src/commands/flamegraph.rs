use std::path::PathBuf;
use std::process::ExitCode;

use lagtrace_analysis::Weight;
use lagtrace_report::export::flamegraph;

use crate::output::Output;
use crate::traces::TraceArgs;
use crate::units;

/// Draw a trace as a flamegraph: loop, phase, callback, sampled frames
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagtrace flamegraph -o time.svg
  lagtrace flamegraph app.lagtrace --weight delay -o delay.svg")]
pub struct Args {
    #[command(flatten)]
    traces: TraceArgs,
    /// The SVG file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// What makes a frame wide: its time, or the waiting that it caused
    #[arg(long, default_value = "time", value_parser = units::weight())]
    weight: Weight,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let traces = args.traces.open()?;
    let output = Output::open(&args.output)?;
    let profile = traces.analyse()?;
    crate::traces::warn_of_losses(&profile);
    output.write(|out| flamegraph::write(&profile, args.weight, out))?;
    Ok(ExitCode::SUCCESS)
}
