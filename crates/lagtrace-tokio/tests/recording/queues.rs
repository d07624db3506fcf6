//! Waits in the run queue and in the blocking pool's, with no wrapper.

use std::thread::sleep;
use std::time::Instant;

use lagtrace_tokio::runtime::Builder;
use tokio::task::{JoinSet, LocalSet};

use crate::harness::{Line, Report, STALL, compute, ms, number, record};

const TASKS: usize = 150;

async fn take_turns() {
    let started = Instant::now();
    while started.elapsed() < ms(900) {
        compute(ms(1)); // [turn]
        tokio::time::sleep(ms(1)).await;
    }
}

#[track_caller]
fn assert_waits_for_a_round(report: &Report) {
    let delays =
        report.list("loops").iter().filter_map(|each| each["loop_delay"]["p99_ms"].as_f64());
    let delay = delays.fold(0.0, f64::max);
    assert!(delay > 0.5 * TASKS as f64, "{delay} ms");
    let mut stalls = report.stalls_at("turn").into_iter();
    assert!(stalls.any(|stall| stall["cause"] == "burst"), "{:#}", report.0["stalls"]);
}

async fn crowd() {
    let mut tasks = JoinSet::from_iter((0..TASKS).map(|_| take_turns()));
    while tasks.join_next().await.is_some() {}
}

#[test]
fn loop_delay_counts_a_workers_queue() {
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        crowd().await;
    }
    assert_waits_for_a_round(&record(main));
}

#[test]
fn loop_delay_counts_the_queue_of_a_single_thread() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        crowd().await;
    }
    assert_waits_for_a_round(&record(main));
}

#[test]
fn loop_delay_counts_the_queue_of_a_local_set() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        let local = LocalSet::new();
        (0..TASKS).for_each(|_| drop(local.spawn_local(take_turns())));
        local.await;
    }
    assert_waits_for_a_round(&record(main));
}

#[test]
fn a_full_blocking_pool_is_a_stall_at_the_line_that_holds_it() {
    let report = record(|| {
        let runtime = Builder::new_multi_thread().max_blocking_threads(1).build().unwrap();
        runtime.block_on(async {
            tokio::task::spawn_blocking(|| {
                // The optimiser would merge this closure with one that is the same in another test.
                sleep(STALL + ms(1)); // [hog]
            });
            tokio::fs::metadata(".").await.unwrap();
        });
    });
    let stall = report.stalls().find(|stall| stall["cause"] == "pool").expect("a full pool");
    assert!(Line::marked("hog").is(&stall["culprit"]), "{stall:#}");
    assert!(number(stall, "duration_ms") > 150.0, "{stall:#}");
}

#[test]
fn so_is_a_long_queue_of_short_jobs_but_not_a_short_one() {
    let report = record(|| {
        let runtime = Builder::new_current_thread().max_blocking_threads(1).build().unwrap();
        runtime.block_on(async {
            let mut jobs = JoinSet::new();
            for _ in 0..100 {
                jobs.spawn_blocking(|| sleep(ms(4))); // [short job]
            }
            while jobs.join_next().await.is_some() {}

            let one_by_one = || async {
                for _ in 0..400 {
                    tokio::task::spawn_blocking(|| sleep(ms(1) / 4)).await.unwrap();
                }
            };
            tokio::join!(one_by_one(), one_by_one(), one_by_one());
        });
    });
    let mut long = report.stalls().filter(|stall| number(stall, "duration_ms") > 200.0);
    let stall = long.next().expect("a full pool");
    assert!(
        stall["cause"] == "pool" && Line::marked("short job").is(&stall["culprit"]),
        "{stall:#}"
    );
    assert_eq!(long.next(), None);
}

#[test]
fn the_report_says_why_idle_workers_did_not_help() {
    #[lagtrace_tokio::main(worker_threads = 2)]
    async fn main() {
        let task = tokio::spawn(async {
            // The worker that wakes from this has been driving the timers.
            tokio::time::sleep(ms(100)).await;
            sleep(STALL);
        });
        task.await.unwrap();
    }
    let report = record(main);
    assert!(report.warns_of("watching the timers"), "{}", report.0["warnings"]);
}
