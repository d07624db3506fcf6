//! The curves of the percentile plots.

use lagtrace_analysis::{Dist, LoopProfile};
use serde::Serialize;

/// A curve reaches to p99.999, with this many points for each nine, as `js/data.js` knows.
const NINES: u32 = 5;
const POINTS_PER_NINE: u32 = 24;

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

pub fn plots(on: &LoopProfile) -> Plots {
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
    let mut values = dist.values().into_iter();
    let (mut value, mut reached) = (0, 0u64);
    let mut points = Vec::new();
    for step in 0..=NINES * POINTS_PER_NINE {
        let nines = f64::from(step) / f64::from(POINTS_PER_NINE);
        let rank = (((1.0 - 0.1f64.powf(nines)) * dist.count() as f64).ceil() as u64).max(1);
        if rank >= dist.count() {
            points.extend(dist.max());
            break;
        }
        while reached < rank
            && let Some((next, count)) = values.next()
        {
            (value, reached) = (next, reached.saturating_add(count));
        }
        points.push(value);
    }
    let marks = dist.quantiles([0.5, 0.9, 0.99, 0.999, 1.0]);
    Curve { name, count: Some(dist.count()), marks, values: points }
}
