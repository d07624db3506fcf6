//! Runtimes that are busy for long, with no poll that holds anyone up.

use std::time::Duration;

use lagtrace_recorder::{Look, LoopInfo, Notes, Recorder, Runtime};
use lagtrace_tokio::runtime::Builder;
use tokio::task::{JoinSet, LocalSet, yield_now};

use crate::harness::{Program, Report, STALL, compute, ms, number, record};

const BUSY: Duration = Duration::from_millis(600);

/// Tokio looks at its I/O every 61 polls, and 61 of these are far more than a stall.
async fn compute_in_slices() {
    for _ in 0..BUSY.as_millis() / 3 {
        compute(ms(3));
        yield_now().await;
    }
}

#[track_caller]
fn assert_busy_without_stall(report: &Report, busy: Duration) {
    let busy_ms: f64 = report.list("loops").iter().map(|each| number(each, "busy_ms")).sum();
    assert!(busy_ms >= 0.9 * busy.as_millis() as f64, "busy for {busy_ms} ms");
    if report.warns_of("watchdog") {
        return println!("skipped: the machine was too busy to tell one poll from the next");
    }
    let stalls: Vec<_> = report.stalls().collect();
    assert!(stalls.is_empty(), "{stalls:#?}");
}

#[test]
fn a_few_tasks_that_keep_a_worker_busy_are_no_stall() {
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        let mut tasks = JoinSet::from_iter((0..2).map(|_| compute_in_slices()));
        while tasks.join_next().await.is_some() {}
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
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        let local = LocalSet::new();
        local.spawn_local(compute_in_slices());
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
    let report = record(main);
    assert_busy_without_stall(&report, Duration::ZERO);
    assert!(
        report.list("loops").iter().all(|each| number(each, "busy_ms") < 200.0),
        "{:#}",
        report.0
    );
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

#[test]
fn blocking_in_main_is_a_note_while_nobody_waits() {
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        std::thread::sleep(STALL);
    }
    let report = record(main);
    assert_busy_without_stall(&report, STALL);
    assert!(report.warns_of("no worker"));
}

async fn leave_a_timer_unpolled() {
    let mut flush = Box::pin(lagtrace_tokio::time::sleep(ms(100))); // [unpolled]
    let _ = tokio::time::timeout(ms(1), &mut flush).await;
    tokio::time::sleep(ms(100) + STALL).await;
    flush.await;
}

#[track_caller]
fn assert_timer_was_not_late(report: &Report) {
    assert_eq!(report.delay_of("sleep", "unpolled"), None);
    assert!(report.warns_of("did not poll it"));
}

#[test]
fn a_timer_that_its_task_does_not_poll_is_not_late() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        tokio::spawn(async {
            loop {
                tokio::time::sleep(ms(1)).await;
            }
        });
        tokio::spawn(leave_a_timer_unpolled()).await.unwrap();
    }
    assert_timer_was_not_late(&record(main));
}

#[test]
fn nor_is_it_on_a_worker_that_never_sleeps() {
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        tokio::spawn(compute_in_slices());
        lagtrace_tokio::spawn(leave_a_timer_unpolled()).await.unwrap();
    }
    assert_timer_was_not_late(&record(main));
}

#[test]
fn short_polls_are_no_stall_while_the_watchdog_is_held_up() {
    /// Without I/O and timers the scheduler makes no call that the probe sees.
    fn main() {
        let runtime = Builder::new_multi_thread().worker_threads(1).build().unwrap();
        std::thread::sleep(ms(50));
        let other_loop = Recorder::from_env(LoopInfo::new(Runtime::Builtin, "slow to sample"));
        other_loop.wait(other_loop.now());
        other_loop.sample_with(|_: &Notes, _: Look| std::thread::sleep(STALL));
        runtime.block_on(runtime.as_tokio().spawn(compute_in_slices())).unwrap();
        std::thread::sleep(2 * STALL);
    }
    let report = record(main);
    let long = report.stalls().find(|stall| number(stall, "duration_ms") > 150.0);
    assert_eq!(long, None);
}

#[test]
fn short_polls_have_their_functions_shares() {
    #[inline(never)]
    fn render() {
        compute(Duration::from_micros(300));
    }
    #[inline(never)]
    fn validate() {
        compute(Duration::from_micros(100));
    }
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        let task = tokio::spawn(async {
            for _ in 0..5_000 {
                render();
                yield_now().await;
                validate();
                yield_now().await;
            }
        });
        task.await.unwrap();
    }
    let mut program = Program::new(main);
    program.run();
    let [render, validate] = ["::render", "::validate"].map(|function| program.time_in(function));
    // Some 500 samples, so this is five standard errors.
    assert!(
        (0.65..0.85).contains(&(render / (render + validate))),
        "{render} against {validate} µs"
    );
    assert!(render + validate > 1e6, "{render} and {validate} µs");
}
