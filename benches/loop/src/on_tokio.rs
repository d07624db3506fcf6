//! The workloads on Tokio's current-thread runtime.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::task::yield_now;
use tokio::time::sleep;

use crate::workload::Workload;

pub fn run(workload: Workload) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match workload {
            Workload::Immediates(count) => chain(count).await,
            Workload::Listening(count) | Workload::Polling(count) => {
                let _listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
                chain(count).await;
            }
            Workload::Timers { count, durations } => timers(count, durations).await,
            Workload::Lateness(count) => lateness(count).await,
        }
        Ok(())
    })
}

async fn chain(count: u64) {
    for _ in 0..count {
        yield_now().await;
    }
}

/// A counter is cheaper than joining the tasks.
async fn timers(count: u64, durations: u64) {
    static DONE: AtomicU64 = AtomicU64::new(0);
    for i in 0..count {
        let timer = Duration::from_millis(1 + i % durations);
        tokio::spawn(async move {
            sleep(timer).await;
            DONE.fetch_add(1, Relaxed);
        });
    }
    while DONE.load(Relaxed) < count {
        sleep(Duration::from_millis(1)).await;
    }
}

async fn lateness(count: u64) {
    let delay = Duration::from_millis(2);
    for _ in 0..count {
        let armed = Instant::now();
        sleep(delay).await;
        println!("{}", armed.elapsed().saturating_sub(delay).as_nanos());
    }
}
