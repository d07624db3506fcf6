//! Times the traced loop beside its untraced peers, and prints one Markdown row for each target.
//!
//! Every run is a fresh process. The contestants take turns in each round, and a ratio is the median
//! of the rounds' ratios, with their range.

mod contestant;
mod on_tokio;
mod ours;
mod workload;

use anyhow::{Result, bail};

use crate::contestant::{Contestant, Contestant::*, Run};
use crate::workload::Workload;

const MILLION: u64 = 1_000_000;
const LATE_TIMERS: u64 = 300;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["ours", name, count, durations] => ours::run(Workload::parse(name, count, durations)?),
        ["tokio", name, count, durations] => {
            on_tokio::run(Workload::parse(name, count, durations)?)
        }
        [rounds] => compare_all(rounds.parse()?),
        _ => bail!("give the number of rounds"),
    }
}

fn compare_all(rounds: usize) -> Result<()> {
    let wall_ms = |run: &Run| run.wall_ms;
    let timers = |durations| Workload::Timers { count: MILLION, durations };

    let work = "Rust API: chain of 1M immediates";
    let race = Race::run(Workload::Immediates(MILLION), &[Libuv, Tokio], rounds)?;
    race.print_rows(work, wall_ms, Some(0.25));
    race.print_bytes(work, MILLION);

    let work = "Rust API: chain of 1M immediates, a socket listening";
    let race = Race::run(Workload::Listening(MILLION), &[Libuv], rounds)?;
    race.print_rows(work, wall_ms, Some(1.25));
    race.print_bytes(work, MILLION);

    let work = "Rust API: chain of 1M immediates, a poll on every turn";
    let race = Race::run(Workload::Polling(MILLION), &[Libuv], rounds)?;
    race.print_rows(work, wall_ms, None);
    race.print_bytes(work, MILLION);

    let work = "Rust API: 1M timers of 1 to 10 ms";
    let race = Race::run(timers(10), &[Libuv, Tokio, Node], rounds)?;
    race.print_rows(work, wall_ms, Some(0.2));
    race.print_bytes(work, MILLION);

    let race = Race::run(Workload::Lateness(LATE_TIMERS), &[Libuv, Tokio], rounds)?;
    race.print_rows(
        "Lateness of a 2 ms timer, p50",
        |run| quantile(&run.lateness_ms, 0.5),
        Some(0.5),
    );
    race.print_rows(
        "Lateness of a 2 ms timer, p99",
        |run| quantile(&run.lateness_ms, 0.99),
        Some(0.5),
    );
    race.print_bytes("2 ms timers with a wait before each", LATE_TIMERS);
    Ok(())
}

/// One run of each contestant for each round.
struct Race {
    ours: Vec<Run>,
    peers: Vec<(Contestant, Vec<Run>)>,
}

impl Race {
    fn run(workload: Workload, peers: &[Contestant], rounds: usize) -> Result<Self> {
        let mut race = Self {
            ours: Vec::new(),
            peers: peers.iter().map(|&peer| (peer, Vec::new())).collect(),
        };
        for _ in 0..rounds {
            race.ours.push(Ours.run(workload)?);
            for (peer, runs) in &mut race.peers {
                runs.push(peer.run(workload)?);
            }
        }
        Ok(race)
    }

    /// `target` is the most that ours may be, as a share of the peer's.
    fn print_rows(&self, work: &str, measure_ms: impl Fn(&Run) -> f64, target: Option<f64>) {
        let ours: Vec<f64> = self.ours.iter().map(&measure_ms).collect();
        for (peer, runs) in &self.peers {
            let theirs: Vec<f64> = runs.iter().map(&measure_ms).collect();
            let ratios: Vec<f64> =
                ours.iter().zip(&theirs).map(|(ours, theirs)| ours / theirs).collect();
            let [least, ratio, most] = [0.0, 0.5, 1.0].map(|q| quantile(&ratios, q));
            let verdict = target
                .map_or("none | -".into(), |most| format!("≤ {most} | {}", verdict(ratio <= most)));
            let [ours, theirs] = [&ours, &theirs].map(|times| time(quantile(times, 0.5)));
            println!(
                "| {work} | {ours} | {peer} {theirs} | {ratio:.2} ({least:.2}–{most:.2}) | {verdict} |"
            );
        }
    }

    fn print_bytes(&self, work: &str, callbacks: u64) {
        let bytes = self.ours.iter().map(|run| run.trace_bytes).max().unwrap_or(0) as f64
            / callbacks as f64;
        println!(
            "| {work}: trace per callback | {bytes:.1} bytes | - | - | ≤ 8 bytes | {} |",
            verdict(bytes <= 8.0)
        );
    }
}

fn quantile(values: &[f64], q: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * q).round() as usize]
}

fn time(ms: f64) -> String {
    if ms < 10.0 { format!("{:.0} µs", ms * 1e3) } else { format!("{ms:.0} ms") }
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "missed" }
}
