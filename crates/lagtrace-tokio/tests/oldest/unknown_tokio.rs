//! A Tokio that has been changed, so that the probe's experiments fail on it.

#[allow(dead_code)]
#[path = "../recording/harness.rs"]
mod harness;

use harness::{STALL, compute, ms, record};

#[test]
fn a_blocking_call_is_still_a_stall_and_the_report_says_what_is_missing() {
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        let task = tokio::spawn(async {
            for _ in 0..100 {
                compute(ms(3));
                tokio::task::yield_now().await;
            }
            tokio::time::sleep(STALL).await;
            std::thread::sleep(STALL); // [blocks]
        });
        task.await.unwrap();
    }
    let report = record(main);
    report.stall_at("blocks");
    assert_eq!(report.stalls().count(), 1, "{:#}", report.0["stalls"]);
    assert!(report.warns_of("not one that lagtrace knows"), "{}", report.0["warnings"]);
}

#[test]
fn a_runtime_that_others_build_is_not_passed_over_in_silence() {
    #[tokio::main(worker_threads = 1)]
    async fn main() {
        lagtrace_tokio::start();
        tokio::spawn(async { std::thread::sleep(STALL) }).await.unwrap();
    }
    let report = record(main);
    assert!(report.warns_of("not one that lagtrace knows"), "{}", report.0["warnings"]);
}
