//! What debug info adds, and programs that were built without it.

use std::time::Duration;

use serde_json::Value;

use crate::harness::{Line, Program, Report, STALL, record};

#[inline(never)]
fn import_prices(duration: Duration) {
    std::thread::sleep(duration); // [import]
    // Keeps the call above from becoming a jump.
    std::hint::black_box(());
}

#[lagtrace_tokio::main(worker_threads = 1)]
async fn import(stall: Duration) {
    tokio::spawn(async move { import_prices(stall) }).await.unwrap();
}

fn stall_and_advice(report: &Report) -> &Value {
    let warnings = report.0["warnings"].to_string();
    assert!(warnings.contains("Cargo profile"), "{warnings}");
    report.stalls().next().unwrap()
}

#[test]
fn symbols_name_the_function_and_the_report_says_how_to_get_lines() {
    let mut program = Program::new(|| import(STALL)).stripped("--strip-debug");
    program.run();
    let report = program.report();
    let place = &stall_and_advice(&report)["place"];
    assert_eq!(place["function"], "recording::debug_info::import_prices");
    assert_eq!(place["line"], Value::Null);
}

#[test]
fn without_symbols_frames_are_addresses() {
    let mut program = Program::new(|| import(STALL)).stripped("--strip-all");
    program.run();
    let report = program.report();
    let stall = stall_and_advice(&report);
    assert!(stall["stack"].to_string().contains("stripped+0x"), "{stall:#}");
    assert_eq!(stall["place"]["line"], Value::Null);
}

#[test]
fn a_stripped_program_is_named_by_a_debug_file_that_turns_up_later() {
    let mut program = Program::new(|| import(STALL)).stripped("--strip-all");
    program.run();
    assert!(program.report().stalls_at("import").is_empty());

    let mut split = std::process::Command::new("objcopy");
    split.arg("--only-keep-debug").arg(std::env::current_exe().unwrap());
    assert!(split.arg(program.scratch.path().join("stripped.debug")).status().unwrap().success());
    program.report().stall_at("import");
}

#[test]
fn a_task_is_one_culprit_at_its_definition_whichever_line_blocks() {
    #[rustfmt::skip]
    async fn reconcile() { // [defined]
        std::thread::sleep(STALL); // [first]
        tokio::time::sleep(STALL / 10).await;
        std::thread::sleep(STALL); // [second]
    }
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        tokio::spawn(reconcile()).await.unwrap(); // [spawned]
    }
    let report = record(main);
    // Poll hooks know where a task was spawned.
    let culprit = Line::marked(if cfg!(tokio_unstable) { "spawned" } else { "defined" });
    for mark in ["first", "second"] {
        let stall = report.stall_at(mark);
        assert!(culprit.is(&stall["culprit"]), "{stall:#}");
        assert!(Line::marked(mark).is(&stall["place"]), "{stall:#}");
    }
}

#[test]
fn a_spawn_site_and_a_sampled_frame_give_their_file_one_name() {
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        lagtrace_tokio::spawn(async { import_prices(STALL) }).await.unwrap();
    }
    let report = record(main);
    let stall = report.stall_at("import");
    assert_eq!(stall["culprit"]["file"], stall["place"]["file"]);
}
