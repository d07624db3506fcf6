//! Runtimes that somebody else builds, and threads that no hook has seen.

use std::thread::sleep;

use tokio::runtime::Builder;

use crate::harness::{STALL, compute, ms, number, record};

#[test]
fn workers_that_exist_before_the_start_are_found() {
    #[tokio::main(worker_threads = 2)]
    async fn main() {
        tokio::time::sleep(ms(20)).await;
        lagtrace_tokio::start();
        let task = tokio::spawn(async {
            compute(STALL); // [before]
        });
        task.await.unwrap();
    }
    record(main).stall_at("before");
}

#[test]
fn a_runtime_on_a_thread_of_its_own_has_its_stall_and_its_idle_time() {
    let report = record(|| {
        lagtrace_tokio::start();
        let serve = || {
            let runtime = Builder::new_current_thread().enable_all().build().unwrap();
            tokio::task::LocalSet::new().block_on(&runtime, async {
                let task = tokio::task::spawn_local(async {
                    sleep(STALL); // [own thread]
                });
                task.await.unwrap();
                for _ in 0..50 {
                    tokio::time::sleep(ms(5)).await;
                }
            });
        };
        std::thread::Builder::new().name("http".into()).spawn(serve).unwrap().join().unwrap();
    });
    let its_loop = &report.list("loops")[number(report.stall_at("own thread"), "loop") as usize];
    assert_eq!(its_loop["thread"], "http");
    assert!(number(its_loop, "idle_ms") >= 200.0, "{its_loop:#}");
    assert_eq!(report.0["complete"], true);
}

#[test]
fn the_thread_that_takes_over_after_block_in_place_is_watched() {
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        let task = tokio::spawn(async {
            let next = tokio::spawn(async {
                sleep(STALL); // [takes over]
            });
            tokio::task::block_in_place(|| sleep(2 * STALL)); // [in place]
            next.await.unwrap();
        });
        task.await.unwrap();
    }
    let report = record(main);
    report.stall_at("takes over");
    assert!(report.stalls_at("in place").is_empty());
}

#[lagtrace_tokio::test]
async fn the_test_attribute_runs_a_test() {
    assert_eq!(lagtrace_tokio::spawn(async { 6 * 7 }).await.unwrap(), 42);
}

#[test]
fn this_tokio_is_known_in_full() {
    #[lagtrace_tokio::main]
    async fn main() {}
    let report = record(main);
    assert!(!report.warns_of("Tokio"), "{}", report.0["warnings"]);
}

/// How often the watchdog has gone to sleep.
fn sleeps_of_the_watchdog() -> u32 {
    let threads = std::fs::read_dir("/proc/self/task").unwrap();
    let status = |thread: std::fs::DirEntry| std::fs::read_to_string(thread.path().join("status"));
    let mut all = threads.filter_map(|thread| status(thread.ok()?).ok());
    let watchdog = all.find(|status| status.starts_with("Name:\tlagtrace\n")).unwrap();
    let count = watchdog.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
    count.unwrap().trim().parse().unwrap()
}

#[test]
fn the_watchdog_dozes_in_an_idle_process_and_misses_no_stall_after_it() {
    #[lagtrace_tokio::main(worker_threads = 2)]
    async fn main() {
        tokio::time::sleep(ms(200)).await;
        let before = sleeps_of_the_watchdog();
        tokio::time::sleep(ms(1_000)).await;
        let sleeps = sleeps_of_the_watchdog() - before;
        assert!(sleeps < 50, "it woke {sleeps} times in a second");

        let task = tokio::spawn(async {
            tokio::time::sleep(ms(130)).await;
            sleep(STALL); // [after idling]
        });
        task.await.unwrap();
    }
    record(main).stall_at("after idling");
}
