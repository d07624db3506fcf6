use std::path::PathBuf;
use std::process::ExitCode;

use lagtrace_analysis::Weight;
use lagtrace_analysis::export::folded;

use crate::output::Output;
use crate::traces::TraceArgs;
use crate::units;

/// Write a trace in another tool's format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagtrace export --format folded -o stacks.folded")]
pub struct Args {
    #[command(flatten)]
    traces: TraceArgs,
    /// The format to write
    #[arg(long)]
    format: Format,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// What a stack weighs: its time, or the waiting that it caused
    #[arg(long, default_value = "time", value_parser = units::weight())]
    weight: Weight,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Folded stacks, in microseconds
    Folded,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let traces = args.traces.open()?;
    let output = Output::open(&args.output)?;
    let profile = traces.analyse()?;
    crate::traces::warn_of_losses(&profile);
    match args.format {
        Format::Folded => output.write(|out| folded::write(&profile, args.weight, out))?,
    }
    Ok(ExitCode::SUCCESS)
}
