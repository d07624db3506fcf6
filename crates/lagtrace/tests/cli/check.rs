//! `lagtrace check`: its status, and whom it names.

use lagtrace_format::*;

use crate::support::{LoopScript, MS, Ran, Scratch};

fn late_timer() -> Scratch {
    let scratch = Scratch::new();
    LoopScript::new(&scratch.trace("t")).late_timer("app.js").finish();
    scratch
}

fn check(scratch: &Scratch, args: &[&str]) -> Ran {
    scratch.lagtrace(&[&["check"], args].concat())
}

#[track_caller]
fn assert_fails(ran: Ran, words: &[&str]) {
    assert_eq!(ran.status, Some(1), "{ran:#?}");
    words
        .iter()
        .for_each(|word| assert!(ran.stdout.contains(word), "no {word:?} in {}", ran.stdout));
}

#[test]
fn each_budget_fails_with_the_culprit_and_passes_when_it_is_met() {
    let scratch = late_timer();
    for (budget, finding) in [
        ("--max-stall", "FAIL the longest stall is 300 ms, over the budget of 200 ms"),
        ("--max-p99-delay", "FAIL the p99 of loop delay is 305 ms, over the budget of 200 ms"),
        (
            "--max-p99-lateness",
            "FAIL the p99 of timer lateness is 309 ms, over the budget of 200 ms",
        ),
    ] {
        assert_fails(
            check(&scratch, &[budget, "200ms"]),
            &[finding, "onRead (app.js:6) → spin (app.js:8)"],
        );
        let passed = check(&scratch, &[budget, "0.4s"]).ok();
        assert!(
            passed.starts_with("ok ") && passed.contains("within the budget of 400 ms"),
            "{passed}"
        );
    }
    assert_fails(check(&scratch, &[]), &["over the budget of 50 ms"]);
    assert_fails(
        check(&scratch, &["--max-stall", "1s", "--max-p99-delay", "1ms"]),
        &["ok ", "FAIL"],
    );
    check(&scratch, &["--to", "200ms"]).ok();
}

#[test]
fn a_budget_below_the_threshold_sees_short_stalls() {
    let scratch = Scratch::new();
    LoopScript::new(&scratch.trace("t"))
        .wait(MS)
        .run("read", &Site::at("a.js", 3), 20 * MS)
        .finish();
    assert_fails(check(&scratch, &["--max-stall", "19ms"]), &["a.js:3"]);
    check(&scratch, &["--max-stall", "20ms"]).ok();
}

#[test]
fn stalls_in_one_turn_count_together() {
    let scratch = Scratch::new();
    let mut script = LoopScript::new(&scratch.trace("t"));
    script.wait(MS);
    for _ in 0..10 {
        script.run("read", &Site::at("a.js", 3), 60 * MS);
    }
    script.finish();
    assert_fails(check(&scratch, &["--max-stall", "200ms"]), &["600 ms", "a.js:3", "burst of 10"]);
}

#[test]
fn an_idle_loop_does_not_hide_a_slow_one() {
    let scratch = late_timer();
    let folder = Folder::open(&scratch.path("t")).unwrap();
    LoopScript::of(&folder, &LoopInfo::new(Runtime::Node, "worker"))
        .run(kind::SCRIPT, &Site::at("worker.js", 1), MS)
        .wait(100_000 * MS)
        .finish();
    assert_fails(check(&scratch, &["--max-p99-delay", "10ms"]), &["(builtin main)"]);
}

#[test]
fn a_trace_with_nothing_in_it_never_passes() {
    let scratch = late_timer();
    assert!(check(&scratch, &["--from", "1m"]).refusal().contains("no recorded time"));
    scratch.trace("empty");
    assert!(check(&scratch, &["empty", "--allow-lost-events"]).refusal().contains("no loop"));
}

#[test]
fn lost_events_pass_only_on_request() {
    let scratch = Scratch::new();
    let folder = scratch.trace("t");
    let mut script = LoopScript::new(&folder);
    for _ in 0..1000 {
        script.wait(MS).run("read", &Site::at("a.js", 3), MS);
    }
    script.finish();
    let path = folder.path_of(&folder.segments().unwrap()[0]);
    let segment = std::fs::read(&path).unwrap();
    std::fs::write(&path, &segment[..segment.len() / 2]).unwrap();
    assert!(check(&scratch, &[]).refusal().contains("lost events"));
    assert!(check(&scratch, &["--allow-lost-events"]).ok().contains("The trace is damaged"));
    assert_fails(check(&scratch, &["--max-stall", "0.5ms"]), &["a.js:3", "The trace is damaged"]);
}

#[test]
fn a_capped_trace_cannot_vouch_for_a_budget_below_its_digests_threshold() {
    let scratch = Scratch::new();
    scratch.capped_trace("t");
    check(&scratch, &[]).ok();
    check(&scratch, &["--max-stall", "30ms"]).ok();
    let refusal = check(&scratch, &["--max-stall", "10ms"]).refusal();
    assert!(refusal.contains("only the stalls over 50 ms"), "{refusal}");
}

#[test]
fn a_closed_pipe_does_not_turn_a_failure_into_a_pass() {
    let (_, writer) = std::io::pipe().unwrap();
    assert_eq!(late_timer().command(&["check"]).stdout(writer).status().unwrap().code(), Some(1));
}

#[test]
fn a_slow_start_passes_unless_a_timer_waited_for_it() {
    let started = |timer_set_for: u64| {
        let scratch = Scratch::new();
        let mut script = LoopScript::new(&scratch.trace("t"));
        script.run(kind::SCRIPT, &Site::at("app.js", 1), 900 * MS).enter(Phase::Timers);
        script.timer(&Site::at("app.js", 2), timer_set_for, MS).wait(1_000 * MS).finish();
        check(&scratch, &["--max-stall", "100ms", "--max-p99-delay", "100ms"])
    };
    started(900 * MS).ok();
    assert_fails(started(MS), &["the longest stall is 900 ms", "timer at app.js:2"]);
}

#[test]
fn a_thread_that_only_a_package_uses_is_left_out() {
    let scratch = Scratch::new();
    let folder = scratch.trace("t");
    LoopScript::new(&folder).run(kind::SCRIPT, &Site::at("app.js", 1), MS).wait(900 * MS).finish();
    let work_at = |file| {
        let mut worker = LoopScript::of(&folder, &LoopInfo::new(Runtime::Node, "worker-1"));
        worker.wait(MS).enter(Phase::Poll).run("message", &Site::at(file, 1), 300 * MS).finish();
    };
    work_at("node_modules/loader/hooks.js");
    assert!(check(&scratch, &["--max-p99-delay", "50ms"]).ok().contains("Left out: 1 loop"));
    work_at("worker.js");
    assert_fails(check(&scratch, &[]), &["worker.js:1"]);
}
