//! `lagtrace bench`: experiments that show how an event loop orders its work.

mod delayed_timer;
mod order;
mod runtimes;
mod rust_chains;
mod timers;

use std::io::Write;
use std::process::ExitCode;

use self::runtimes::{Runtime, Runtimes};
use lagtrace_analysis::Dist;
use lagtrace_report::export::json::JsonDist;
use lagtrace_report::terminal::{DIM, paint};
use serde::{Serialize, Serializer};

use crate::output::Output;
use crate::progress::Progress;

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

/// What an experiment found.
trait Findings: Serialize {
    /// One sentence on why the result is what it is.
    const WHY: &'static str;

    /// Blocks of lines: a title, tables and drawings.
    fn blocks(&self) -> Vec<Vec<String>>;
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
        Experiment::Timers(it) => print(&timers::measure(it, &runtimes)?, &runtimes, args.json),
        Experiment::Order(it) => print(&order::measure(it, &runtimes)?, &runtimes, args.json),
        Experiment::DelayedTimer(it) => {
            print(&delayed_timer::measure(it, &runtimes)?, &runtimes, args.json)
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

fn nanoseconds(milliseconds: f64) -> u64 {
    (milliseconds * 1e6).round() as u64
}

/// Each round with each runtime's index, so that the machine's noise falls on all of them alike.
/// A progress bar follows it.
fn interleave(
    label: &'static str,
    rounds: u64,
    runtimes: usize,
) -> impl Iterator<Item = (u64, usize)> {
    let progress = Progress::new(label);
    let steps = (0..rounds).flat_map(move |round| (0..runtimes).map(move |index| (round, index)));
    steps.inspect(move |&(round, index)| {
        progress.set((round as f64 + index as f64 / runtimes as f64) / rounds as f64)
    })
}

fn serialize_dist<S: Serializer>(dist: &Dist, serializer: S) -> Result<S::Ok, S::Error> {
    JsonDist::from(dist).serialize(serializer)
}
