//! When a timer runs, depending on when a read with a slow callback lands.

use std::collections::BTreeSet;

use lagtrace_report::terminal::table::{Table, side_by_side};
use lagtrace_report::terminal::{BOLD, PLACE, histogram, paint};
use lagtrace_report::text;
use serde::{Deserialize, Serialize};

use super::experiment::{Findings, interleave, nanoseconds};
use super::runtimes::{Runtime, Runtimes, run_script};

const TIMER_MS: u64 = 200;
const SPIN_MS: u64 = 300;
const LAST_READ_MS: u64 = 250;

/// Part of every sweep, so that the curve shows its peak. The read needs a moment to land.
const JUST_BEFORE_THE_DEADLINE_MS: u64 = TIMER_MS - 5;

/// Plot how late a slow read callback makes a 200 ms timer
#[derive(clap::Args)]
pub struct Args {
    /// Milliseconds between the moments, from 0 to 250, at which the read starts
    #[arg(long, value_name = "MS", default_value_t = 25, value_parser = clap::value_parser!(u64).range(1..=LAST_READ_MS))]
    step: u64,
}

#[derive(Serialize)]
pub struct DelayedTimer {
    scheduled_ms: u64,
    spin_ms: u64,
    runtimes: Vec<OnRuntime>,
}

#[derive(Serialize)]
struct OnRuntime {
    runtime: Runtime,
    points: Vec<Point>,
}

/// When each callback began, counted from when the timer was set.
#[derive(Serialize, Deserialize)]
struct Point {
    read_ms: f64,
    timer_ms: f64,
}

pub fn measure(args: Args, runtimes: &Runtimes) -> anyhow::Result<DelayedTimer> {
    let steps = (0..LAST_READ_MS).step_by(args.step as usize);
    let starts = Vec::from_iter(BTreeSet::from_iter(
        steps.chain([JUST_BEFORE_THE_DEADLINE_MS, LAST_READ_MS]),
    ));
    let mut results: Vec<_> = runtimes
        .javascript()
        .into_iter()
        .map(|runtime| OnRuntime { runtime, points: Vec::new() })
        .collect();
    for (round, index) in interleave("Sweeping", starts.len() as u64, results.len()) {
        let OnRuntime { runtime, points } = &mut results[index];
        let arguments = [TIMER_MS, SPIN_MS, starts[round as usize]];
        points.push(run_script(*runtime, include_str!("scripts/delayed-timer.js"), &arguments)?);
    }
    Ok(DelayedTimer { scheduled_ms: TIMER_MS, spin_ms: SPIN_MS, runtimes: results })
}

impl OnRuntime {
    fn plot(&self, longest_ms: f64) -> Vec<String> {
        let mut table = Table::new(">><").with_header(["read landed", "timer ran"]);
        for &Point { read_ms, timer_ms } in &self.points {
            let [read, timer] = [read_ms, timer_ms].map(|time| text::duration(nanoseconds(time)));
            table.row([read, timer, paint(PLACE, histogram::bar(timer_ms / longest_ms, 20))]);
        }
        [vec![paint(BOLD, self.runtime.label())], table.lines()].concat()
    }
}

impl Findings for DelayedTimer {
    const WHY: &'static str = "\
A timer cannot interrupt a callback, so it runs 300 ms after a read that lands before its deadline:
at about 500 ms at worst, or at 509 ms if the same poll phase has 10 ms more to do.";

    fn blocks(&self) -> Vec<Vec<String>> {
        let title =
            format!("A {TIMER_MS} ms timer, and a read whose callback spins for {SPIN_MS} ms");
        let times =
            self.runtimes.iter().flat_map(|result| &result.points).map(|point| point.timer_ms);
        let longest_ms = times.fold(0.0, f64::max);
        let plots = self.runtimes.iter().map(|result| result.plot(longest_ms));
        vec![
            vec![paint(BOLD, title)],
            plots.reduce(|left, right| side_by_side(&left, &right)).unwrap_or_default(),
        ]
    }
}
