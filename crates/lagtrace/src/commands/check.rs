use std::io::Write;
use std::process::ExitCode;

use anyhow::bail;
use lagtrace_report::budgets::Budgets;

use crate::traces::TraceArgs;
use crate::units;

/// Fail, and name the culprit, if a trace exceeds a latency budget
#[derive(clap::Args)]
#[command(after_help = "\
With no budget given, --max-stall is the stall threshold.
The status is 0 if all budgets are met, 1 if one is exceeded, and 2 if the trace cannot tell.

Examples:
  lagtrace record -o ci.lagtrace -- node --test
  lagtrace check ci.lagtrace --max-stall 100ms --max-p99-delay 20ms")]
pub struct Args {
    #[command(flatten)]
    traces: TraceArgs,
    /// The longest stall allowed
    #[arg(long, value_name = "D", value_parser = units::duration)]
    max_stall: Option<u64>,
    /// The highest 99th percentile of loop delay allowed, on each loop
    #[arg(long, value_name = "D", value_parser = units::duration)]
    max_p99_delay: Option<u64>,
    /// The highest 99th percentile of timer lateness allowed, on each loop
    #[arg(long, value_name = "D", value_parser = units::duration)]
    max_p99_lateness: Option<u64>,
    /// The highest 99th percentile of the wait for the loop allowed, for each route
    #[arg(long, value_name = "D", value_parser = units::duration)]
    max_p99_loop_wait: Option<u64>,
    /// Pass a trace that has lost events, if what is left of it meets the budgets
    #[arg(long)]
    allow_lost_events: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args {
        traces,
        max_stall,
        max_p99_delay,
        max_p99_lateness,
        max_p99_loop_wait,
        allow_lost_events,
    } = args;
    let budgets = Budgets { max_stall, max_p99_delay, max_p99_lateness, max_p99_loop_wait };
    let outcome = budgets.check(traces.open()?)?;
    // A reader that has gone away must not change the status.
    let _ = anstream::stdout().write_all(outcome.text.as_bytes());
    if !outcome.is_met {
        return Ok(ExitCode::FAILURE);
    }
    if !allow_lost_events && let Some(doubt) = outcome.doubt {
        bail!("{doubt}, so it may hide a failure (--allow-lost-events passes it anyway)");
    }
    Ok(ExitCode::SUCCESS)
}
