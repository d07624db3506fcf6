//! `lagtrace bench`: experiments that show how an event loop orders its work.

mod chains;
mod delayed_timer;
mod experiment;
mod order;
mod runtimes;
mod timers;

use std::io::Write;
use std::process::ExitCode;

use lagtrace_report::terminal::{DIM, paint};
use serde::Serialize;

use self::experiment::Findings;
use self::runtimes::{Runtime, Runtimes};
use crate::output::Output;

/// Measure how the event loop orders work, on the built-in runtime and on Node
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagtrace bench timers --depth 1000
  lagtrace bench order --runs 200 --json
  lagtrace bench delayed-timer")]
pub struct Args {
    #[command(subcommand)]
    experiment: Experiment,
    /// Print the results as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Experiment {
    Timers(timers::Args),
    Order(order::Args),
    DelayedTimer(delayed_timer::Args),
}

#[derive(Serialize)]
struct Json<'a, F> {
    schema: u32,
    node_version: Option<&'a str>,
    #[serde(flatten)]
    findings: &'a F,
    why: String,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let runtimes = Runtimes::find()?;
    match args.experiment {
        Experiment::Timers(options) => {
            print(&timers::measure(options, &runtimes)?, &runtimes, args.json)
        }
        Experiment::Order(options) => {
            print(&order::measure(options, &runtimes)?, &runtimes, args.json)
        }
        Experiment::DelayedTimer(options) => {
            print(&delayed_timer::measure(options, &runtimes)?, &runtimes, args.json)
        }
    }?;
    Ok(ExitCode::SUCCESS)
}

fn print<F: Findings>(findings: &F, runtimes: &Runtimes, as_json: bool) -> anyhow::Result<()> {
    let node_version = runtimes.node_version();
    if as_json {
        let json = Json { schema: 1, node_version, findings, why: F::WHY.replace('\n', " ") };
        return Output::standard()
            .write(|out| writeln!(out, "{}", serde_json::to_string_pretty(&json)?));
    }
    let node = match node_version {
        Some(version) => format!("{} is {version}.", Runtime::Node.label()),
        None => "There is no node on the PATH to compare with.".to_owned(),
    };
    let mut blocks: Vec<_> = findings.blocks().iter().map(|lines| lines.join("\n")).collect();
    blocks.push(F::WHY.to_owned());
    blocks.push(paint(DIM, format!("The built-in runtime recorded a trace of every run. {node}")));
    Ok(writeln!(anstream::stdout(), "{}", blocks.join("\n\n"))?)
}
