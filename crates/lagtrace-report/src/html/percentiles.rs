//! The curves of the percentile plots.

use lagtrace_analysis::{Dist, LoopProfile};
use serde::Serialize;

/// A curve reaches to p99.999, with this many points for each nine, as `js/data.js` knows.
const NINES: u32 = 5;
const POINTS_PER_NINE: u32 = 24;
const MIN_LOOPS_PER_THREAD: usize = 32;

#[derive(Serialize)]
pub struct Plots {
    latency: Vec<Curve>,
    phases: Vec<Curve>,
}

#[derive(Serialize)]
struct Curve {
    name: &'static str,
    /// Not for the loop delay, whose values are instants.
    count: Option<u64>,
    /// p50, p90, p99, p99.9 and the maximum.
    marks: [Option<u64>; 5],
    /// Evenly spaced, up to where the values run out.
    values: Vec<u64>,
}

impl Plots {
    /// The p99 and the maximum of the loop's delay.
    pub fn loop_delay(&self) -> [Option<u64>; 2] {
        let [_, _, p99, _, max] = self.latency[0].marks;
        [p99, max]
    }
}

/// Those of hundreds of loops take long enough to share among the cores.
pub fn of_all(loops: &[LoopProfile]) -> Vec<Plots> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut chunks = loops.chunks(loops.len().div_ceil(cores).max(MIN_LOOPS_PER_THREAD));
    let of_chunk = |chunk: &[LoopProfile]| chunk.iter().map(plots).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let first = chunks.next().unwrap_or_default();
        let others: Vec<_> = chunks.map(|chunk| scope.spawn(move || of_chunk(chunk))).collect();
        let mut all = of_chunk(first);
        for other in others {
            all.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        all
    })
}

fn plots(on: &LoopProfile) -> Plots {
    let visited = on.phases.iter().filter(|(_, visits)| visits.count() > 0);
    Plots {
        latency: vec![
            Curve { count: None, ..curve("loop delay", &on.loop_delay()) },
            curve("timer lateness", &on.timer_lateness),
            curve("turn", &on.turns),
        ],
        phases: visited.map(|(phase, visits)| curve(phase.name(), visits)).collect(),
    }
}

fn curve(name: &'static str, dist: &Dist) -> Curve {
    let quantile = dist.quantile_finder();
    let mut values = Vec::new();
    for step in 0..=NINES * POINTS_PER_NINE {
        let share = 1.0 - 0.1f64.powf(f64::from(step) / f64::from(POINTS_PER_NINE));
        values.extend(quantile(share));
        if (share * dist.count() as f64).ceil().max(1.0) >= dist.count() as f64 {
            break;
        }
    }
    let marks = [0.5, 0.9, 0.99, 0.999, 1.0].map(quantile);
    Curve { name, count: Some(dist.count()), marks, values }
}
