//! The workloads on `lagtrace-loop`.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use lagtrace_loop::Loop;

use crate::workload::Workload;

pub fn run(workload: Workload) -> Result<()> {
    let ev = Loop::new()?;
    let done = Rc::new(Cell::new(0));
    let count = match workload {
        Workload::Immediates(count) | Workload::Listening(count) | Workload::Polling(count) => {
            if !matches!(workload, Workload::Immediates(_)) {
                ev.listen(([127, 0, 0, 1], 0).into(), |_, _| {})?.set_ref(&ev, false);
            }
            if matches!(workload, Workload::Polling(_)) {
                ev.poll_on_every_turn();
            }
            chain(&ev, done.clone(), count);
            count
        }
        Workload::Timers { count, durations } => {
            for i in 0..count {
                let done = done.clone();
                ev.set_timeout(Duration::from_millis(1 + i % durations), move |_| {
                    done.set(done.get() + 1)
                });
            }
            count
        }
        Workload::Lateness(count) => {
            lateness(&ev, done.clone(), Vec::with_capacity(count as usize), count);
            count
        }
    };
    ev.run()?;
    ensure!(done.get() == count, "{} of {count} callbacks ran", done.get());
    Ok(())
}

fn chain(ev: &Loop, done: Rc<Cell<u64>>, count: u64) {
    ev.set_immediate(move |ev| {
        done.set(done.get() + 1);
        if done.get() < count {
            chain(ev, done, count);
        }
    });
}

fn lateness(ev: &Loop, done: Rc<Cell<u64>>, mut samples: Vec<Duration>, count: u64) {
    let delay = Duration::from_millis(2);
    let armed = Instant::now();
    ev.set_timeout(delay, move |ev| {
        samples.push(armed.elapsed().saturating_sub(delay));
        done.set(done.get() + 1);
        if done.get() < count {
            lateness(ev, done, samples, count);
        } else {
            samples.iter().for_each(|late| println!("{}", late.as_nanos()));
        }
    });
}
