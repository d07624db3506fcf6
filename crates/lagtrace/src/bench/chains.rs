//! The chains of `scripts/chains.js`, and the same on the loop's Rust API and on Tokio, untraced.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use lagtrace_loop::{Loop, Recorder};
use serde::{Deserialize, Serialize};

use super::runtimes::Runtime;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Chain {
    Timeout,
    Immediate,
    Tick,
    Promise,
}

impl Chain {
    pub fn label(self, runtime: Runtime) -> &'static str {
        let calls: &[_] = match runtime {
            Runtime::Builtin | Runtime::Node => {
                &["setTimeout(0)", "setImmediate", "nextTick", "promise"]
            }
            Runtime::Rust => &["set_timeout(0)", "set_immediate", "next_tick", "queue_microtask"],
            Runtime::Tokio => &["sleep(0)", "yield_now"],
        };
        calls[self as usize]
    }
}

/// One run of one chain.
#[derive(Deserialize)]
pub struct ChainRun {
    pub chain: Chain,
    /// At the start and at each hop.
    pub times_ms: Vec<f64>,
    pub turns: Option<u64>,
}

impl ChainRun {
    pub fn hops_ms(&self) -> impl Iterator<Item = f64> {
        self.times_ms.array_windows().map(|[before, after]| after - before)
    }
}

pub fn on_the_loop(depth: usize) -> io::Result<Vec<ChainRun>> {
    let run = |chain| {
        let ev = Loop::with_recorder(Recorder::off())?;
        let times = Rc::new(RefCell::new(Vec::with_capacity(depth + 1)));
        let hops = Hops { chain, left: depth, times: times.clone() };
        ev.set_immediate(|ev| hops.take(ev));
        ev.run()?;
        // The turn in which the chain began is not one that it took.
        Ok(chain_run(chain, &times.take(), Some(ev.turns() - 1)))
    };
    [Chain::Timeout, Chain::Immediate, Chain::Tick, Chain::Promise].into_iter().map(run).collect()
}

struct Hops {
    chain: Chain,
    left: usize,
    times: Rc<RefCell<Vec<Instant>>>,
}

impl Hops {
    fn take(self, ev: &Loop) {
        self.times.borrow_mut().push(Instant::now());
        let Some(left) = self.left.checked_sub(1) else { return };
        let chain = self.chain;
        let next = move |ev: &Loop| Self { left, ..self }.take(ev);
        match chain {
            Chain::Timeout => _ = ev.set_timeout(Duration::ZERO, next),
            Chain::Immediate => _ = ev.set_immediate(next),
            Chain::Tick => ev.next_tick(next),
            Chain::Promise => ev.queue_microtask(next),
        }
    }
}

/// Tokio has nothing like ticks, and does not count its turns.
pub fn on_tokio(depth: usize) -> io::Result<Vec<ChainRun>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let run = async |chain| {
        let mut times = Vec::with_capacity(depth + 1);
        times.push(Instant::now());
        for _ in 0..depth {
            match chain {
                Chain::Timeout => tokio::time::sleep(Duration::ZERO).await,
                _ => tokio::task::yield_now().await,
            }
            times.push(Instant::now());
        }
        chain_run(chain, &times, None)
    };
    Ok([Chain::Timeout, Chain::Immediate].map(|chain| runtime.block_on(run(chain))).into())
}

fn chain_run(chain: Chain, times: &[Instant], turns: Option<u64>) -> ChainRun {
    let times_ms = times.iter().map(|&time| (time - times[0]).as_secs_f64() * 1e3).collect();
    ChainRun { chain, times_ms, turns }
}
