//! Runtimes that are busy for long, with no poll that holds anyone up.

use std::time::{Duration, Instant};

use lagtrace_tokio::runtime::Builder;
use serde_json::Value;
use tokio::task::{JoinSet, LocalSet, yield_now};

use crate::harness::{Report, STALL, compute, ms, number, record};

const BUSY: Duration = Duration::from_millis(600);

/// Tokio publishes a worker's progress every 61 polls, and 61 of these are far more than a stall.
async fn compute_in_slices() {
    let started = Instant::now();
    while started.elapsed() < BUSY {
        compute(ms(5));
        yield_now().await;
    }
}

#[track_caller]
fn assert_busy_without_stall(report: &Report, busy: Duration) {
    let busy_ms: f64 = report.list("loops").iter().map(|it| number(it, "busy_ms")).sum();
    assert!(busy_ms > 0.9 * busy.as_millis() as f64, "busy for {busy_ms} ms");
    // On an overloaded machine, the report admits that it cannot tell what a stall was.
    let had_lapse = report.0["warnings"].to_string().contains("watchdog");
    let has_stack = |stall: &&Value| !stall["stack"].as_array().unwrap().is_empty();
    let stalls: Vec<_> = report.stalls().filter(|it| has_stack(it) || !had_lapse).collect();
    assert!(stalls.is_empty(), "{stalls:#?}");
}

#[test]
fn many_tasks_that_keep_a_worker_busy_are_no_stall() {
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        JoinSet::from_iter((0..20).map(|_| compute_in_slices())).join_all().await;
    }
    assert_busy_without_stall(&record(main), BUSY);
}

#[test]
fn one_task_that_computes_and_yields_is_no_stall() {
    #[lagtrace_tokio::main(worker_threads = 2)]
    async fn main() {
        tokio::spawn(compute_in_slices()).await.unwrap();
    }
    assert_busy_without_stall(&record(main), BUSY);
}

#[test]
fn a_busy_local_set_is_no_stall() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        let local = LocalSet::new();
        (0..30).for_each(|_| drop(local.spawn_local(compute_in_slices())));
        local.await;
    }
    assert_busy_without_stall(&record(main), BUSY);
}

#[test]
fn blocking_where_tokio_allows_it_is_no_stall() {
    #[lagtrace_tokio::main(worker_threads = 2)]
    async fn main() {
        tokio::task::spawn_blocking(|| std::thread::sleep(STALL)).await.unwrap();
        let in_place = || async { tokio::task::block_in_place(|| std::thread::sleep(STALL)) };
        tokio::spawn(in_place()).await.unwrap();
        lagtrace_tokio::spawn(in_place()).await.unwrap();
        tokio::time::sleep(STALL).await;
    }
    assert_busy_without_stall(&record(main), STALL);
}

#[test]
fn time_between_calls_of_block_on_is_idle() {
    let report = record(|| {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        for _ in 0..2 {
            runtime.block_on(async { tokio::time::sleep(ms(10)).await });
            std::thread::sleep(STALL);
        }
    });
    let [only] = report.list("loops") else { panic!("{:#}", report.0) };
    assert!(number(only, "idle_ms") >= 500.0, "{only:#}");
    assert_busy_without_stall(&report, Duration::ZERO);
}
