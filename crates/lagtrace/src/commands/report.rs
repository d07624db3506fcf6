use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use lagtrace_report::export::json;
use lagtrace_report::html;
use lagtrace_report::terminal::summary;

use crate::output::Output;
use crate::traces::TraceArgs;

/// Say what delayed whom in a trace
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagtrace report
  lagtrace report --html report.html
  lagtrace report --threshold 10ms --from 1m --phase poll
  lagtrace report host-a.lagtrace host-b.lagtrace --json")]
pub struct Args {
    #[command(flatten)]
    traces: TraceArgs,
    /// Print everything, as JSON
    #[arg(long)]
    json: bool,
    /// Write a report that opens in a browser, as one file
    #[arg(long, value_name = "FILE", conflicts_with = "json")]
    html: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let traces = args.traces.open()?;
    if let Some(path) = args.html {
        let page = Output::open(&path)?;
        let profile = traces.analyse_with_timeline()?;
        page.write(|out| html::write(&profile, &traces.scope, out))?;
    } else if args.json {
        let profile = traces.analyse()?;
        Output::standard().write(|out| json::write(&profile, out))?;
    } else {
        anstream::stdout().write_all(summary::render(&traces.analyse()?).as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}
