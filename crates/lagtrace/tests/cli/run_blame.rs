//! What the report says of programs under `lagtrace run`: sites, stacks, collections and blame.

use std::process::Command;

use serde_json::Value;

use crate::support::readers::list;
use crate::support::{Ran, Scratch, repository};

fn report_of(name: &str, source: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write(name, source);
    scratch.lagtrace(&["run", "-q", name]).ok();
    scratch.report(&[])
}

/// Unlike a stall's stack, this is there even if a busy machine kept the thread waiting for longer.
pub fn heaviest_stack(scratch: &Scratch) -> String {
    scratch.lagtrace(&["export", "--format", "folded", "-o", "folded"]).ok();
    let folded = scratch.read("folded");
    let stacks = folded.lines().filter_map(|line| line.rsplit_once(' '));
    let running = stacks.filter(|(stack, _)| !stack.contains("descheduled"));
    running.max_by_key(|(_, weight)| weight.parse::<u64>().unwrap()).unwrap().0.into()
}

fn place(site: &Value) -> (&str, u64) {
    (site["function"].as_str().unwrap_or_default(), site["line"].as_u64().unwrap_or_default())
}

/// The figure in "the 200 ms timer ran after 509 ms".
fn printed_wait(stdout: &str) -> f64 {
    stdout.split_whitespace().nth_back(1).unwrap().parse().unwrap()
}

/// A busy machine can stretch any one run, so an example gets several.
fn shows(example: &str, expected: std::ops::RangeInclusive<f64>, on_read_line: u64) {
    let script = repository().join("examples").join(example);
    let on_node = || Ran::from(Command::new("node").arg(&script).output().unwrap()).ok();
    assert!((0..15).any(|_| expected.contains(&printed_wait(&on_node()))));

    let run = |_| {
        let scratch = Scratch::new();
        let printed =
            printed_wait(&scratch.lagtrace(&["run", "-q", script.to_str().unwrap()]).ok());
        let delay = scratch.report(&[])["delays"][0].clone();
        let agrees = (delay["waited_ms"].as_f64().unwrap() - printed).abs() <= 2.0;
        let had_the_cpu = delay["blame"][0]["kind"] != "descheduled";
        (expected.contains(&printed) && agrees && had_the_cpu).then_some(delay)
    };
    let delay = (0..15).find_map(run).expect("no run printed the expected wait");
    assert_eq!(place(&delay["victim"]).0, "reminder");
    assert_eq!(delay["blame"][0]["kind"], "fs.readFile");
    assert_eq!(place(&delay["blame"][0]), ("onRead", on_read_line));
    let blamed: f64 = list(&delay["blame"]).iter().map(|part| part["ms"].as_f64().unwrap()).sum();
    assert!((blamed - delay["late_ms"].as_f64().unwrap()).abs() < 0.01);
}

#[test]
fn a_read_that_lands_just_before_the_deadline_gives_509_ms() {
    shows("delayed-timer.js", 499.0..=519.0, 10);
}

#[test]
fn a_fast_read_gives_300_ms() {
    shows("fast-read.js", 300.0..=315.0, 9);
}

