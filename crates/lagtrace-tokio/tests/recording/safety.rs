//! Recording leaves the program alone, and outlives it.

use std::fs;
use std::io::{ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::{Barrier, Mutex};
use std::time::{Duration, Instant};

use lagtrace_recorder::{Notes, OUTPUT_VARIABLE, Recorder};

use crate::harness::{Program, STALL, compute, ms, record, wait_until};

#[test]
fn without_the_variable_there_is_no_thread_and_no_file() {
    fn threads() -> usize {
        fs::read_dir("/proc/self/task").unwrap().count()
    }
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() -> usize {
        lagtrace_tokio::spawn(lagtrace_tokio::time::sleep(ms(1))).await.unwrap();
        threads()
    }
    let mut program = Program::new(|| assert_eq!(threads(), main()));
    program.command.env_remove(OUTPUT_VARIABLE);
    program.run();
    assert_eq!(fs::read_dir(program.scratch.path()).unwrap().count(), 0);
}

#[test]
fn a_trace_that_cannot_be_written_costs_one_line() {
    #[lagtrace_tokio::main]
    async fn main() {
        println!("{}", lagtrace_tokio::spawn(async { "served" }).await.unwrap());
    }
    let mut program = Program::new(main);
    program.command.env(OUTPUT_VARIABLE, "missing/folder/trace");
    let output = program.run();
    assert!(String::from_utf8(output.stdout).unwrap().contains("served"));
    assert_eq!(String::from_utf8(output.stderr).unwrap().lines().count(), 1);
}

/// A read with a timeout fails with `EINTR` after any signal, whatever the handler's flags.
#[test]
fn sampling_interrupts_no_system_call() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        let (mut socket, _silent_peer) = UnixStream::pair().unwrap();
        let mut time_out = |timeout| {
            let started = Instant::now();
            socket.set_read_timeout(Some(timeout)).unwrap();
            assert_eq!(socket.read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
            started.elapsed()
        };
        for round in 0..120 {
            compute(Duration::from_micros(5_000 + 97 * round));
            time_out(ms(1));
        }
        assert!(time_out(STALL) < 2 * STALL);
    }
    let report = record(main);
    assert!(!report.stalls().next().unwrap()["stack"].as_array().unwrap().is_empty());
}

#[test]
fn after_kill_9_in_a_deadlock_the_trace_names_where_each_worker_was() {
    static ACCOUNTS: Mutex<()> = Mutex::new(());
    static ORDERS: Mutex<()> = Mutex::new(());
    static BOTH_HOLD_ONE: Barrier = Barrier::new(2);
    #[lagtrace_tokio::main(worker_threads = 2)]
    async fn main() {
        tokio::spawn(async {
            let _accounts = ACCOUNTS.lock();
            BOTH_HOLD_ONE.wait();
            let _orders = ORDERS.lock(); // [orders]
        });
        tokio::spawn(async {
            let _orders = ORDERS.lock();
            BOTH_HOLD_ONE.wait();
            let _accounts = ACCOUNTS.lock(); // [accounts]
        });
        tokio::task::spawn_blocking(|| {
            fs::write("deadlocked", "").unwrap();
            // In case the test is itself killed.
            std::thread::sleep(ms(60_000));
            std::process::exit(1);
        });
        std::future::pending().await
    }
    let mut program = Program::new(main);
    let mut child = program.command.stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| program.scratch.path().join("deadlocked").exists());
    wait_until(|| {
        ["orders", "accounts"].iter().all(|mark| !program.report().stalls_at(mark).is_empty())
    });
    child.kill().unwrap();
    child.wait().unwrap();

    let report = program.report();
    assert_eq!(report.0["complete"], false);
    let [orders, accounts] = ["orders", "accounts"].map(|mark| report.stalls_at(mark)[0]);
    assert!(orders["unfinished"] == true && accounts["unfinished"] == true);
    assert_ne!(orders["loop"], accounts["loop"]);
}

#[test]
fn the_report_says_when_the_watchdog_was_held_up() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        // The watchdog now never looks at this thread.
        Recorder::current().unwrap().sample_with(|_: &Notes, _| {});
        std::thread::sleep(STALL);
    }
    let warnings = record(main).0["warnings"].to_string();
    assert!(warnings.contains("watchdog"), "{warnings}");
}

#[test]
fn finished_tasks_leave_no_memory_behind() {
    fn heap_kib() -> u64 {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find(|line| line.starts_with("RssAnon:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        let mut growths = Vec::new();
        for _ in 0..5 {
            let before = heap_kib();
            for _ in 0..20_000 {
                lagtrace_tokio::spawn(async {}).await.unwrap(); // [many]
            }
            growths.push(heap_kib().saturating_sub(before));
        }
        // A leak shows in every round. Reading debug info, on a busy machine, shows in a few.
        assert!(growths.iter().any(|&kib| kib < 64), "{growths:?}");
    }
    assert_eq!(record(main).count_of("task", "many"), 100_000.0);
}
