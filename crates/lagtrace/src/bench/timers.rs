//! Chains of `setTimeout(0)` against chains of `setImmediate`.

use lagtrace_analysis::Dist;
use lagtrace_report::terminal::table::{Table, side_by_side};
use lagtrace_report::terminal::{BOLD, histogram, paint};
use lagtrace_report::text;
use serde::Serialize;

use super::chains::{self, Chain, ChainRun};
use super::experiment::{Findings, interleave, nanoseconds, serialize_dist};
use super::runtimes::{Runtime, Runtimes, run_script};

/// Time chains of setTimeout(0), setImmediate, nextTick and promises
#[derive(clap::Args, Serialize)]
pub struct Args {
    /// Callbacks in each chain
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    depth: u64,
    /// Runs of each chain on each runtime
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..=10_000))]
    runs: u64,
}

#[derive(Serialize)]
pub struct Timers {
    #[serde(flatten)]
    args: Args,
    runtimes: Vec<OnRuntime>,
}

#[derive(Serialize)]
struct OnRuntime {
    runtime: Runtime,
    /// The timeouts, the immediates, and then whatever else the runtime has.
    chains: Vec<ChainResult>,
    /// The time of the timeouts over that of the immediates, run by run.
    ratio: Spread,
}

#[derive(Serialize)]
struct ChainResult {
    chain: Chain,
    total_ms: Spread,
    #[serde(serialize_with = "serialize_dist")]
    hop: Dist,
    turns: Option<u64>,
}

#[derive(Serialize)]
struct Spread {
    min: f64,
    median: f64,
    max: f64,
}

impl Spread {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.collect();
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        Self {
            min: values[0],
            median: values[last / 2].midpoint(values[last.div_ceil(2)]),
            max: values[last],
        }
    }
}

/// All runs of one chain so far.
struct Tally {
    chain: Chain,
    totals_ms: Vec<f64>,
    hop: Dist,
    turns: Option<u64>,
}

pub fn measure(args: Args, runtimes: &Runtimes) -> anyhow::Result<Timers> {
    let all = [runtimes.javascript(), vec![Runtime::Rust, Runtime::Tokio]].concat();
    let mut tallies: Vec<Vec<Tally>> = all.iter().map(|_| Vec::new()).collect();
    for (round, index) in interleave("Timing chains", args.runs, all.len()) {
        let runs = match all[index] {
            Runtime::Rust => chains::on_the_loop(args.depth as usize)?,
            Runtime::Tokio => chains::on_tokio(args.depth as usize)?,
            runtime => run_script(
                runtime,
                include_str!("scripts/chains.js"),
                &[args.depth, (round == 0).into()],
            )?,
        };
        if round == 0 {
            tallies[index] = runs.iter().map(Tally::starting_with).collect();
        }
        tallies[index].iter_mut().zip(&runs).for_each(|(tally, run)| tally.add(run));
    }
    Ok(Timers { args, runtimes: all.into_iter().zip(tallies).map(OnRuntime::new).collect() })
}

impl Tally {
    fn starting_with(first: &ChainRun) -> Self {
        Self { chain: first.chain, totals_ms: Vec::new(), hop: Dist::default(), turns: first.turns }
    }

    fn add(&mut self, run: &ChainRun) {
        self.totals_ms.push(run.hops_ms().sum());
        run.hops_ms().for_each(|hop| self.hop.record(nanoseconds(hop)));
    }
}

impl OnRuntime {
    fn new((runtime, tallies): (Runtime, Vec<Tally>)) -> Self {
        let pairs = tallies[0].totals_ms.iter().zip(&tallies[1].totals_ms);
        let ratio = Spread::of(pairs.map(|(timeouts, immediates)| timeouts / immediates));
        let result = |Tally { chain, totals_ms, hop, turns }| ChainResult {
            chain,
            total_ms: Spread::of(totals_ms.into_iter()),
            hop,
            turns,
        };
        Self { runtime, chains: tallies.into_iter().map(result).collect(), ratio }
    }

    fn add_rows(&self, table: &mut Table) {
        let times = |ratio: f64| format!("{}×", text::number(ratio.round() as u64));
        let Spread { min, median, max } = self.ratio;
        for result in &self.chains {
            let on_first_row =
                |cell: String| if result.chain == Chain::Timeout { cell } else { String::new() };
            let [p50, p90, p99] =
                [0.5, 0.9, 0.99].map(|share| text::duration_or_dash(result.hop.quantile(share)));
            table.row([
                on_first_row(paint(BOLD, self.runtime.label())),
                result.chain.label(self.runtime).to_owned(),
                text::duration(nanoseconds(result.total_ms.median)),
                p50,
                p90,
                p99,
                result.turns.map_or_else(|| "–".to_owned(), text::number),
                on_first_row(format!("{} ({} to {})", times(median), times(min), times(max))),
            ]);
        }
    }

    fn histograms(&self) -> Vec<String> {
        let [timeouts, immediates] = [&self.chains[0], &self.chains[1]].map(|result| {
            let title =
                format!("{}: a hop of {}", self.runtime.label(), result.chain.label(self.runtime));
            [vec![paint(BOLD, title)], histogram::by_decade(&result.hop, 3, 20)].concat()
        });
        side_by_side(&timeouts, &immediates)
    }
}

impl Findings for Timers {
    const WHY: &'static str = "\
A delay of 0 becomes 1 ms, so each timeout sleeps out a millisecond, while an immediate needs only
the next turn, and a tick or a promise job needs no turn at all.";

    fn blocks(&self) -> Vec<Vec<String>> {
        let (depth, runs) =
            (text::counted(self.args.depth, "callback"), text::counted(self.args.runs, "run"));
        let title =
            format!("Chains of {depth}, each scheduled by the one before ({runs}, median total)");
        let mut table = Table::new("<<>>>>><").with_header([
            "runtime",
            "chain",
            "total",
            "hop p50",
            "p90",
            "p99",
            "turns",
            "timeout ÷ immediate",
        ]);
        self.runtimes.iter().for_each(|result| result.add_rows(&mut table));
        let javascript = self
            .runtimes
            .iter()
            .filter(|result| matches!(result.runtime, Runtime::Builtin | Runtime::Node));
        [vec![paint(BOLD, title)], table.lines()]
            .into_iter()
            .chain(javascript.map(OnRuntime::histograms))
            .collect()
    }
}
