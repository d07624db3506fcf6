//! The replacements for `spawn`, `spawn_blocking` and the timers.

use std::future::pending;
use std::thread;

use lagtrace_tokio::runtime::Builder;
use lagtrace_tokio::spawn;
use lagtrace_tokio::task::spawn_blocking;
use lagtrace_tokio::time::{interval, sleep, timeout};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::task::yield_now;

use crate::harness::{Line, STALL, ms, number, record};

#[track_caller]
fn assert_blamed_on(delay: Option<&Value>, culprit: &Line) {
    let delay = delay.expect("the victim is in the report");
    let blame = delay["blame"].as_array().unwrap();
    assert!(culprit.is(&blame[0]) && number(&blame[0], "ms") > 100.0, "{delay:#}");
    let total: f64 = blame.iter().map(|part| number(part, "ms")).sum();
    assert!((total - number(delay, "late_ms")).abs() < 0.1, "{delay:#}");
}

#[test]
fn each_poll_is_recorded_once_at_its_spawn_site() {
    async fn yield_nine_times() {
        for _ in 0..9 {
            yield_now().await;
        }
    }
    #[lagtrace_tokio::main(worker_threads = 2)]
    async fn main() {
        let tasks = [(); 5].map(|()| spawn(yield_nine_times())); // [spawn]
        for task in tasks {
            task.await.unwrap();
        }
    }
    assert_eq!(record(main).count_of("task", "spawn"), 50.0);
}

#[test]
fn each_kind_of_victim_blames_the_task_that_blocked() {
    async fn wake_and_block(wake: oneshot::Sender<()>) {
        wake.send(()).unwrap();
        thread::sleep(STALL);
    }
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        let (wake, woken) = oneshot::channel();
        let mut ticks = interval(ms(80)); // [interval]
        ticks.tick().await;
        let _ = tokio::join!(
            spawn(woken),                     // [woken]
            sleep(ms(80)),                    // [sleep]
            timeout(ms(80), pending::<()>()), // [timeout]
            ticks.tick(),
            spawn(wake_and_block(wake)), // [blocker]
        );
    }
    let report = record(main);
    for (kind, mark) in
        [("task", "woken"), ("sleep", "sleep"), ("timeout", "timeout"), ("interval", "interval")]
    {
        assert_blamed_on(report.delay_of(kind, mark), &Line::marked("blocker"));
    }
    assert_eq!(report.delay_of("sleep", "sleep").unwrap()["scheduled_ms"], 80.0);
}

/// The worker that drove the timers takes the task, and the others sleep through the deadline.
#[test]
fn one_blocked_worker_is_blamed_for_a_timer_on_another_thread() {
    async fn block_after_a_timer() {
        tokio::time::sleep(ms(50)).await;
        thread::sleep(STALL); // [driver]
    }
    #[lagtrace_tokio::main(worker_threads = 4)]
    async fn main() {
        tokio::spawn(block_after_a_timer());
        sleep(ms(120)).await; // [held up]
    }
    let report = record(main);
    let (delay, stall) = (report.delay_of("sleep", "held up").unwrap(), report.stall_at("driver"));
    assert_ne!(delay["loop"], stall["loop"]);
    assert!(number(delay, "late_ms") > 100.0, "{delay:#}");
    assert_eq!(delay["blame"][0]["line"], stall["culprit"]["line"], "{delay:#}");
}

#[test]
fn a_timer_that_nobody_waited_for_is_no_victim() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        let unpolled = sleep(ms(10)); // [unpolled]
        let mut ticks = interval(ms(100)); // [given up]
        ticks.reset();
        tokio::select! {
            biased;
            _ = ticks.tick() => {}
            () = async {} => tokio::time::sleep(STALL).await,
        }
        unpolled.await;
        ticks.tick().await;
    }
    let report = record(main);
    assert_eq!(report.delay_of("sleep", "unpolled"), None);
    assert_eq!(report.delay_of("interval", "given up"), None);
}

#[test]
fn a_job_behind_a_full_pool_shows_its_queue_time() {
    let report = record(|| {
        let runtime = Builder::new_current_thread().max_blocking_threads(1).build().unwrap();
        runtime.block_on(async {
            spawn_blocking(|| thread::sleep(STALL)); // [slow job]
            spawn_blocking(|| ()).await.unwrap(); // [queued job]
        });
    });
    assert_blamed_on(report.delay_of("spawn_blocking", "queued job"), &Line::marked("slow job"));
}

#[test]
fn a_panic_ends_the_poll_and_reaches_the_program() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        assert!(spawn(async { panic!("planted") }).await.is_err_and(|error| error.is_panic())); // [panic]
        sleep(STALL).await;
    }
    let report = record(main);
    assert_eq!(report.count_of("task", "panic"), 1.0);
    assert!(number(&report.list("loops")[0], "idle_ms") > 240.0);
}
