//! Records Tokio programs that link no probe. Each is this executable, so it must use none of our crates.
#![cfg(target_os = "linux")]

use std::env;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::runtime::{Builder, Handle};
use tokio::task::{JoinSet, LocalSet, block_in_place, spawn_blocking, unconstrained, yield_now};

const IS_CHILD: &str = "LAGTRACE_TEST_CHILD";
const STALL: Duration = Duration::from_millis(250);

fn compute(milliseconds: u64) {
    let end = Instant::now() + Duration::from_millis(milliseconds);
    while Instant::now() < end {}
}

#[inline(never)]
fn load_prices() {
    sleep(STALL);
    std::hint::black_box(());
}

/// Gives the JSON report. `main` must be defined in the test's own function.
fn record<F: FnOnce()>(main: F) -> Value {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    if env::var_os(IS_CHILD).is_some() {
        main();
        std::process::exit(0);
    }
    let _alone = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let test = std::any::type_name::<F>().split("::").nth(1).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let program = scratch.path().join("server");
    std::fs::copy(env::current_exe().unwrap(), &program).unwrap();
    let lagtrace = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lagtrace"));
        command.env("PATH", env::join_paths([program.parent().unwrap(), "/bin".as_ref()]).unwrap());
        let output = command.args(arguments).current_dir(&scratch).env(IS_CHILD, "1").output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    lagtrace(&["record", "-q", "--", "server", test, "--exact", "--nocapture"]);
    // The names must now come from the trace.
    std::fs::remove_file(&program).unwrap();
    serde_json::from_slice(&lagtrace(&["report", "--json"])).unwrap()
}

/// Leaves out those that a busy machine causes.
fn stalls(report: &Value) -> Vec<&Value> {
    let all = report["stalls"].as_array().unwrap().iter();
    all.filter(|stall| stall["cause"] != "descheduled").collect()
}

#[track_caller]
fn assert_prices_stalled(report: &Value, times: usize) {
    assert_eq!(stalls(report).len(), times, "{:#}", report["stalls"]);
    for stall in stalls(report) {
        assert_eq!(stall["place"]["function"], "unlinked_tokio::load_prices", "{stall:#}");
        assert!((175.0..450.0).contains(&stall["duration_ms"].as_f64().unwrap()), "{stall:#}");
    }
    assert!(report["warnings"].to_string().contains("does not link lagtrace-tokio"));
}

#[test]
fn a_blocking_task_is_found_on_a_worker_and_in_a_local_set() {
    #[tokio::main(worker_threads = 2)]
    async fn main() {
        tokio::time::sleep(STALL).await;
        tokio::spawn(async { load_prices() }).await.unwrap();
        let local = LocalSet::new();
        local.spawn_local(async { load_prices() });
        local.await;
    }
    assert_prices_stalled(&record(main), 2);
}

#[test]
fn so_is_a_wait_in_an_unconstrained_task_but_not_one_in_a_nested_block_on() {
    #[inline(never)]
    fn await_prices() {
        std::thread::park_timeout(STALL);
        std::hint::black_box(());
    }
    #[tokio::main(worker_threads = 1)]
    async fn main() {
        tokio::spawn(unconstrained(async { await_prices() })).await.unwrap();
        let nested = || Handle::current().block_on(tokio::time::sleep(STALL));
        tokio::spawn(async move { block_in_place(nested) }).await.unwrap();
    }
    let report = record(main);
    let [stall] = stalls(&report)[..] else { panic!("{:#}", report["stalls"]) };
    assert!(stall["place"]["function"].as_str().unwrap().ends_with("await_prices"), "{stall:#}");
}

#[test]
fn so_is_the_future_in_block_on_where_it_holds_the_only_thread() {
    let report = record(|| {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { load_prices() });
        sleep(STALL);
    });
    assert_prices_stalled(&report, 1);
}

#[test]
fn blocking_in_main_beside_the_workers_is_a_note() {
    #[tokio::main(worker_threads = 1)]
    async fn main() {
        load_prices();
    }
    /// A test has a thread of its own, so the program takes the main thread before any test starts.
    #[allow(unsafe_code)]
    #[unsafe(link_section = ".init_array")]
    #[used]
    static BEFORE_TESTS: extern "C" fn() = run_on_main_thread;
    extern "C" fn run_on_main_thread() {
        let command = std::fs::read_to_string("/proc/self/cmdline").unwrap();
        if env::var_os(IS_CHILD).is_some() && command.contains("blocking_in_main") {
            record(main);
        }
    }
    let report = record(main);
    assert_prices_stalled(&report, 0);
    assert!(report["warnings"].to_string().contains("no worker"), "{}", report["warnings"]);
}

#[test]
fn a_busy_and_healthy_runtime_has_no_stall_and_has_its_profile() {
    async fn in_slices() {
        for _ in 0..100 {
            compute(3);
            yield_now().await;
        }
    }
    let report = record(|| {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.block_on(async {
            JoinSet::from_iter([in_slices(), in_slices()]).join_all().await;
            spawn_blocking(load_prices).await.unwrap();
            tokio::spawn(async { block_in_place(load_prices) }).await.unwrap();
        });
        Builder::new_current_thread().enable_all().build().unwrap().block_on(in_slices());
    });
    assert_prices_stalled(&report, 0);
    let loops = report["loops"].as_array().unwrap().iter();
    let busy: f64 = loops.map(|each| each["busy_ms"].as_f64().unwrap()).sum();
    assert!(busy > 850.0, "{report:#}");
}

#[test]
fn the_wait_in_a_long_queue_counts() {
    #[tokio::main(worker_threads = 1)]
    async fn main() {
        let due = tokio::time::Instant::now() + STALL;
        let task = || async move {
            tokio::time::sleep_until(due).await;
            compute(1);
        };
        JoinSet::from_iter((0..200).map(|_| task())).join_all().await;
    }
    let report = record(main);
    let burst = report["stalls"].as_array().unwrap().first().expect("a stall");
    assert!(burst["duration_ms"].as_f64().unwrap() > 150.0, "{burst:#}");
    assert_ne!(burst["cause"], "callback");
}

#[test]
fn panics_aborts_and_children_work_as_before() {
    #[tokio::main(worker_threads = 2)]
    async fn main() {
        assert!(tokio::spawn(async { panic!("on purpose") }).await.unwrap_err().is_panic());
        let endless = tokio::spawn(std::future::pending::<()>());
        endless.abort();
        assert!(endless.await.unwrap_err().is_cancelled());
        let mut child = Command::new("sh");
        assert!(child.args(["-c", "test -z \"$LAGTRACE_TOKIO\""]).status().unwrap().success());
    }
    assert_eq!(record(main)["complete"], true);
}
