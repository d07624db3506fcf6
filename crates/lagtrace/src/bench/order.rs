//! Which goes first, `setTimeout(0)` or `setImmediate`.

use lagtrace_analysis::Dist;
use lagtrace_report::terminal::table::{Table, side_by_side};
use lagtrace_report::terminal::{BOLD, PLACE, histogram, paint};
use lagtrace_report::text;
use serde::{Deserialize, Serialize};

use super::experiment::{Findings, interleave, nanoseconds, serialize_dist};
use super::runtimes::{Runtime, Runtimes, run_script};

/// Count how often setTimeout(0) runs before setImmediate
#[derive(clap::Args, Serialize)]
pub struct Args {
    /// Runs on each runtime, each a new process
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..=100_000))]
    runs: u64,
}

/// Where both are scheduled from, in the script's order.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Place {
    Script,
    Timer,
    Io,
}

const PLACES: [Place; 3] = [Place::Script, Place::Timer, Place::Io];

#[derive(Deserialize)]
struct Race {
    timer_first: bool,
    immediate_after_ms: f64,
}

#[derive(Serialize)]
pub struct Order {
    #[serde(flatten)]
    args: Args,
    runtimes: Vec<OnRuntime>,
}

#[derive(Serialize)]
struct OnRuntime {
    runtime: Runtime,
    races: [Score; 3],
}

#[derive(Serialize)]
struct Score {
    from: Place,
    timer_first: u64,
    immediate_first: u64,
    decided_by: &'static str,
    /// From scheduling both until the immediate ran.
    #[serde(serialize_with = "serialize_dist")]
    immediate_after: Dist,
}

pub fn measure(args: Args, runtimes: &Runtimes) -> anyhow::Result<Order> {
    let unscored =
        |runtime| OnRuntime { runtime, races: PLACES.map(|from| Score::new(runtime, from)) };
    let mut results: Vec<_> = runtimes.javascript().into_iter().map(unscored).collect();
    for (_, index) in interleave("Racing", args.runs, results.len()) {
        let result = &mut results[index];
        let races: [Race; 3] = run_script(result.runtime, include_str!("scripts/order.js"), &[])?;
        result.races.iter_mut().zip(races).for_each(|(score, race)| score.add(race));
    }
    Ok(Order { args, runtimes: results })
}

impl Score {
    fn new(runtime: Runtime, from: Place) -> Self {
        let decided_by = match (from, runtime) {
            (Place::Script, Runtime::Builtin) => "first-millisecond rule",
            (Place::Script, _) => "race with the clock",
            _ => "order of the phases",
        };
        Self {
            from,
            timer_first: 0,
            immediate_first: 0,
            decided_by,
            immediate_after: Dist::default(),
        }
    }

    fn add(&mut self, race: Race) {
        self.timer_first += u64::from(race.timer_first);
        self.immediate_first += u64::from(!race.timer_first);
        self.immediate_after.record(nanoseconds(race.immediate_after_ms));
    }
}

impl Order {
    fn table(&self) -> Vec<String> {
        let mut table = Table::new("<<>><<").with_header([
            "from",
            "runtime",
            "immediate first",
            "timer first",
            "",
            "decided by",
        ]);
        for (place, label) in
            ["the entry script", "a timer", "an I/O callback"].into_iter().enumerate()
        {
            for OnRuntime { runtime, races } in &self.runtimes {
                let score = &races[place];
                table.row([
                    if *runtime == Runtime::Builtin { paint(BOLD, label) } else { String::new() },
                    runtime.label().to_owned(),
                    text::number(score.immediate_first),
                    text::number(score.timer_first),
                    paint(
                        PLACE,
                        histogram::bar(score.timer_first as f64 / self.args.runs as f64, 10),
                    ),
                    score.decided_by.to_owned(),
                ]);
            }
        }
        table.lines()
    }

    fn histograms(&self) -> Vec<String> {
        let drawn = self.runtimes.iter().map(|OnRuntime { runtime, races: [from_script, ..] }| {
            [
                vec![runtime.label().to_owned()],
                histogram::by_decade(&from_script.immediate_after, 3, 20),
            ]
            .concat()
        });
        let title = paint(BOLD, "How long after the entry script set it the immediate ran");
        [vec![title], drawn.reduce(|left, right| side_by_side(&left, &right)).unwrap_or_default()]
            .concat()
    }
}

impl Findings for Order {
    const WHY: &'static str = "\
After a timer or an I/O callback the check phase comes before the next timers phase, but after the
entry script the timer wins if its millisecond is over: on Node that is a race, and the built-in
runtime always lets that first millisecond pass.";

    fn blocks(&self) -> Vec<Vec<String>> {
        let title = format!(
            "setTimeout(0) against setImmediate ({})",
            text::counted(self.args.runs, "run")
        );
        vec![vec![paint(BOLD, title)], self.table(), self.histograms()]
    }
}
