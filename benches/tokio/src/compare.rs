//! The comparisons, and their rows.

use anyhow::Result;

use crate::measure::{Contestant, Run, contestant};

const ONE_LINE: Contestant = contestant("stable", "lagtrace");
const WRAPPER: Contestant = contestant("stable", "lagtrace::spawn");
const UNLINKED: Contestant = contestant("unlinked", "record");
const HOOKS: Contestant = contestant("unstable", "lagtrace");
const LAYER: Contestant = contestant("stable", "lagtrace::layer");
const DIAL9: Contestant = contestant("unstable", "dial9");
const DIAL9_WRAPPER: Contestant = contestant("unstable", "dial9::spawn");
const METRICS: Contestant = contestant("unstable", "tokio-metrics");
const CONSOLE: Contestant = contestant("console", "console-subscriber");
const FLAME: Contestant = contestant("stable", "tracing-flame");

const COUNT: u64 = 1_000_000;
const MEGABYTE: f64 = 1e6;

const WORKLOADS: [&str; 2] = ["yield", "ping-pong"];

pub fn all(rounds: usize) -> Result<()> {
    polls(rounds)?;
    for workload in WORKLOADS {
        let [wrapper, console] = race([WRAPPER, CONSOLE], workload, rounds)?;
        wrapper.print_time(&console, &format!("Tokio {workload}, `spawn` wrapper, per poll"), None);
    }
    crate::routes::compare(rounds)?;
    print_memory()
}

/// The comparisons that have a target.
pub fn polls(rounds: usize) -> Result<()> {
    for workload in WORKLOADS {
        let contestants = [ONE_LINE, WRAPPER, UNLINKED, HOOKS, DIAL9, DIAL9_WRAPPER, METRICS];
        let [one_line, wrapper, unlinked, hooks, dial9, dial9_wrapper, metrics] =
            race(contestants, workload, rounds)?;
        let work = |mode| format!("Tokio {workload}, {mode}, per poll");
        one_line.print_against(&dial9, &work("one line"), Some(0.2));
        hooks.print_against(&dial9, &work("poll hooks"), Some(0.2));
        wrapper.print_against(&dial9_wrapper, &work("`spawn` wrapper"), Some(0.2));
        wrapper.print_time(&metrics, &work("`spawn` wrapper"), None);
        unlinked.print_against(&dial9_wrapper, &work("not linked"), Some(0.2));
    }
    let [layer, flame] = race([LAYER, FLAME], "spans", rounds)?;
    layer.print_against(&flame, "`tracing` layer, per span", Some(0.33));
    Ok(())
}

/// One contestant's cost for each poll or span, in each round.
struct Costs {
    tool: &'static str,
    bare_ns: Vec<f64>,
    added_ns: Vec<f64>,
    bytes: Vec<f64>,
}

fn race<const N: usize>(
    contestants: [Contestant; N],
    workload: &str,
    rounds: usize,
) -> Result<[Costs; N]> {
    let mut costs = contestants.map(|contestant| Costs {
        tool: contestant.tool,
        bare_ns: vec![],
        added_ns: vec![],
        bytes: vec![],
    });
    for _ in 0..rounds {
        let mut bare: Option<(&str, Run)> = None;
        for (contestant, costs) in contestants.iter().zip(&mut costs) {
            let count = if contestant.build == CONSOLE.build { COUNT / 10 } else { COUNT };
            bare.take_if(|(build, _)| *build != contestant.build);
            let (_, bare) = match &mut bare {
                Some(bare) => bare,
                None => bare.insert((contestant.build, contestant.bare().run(workload, count)?)),
            };
            let run = contestant.run(workload, count)?;
            costs.bare_ns.push(bare.cpu_ns / count as f64);
            costs.added_ns.push((run.cpu_ns - bare.cpu_ns) / count as f64);
            costs.bytes.push(run.trace_bytes / count as f64);
        }
    }
    Ok(costs)
}

impl Costs {
    fn print_against(&self, peer: &Self, work: &str, target: Option<f64>) {
        self.print_time(peer, work, target);
        print_row(&format!("{work}: trace"), "bytes", &self.bytes, peer.tool, &peer.bytes, target);
    }

    fn print_time(&self, peer: &Self, work: &str, target: Option<f64>) {
        let work = format!("{work}: added to {:.0} ns", quantile(&self.bare_ns, 0.5));
        print_row(&work, "ns", &self.added_ns, peer.tool, &peer.added_ns, target);
    }
}

/// `target` is the most that ours may be, as a share of the peer's.
pub fn print_row(
    work: &str,
    unit: &str,
    ours: &[f64],
    peer: &str,
    theirs: &[f64],
    target: Option<f64>,
) {
    let ratios: Vec<f64> = ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs).collect();
    let [least, ratio, most] = [0.0, 0.5, 1.0].map(|q| quantile(&ratios, q));
    let [ours, theirs] =
        [ours, theirs].map(|values| format!("{:.1} {unit}", quantile(values, 0.5)));
    let verdict =
        target.map_or("none | -".into(), |most| format!("≤ {most} | {}", verdict(ratio <= most)));
    println!(
        "| {work} | {ours} | {peer} {theirs} | {ratio:.3} ({least:.2}–{most:.2}) | {verdict} |"
    );
}

fn print_memory() -> Result<()> {
    let peak = |contestant: Contestant, workload, count| {
        contestant.run(workload, count).map(|run| run.peak_bytes / MEGABYTE)
    };
    let added = |contestant| {
        anyhow::Ok(peak(contestant, "live", 50_000)? - peak(contestant.bare(), "live", 50_000)?)
    };
    let ours = [added(WRAPPER)?];
    for peer in [DIAL9_WRAPPER, CONSOLE] {
        print_row(
            "Tokio, 50,000 live tasks: added peak memory",
            "MB",
            &ours,
            peer.tool,
            &[added(peer)?],
            None,
        );
    }
    let [short, long] = [peak(WRAPPER, "finished", COUNT)?, peak(WRAPPER, "finished", 10 * COUNT)?];
    print_row(
        "Tokio, 10M finished tasks: peak memory",
        "MB",
        &[long],
        "ours after 1M",
        &[short],
        Some(1.2),
    );
    Ok(())
}

pub fn quantile(values: &[f64], q: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * q).round() as usize]
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "missed" }
}
