//! A program that is linked statically, so that its waits cannot be redirected.

#[allow(dead_code)]
#[path = "../recording/harness.rs"]
mod harness;

use harness::{STALL, ms, number, record};

async fn idle_then_block() {
    tokio::time::sleep(2 * STALL).await;
    tokio::spawn(async {
        std::thread::sleep(STALL); // [blocks]
    })
    .await
    .unwrap();
    tokio::time::sleep(ms(50)).await;
}

#[test]
fn a_runtime_that_others_build_is_recorded_less_exactly_and_the_report_says_so() {
    #[tokio::main(flavor = "current_thread")]
    async fn main() {
        lagtrace_tokio::start();
        idle_then_block().await;
    }
    let report = record(main);
    let its_loop = &report.list("loops")[number(report.stall_at("blocks"), "loop") as usize];
    assert!(number(its_loop, "idle_ms") > 400.0, "{its_loop:#}");
    assert_eq!(report.stalls().count(), 1);
    assert!(report.warns_of("linked statically"), "{}", report.0["warnings"]);
}

#[test]
fn our_own_runtime_loses_nothing() {
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        idle_then_block().await;
    }
    let report = record(main);
    report.stall_at("blocks");
    assert_eq!(report.stalls().count(), 1);
    assert!(!report.warns_of("linked statically"), "{}", report.0["warnings"]);
}
