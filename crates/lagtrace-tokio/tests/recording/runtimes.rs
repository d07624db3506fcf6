//! The ways to build and enter a runtime.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::sleep;

use lagtrace_tokio::runtime::{Builder, Runtime};
use tokio::task::{LocalSet, spawn_local, unconstrained};

use crate::harness::{Line, STALL, ms, record};

#[test]
fn the_main_future_is_watched() {
    #[lagtrace_tokio::main(worker_threads = 2)]
    async fn main() -> std::io::Result<u32> {
        let blocks = async {
            sleep(STALL); // [main]
        };
        tokio::join!(tokio::time::sleep(ms(10)), blocks);
        Ok(7)
    }
    let report = record(|| assert_eq!(main().unwrap(), 7));
    assert!(Line::marked("main").is(&report.stall_at("main")["place"]));
    assert_eq!(report.list("loops").len(), 3);
    assert!(report.list("loops").iter().all(|each| each["runtime"] == "tokio"));
}

#[test]
fn a_task_of_a_local_set_is_the_culprit() {
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        let local = LocalSet::new();
        local.spawn_local(async { sleep(STALL) }); // [local set]
        local.await;
    }
    let report = record(main);
    assert!(Line::marked("local set").is(&report.stall_at("local set")["culprit"]));
}

#[test]
fn a_local_runtime_is_watched() {
    #[lagtrace_tokio::main(flavor = "local", crate = "lagtrace_tokio")]
    async fn main() {
        let task = spawn_local(unconstrained(async {
            sleep(STALL); // [local runtime]
        }));
        task.await.unwrap();
    }
    record(main).stall_at("local runtime");
}

#[test]
fn polls_that_block_one_after_another_are_told_apart() {
    async fn block() {
        sleep(STALL); // [twice]
    }
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        let last = async {
            sleep(STALL); // [last]
        };
        let _ = tokio::join!(tokio::spawn(block()), tokio::spawn(block()), tokio::spawn(last));
    }
    let report = record(main);
    assert_eq!(report.stalls_at("twice").len(), 2, "{:#}", report.0["stalls"]);
    report.stall_at("last");
}

#[test]
fn the_programs_own_hooks_still_run() {
    static CALLS: [AtomicUsize; 4] = [const { AtomicUsize::new(0) }; 4];
    let count = |hook: usize| move || _ = CALLS[hook].fetch_add(1, Relaxed);
    let report = record(|| {
        let runtime = Builder::new_multi_thread()
            .on_thread_start(count(0))
            .on_thread_stop(count(1))
            .on_thread_park(count(2))
            .on_thread_unpark(count(3))
            .worker_threads(2)
            .thread_name("shop")
            .build()
            .unwrap();
        let task = runtime.spawn(async {
            sleep(STALL); // [hooks]
        });
        runtime.block_on(task).unwrap();
        drop(runtime);
        let [started, stopped, parked, unparked] =
            CALLS.each_ref().map(|calls| calls.load(Relaxed));
        assert_eq!((started, stopped, unparked), (2, 2, parked));
        assert!(parked >= 1);
    });
    let index = report.stall_at("hooks")["loop"].as_u64().unwrap();
    assert!(report.list("loops")[index as usize]["thread"].as_str().unwrap().starts_with("shop-"));
}

#[test]
fn each_call_of_block_on_has_its_whole_stack_and_no_more() {
    #[inline(never)]
    fn start_up(runtime: &Runtime) {
        let ballast = std::hint::black_box([0u8; 100_000]);
        runtime.block_on(async {});
        std::hint::black_box(&ballast);
    }
    let report = record(|| {
        let runtime = Builder::new_current_thread().build().unwrap();
        start_up(&runtime);
        runtime.block_on(async {
            sleep(STALL); // [second call]
        });
    });
    let stack = report.stall_at("second call")["stack"].as_array().unwrap();
    assert!(Line::marked("second call").is(stack.last().unwrap()), "{stack:#?}");
}

#[test]
fn an_exit_from_a_task_leaves_a_complete_trace() {
    #[lagtrace_tokio::main(worker_threads = 2)]
    async fn main() {
        tokio::spawn(async {
            sleep(STALL); // [exit]
            std::process::exit(0);
        });
        tokio::time::sleep(ms(30_000)).await;
    }
    let report = record(main);
    report.stall_at("exit");
    assert_eq!(report.0["complete"], true);
}

#[cfg(tokio_unstable)]
#[test]
fn the_poll_hooks_record_each_poll_and_keep_the_programs_own() {
    static HOOK_CALLS: AtomicUsize = AtomicUsize::new(0);
    async fn yield_nine_times() {
        for _ in 0..9 {
            tokio::task::yield_now().await;
        }
    }
    let report = record(|| {
        let runtime = Builder::new_current_thread()
            .on_before_task_poll(|_| _ = HOOK_CALLS.fetch_add(1, Relaxed))
            .on_after_task_poll(|_| _ = HOOK_CALLS.fetch_add(1, Relaxed))
            .build()
            .unwrap();
        runtime.block_on(runtime.handle().spawn(yield_nine_times())).unwrap(); // [hooked]
        assert_eq!(HOOK_CALLS.load(Relaxed), 20);
    });
    assert_eq!(report.count_of("task", "hooked"), 10.0);
}

#[test]
fn two_blocks_of_one_function_are_two_findings() {
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        tokio::spawn(async { sleep(STALL) }).await.unwrap();
        tokio::spawn(async { sleep(STALL) }).await.unwrap();
    }
    let report = record(main);
    let blocking =
        report.list("findings").iter().filter(|finding| finding["rule"] == "blocking-call");
    assert_eq!(blocking.count(), 2, "{:#}", report.0["findings"]);
}