#[test]
fn each_callback_and_job_has_the_site_of_its_function() {
    let report = report_of(
        "app.js",
        "const arrow = () => {};
         process.nextTick(arrow);
         setImmediate(function bound() {}.bind(null));
         Promise.resolve().then(function fulfilled() {})
           .finally(function cleanUp() {});
         queueMicrotask({ méthode名() {} }.méthode名);
         (async function awaits() { await null; })();
         (async function* yields() { await null; })().next();
         new Promise((resolve) => setTimeout(resolve, 1));
         require('timers/promises').setTimeout(1);
         const interval = setInterval(() => clearInterval(interval), 1);
         process.on('exit', function onExit() {});",
    );
    let callbacks = list(&report["loops"][0]["callbacks"]);
    let sites: Vec<_> = (callbacks.iter())
        .filter(|callback| callback["file"].as_str().is_some_and(|file| file.ends_with("app.js")))
        .map(|callback| (callback["kind"].as_str().unwrap(), place(callback)))
        .collect();
    for expected in [
        ("script", ("", 1)),
        ("tick", ("arrow", 1)),
        ("immediate", ("bound", 3)),
        ("microtask", ("fulfilled", 4)),
        ("microtask", ("cleanUp", 5)),
        ("microtask", ("méthode名", 6)),
        ("microtask", ("awaits", 7)),
        ("microtask", ("yields", 8)),
        ("timeout", ("", 9)),
        ("timeout", ("", 10)),
        ("interval", ("", 11)),
        ("exit", ("onExit", 12)),
    ] {
        assert!(sites.contains(&expected), "{expected:?} is not in {sites:?}");
    }
}

#[test]
fn the_stack_names_the_line_that_blocked() {
    for blocking in [
        "for (let i = 0, sum = 0; i < 1e7; i++) sum += i;",
        "while (Date.now() - start < 150);",
        "/(a+)+b/.test('a'.repeat(22));",
        "new Float64Array(3e6).sort();",
        "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150);",
    ] {
        let source = format!(
            "function block(start) {{
               Math.abs(start);
               {blocking}
               Math.abs(start);
             }}
             setImmediate(function outer() {{
               block(Date.now());
             }});"
        );
        for name in ["app.js", "app.mjs"] {
            let scratch = Scratch::new();
            scratch.write(name, &source);
            scratch.lagtrace(&["run", "-q", name]).ok();
            let expected = format!(";outer ({name}:7);block ({name}:3)");
            let stack = heaviest_stack(&scratch);
            assert!(stack.ends_with(&expected), "{blocking} gave {stack}");
        }
    }
}

#[test]
fn a_drain_that_refills_itself_is_blamed_on_its_function() {
    let report = report_of(
        "app.js",
        "const until = Date.now() + 300;
         async function starve() { while (Date.now() < until) await null; }
         setImmediate(starve);",
    );
    let stall = &report["stalls"][0];
    assert!(["microtasks", "descheduled"].contains(&stall["cause"].as_str().unwrap()), "{stall}");
    assert!(
        stall["cause"] == "descheduled" || place(&stall["culprit"]) == ("starve", 2),
        "{stall}"
    );
}

#[test]
fn collections_are_timed_and_free_cycles() {
    let report = report_of(
        "app.js",
        "for (let i = 0; i < 1e6; i++) { const cycle = {}; cycle.self = cycle; }
         require('assert').ok(process.memoryUsage().heapUsed < 20e6);",
    );
    assert!(report["stalls"][0]["gc_ms"].as_f64().unwrap() > 1.0, "{}", report["stalls"]);
}

#[test]
fn short_callbacks_have_their_functions_shares() {
    let scratch = Scratch::new();
    scratch.write(
        "app.js",
        "function count(to) { let sum = 0; for (let i = 0; i < to; i++) sum += i; return sum; }
        function large() { count(9000); }
        function small() { count(3000); }
        (function step() {
            large();
            small();
            if (process.cpuUsage().user < 2e6) setImmediate(step);
        })();",
    );
    scratch.lagtrace(&["run", "-q", "-o", "trace", "app.js"]).ok();
    scratch.lagtrace(&["export", "trace", "--format", "folded", "-o", "folded"]).ok();
    let folded = std::fs::read_to_string(scratch.path("folded")).unwrap();
    let [large, small] = [";large ", ";small "].map(|frame| {
        let stacks = folded.lines().filter(|stack| stack.contains(frame));
        stacks.map(|stack| stack.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum::<f64>()
    });
    // Some 450 samples, so this is five standard errors.
    assert!((0.65..0.85).contains(&(large / (large + small))), "{large} against {small} µs");
    assert!(large + small > 1e6, "{large} and {small} µs");
}
