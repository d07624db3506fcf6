//! The work, written once for every tool's way to spawn a task.

use std::sync::Arc;

use anyhow::{Result, bail};
use tokio::runtime::Builder;
use tokio::sync::{Barrier, mpsc};
use tokio::task::{JoinHandle, yield_now};

pub trait Spawner: Clone + Send + Sync + 'static {
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()>;
}

#[derive(Clone)]
pub struct Tokio;

impl Spawner for Tokio {
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
        tokio::spawn(task)
    }
}

pub fn one_worker() -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(1).enable_all();
    builder
}

/// `count` is in polls, spans or tasks.
pub async fn run(spawner: impl Spawner, workload: &str, count: u64) -> Result<()> {
    let tasks = match workload {
        "yield" => vec![spawner.spawn(yields(count))],
        "ping-pong" => ping_pong(&spawner, count / 2),
        "spans" => vec![spawner.spawn(spans(count))],
        "live" => live_tasks(&spawner, count),
        "finished" => vec![spawner.spawn(finished_tasks(spawner.clone(), count))],
        _ => bail!("no workload is called {workload}"),
    };
    for task in tasks {
        task.await?;
    }
    Ok(())
}

async fn yields(count: u64) {
    for _ in 0..count {
        yield_now().await;
    }
}

fn ping_pong(spawner: &impl Spawner, round_trips: u64) -> Vec<JoinHandle<()>> {
    let ((ping, mut pings), (pong, mut pongs)) = (mpsc::channel(1), mpsc::channel(1));
    let echo = spawner.spawn(async move {
        while let Some(number) = pings.recv().await {
            pong.send(number).await.unwrap();
        }
    });
    let caller = spawner.spawn(async move {
        for number in 0..round_trips {
            ping.send(number).await.unwrap();
            assert_eq!(pongs.recv().await, Some(number));
        }
    });
    vec![echo, caller]
}

async fn spans(count: u64) {
    for number in 0..count {
        tracing::info_span!("step").in_scope(|| std::hint::black_box(number));
        if number % 100 == 0 {
            yield_now().await;
        }
    }
}

fn live_tasks(spawner: &impl Spawner, count: u64) -> Vec<JoinHandle<()>> {
    let all_alive = Arc::new(Barrier::new(count as usize));
    let spawn = |_| {
        let all_alive = all_alive.clone();
        spawner.spawn(async move {
            all_alive.wait().await;
            yields(10).await;
        })
    };
    (0..count).map(spawn).collect()
}

async fn finished_tasks(spawner: impl Spawner, count: u64) {
    for _ in 0..count {
        spawner.spawn(async {}).await.unwrap();
    }
}
