//! `report --html`. Each test makes a report, and a script beside this file tries it in Chromium
//! and in Firefox.

use std::process::Command;

use lagtrace_analysis::Keeper;
use lagtrace_format::*;

use crate::support::server::shop;
use crate::support::{LoopScript, MS, Ran, Scratch, repository};

const APP: &str = "\
const fs = require('fs');
setTimeout(remind, 200);

fs.stat('.', () => {});

fs.readFile('a', function onRead() {
\tspin();
\tfunction spin() { while (a < b && c > d); }
});
";

/// Writes `report.html`, and gives its text.
fn report(scratch: &Scratch, args: &[&str]) -> String {
    scratch.lagtrace(&[&["report", "--html", "report.html"], args].concat()).ok();
    scratch.read("report.html")
}

#[track_caller]
fn try_in_browser(scratch: &Scratch, script: &str) {
    let script = repository().join("crates/lagtrace/tests/cli/html").join(script);
    for browser in ["chromium", "firefox"] {
        let mut node = Command::new("node");
        node.arg(&script).arg(scratch.path("report.html")).env("LAGTRACE_BROWSER", browser);
        let ran = Ran::from(node.output().unwrap());
        assert!(ran.status == Some(0), "in {browser}: {}", ran.stderr);
    }
}

/// A trace of `APP`, which is there to be quoted.
fn late_timer(scratch: &Scratch) -> LoopScript {
    let directory = scratch.path("").to_str().unwrap().to_owned();
    let info = LoopInfo { directory, ..LoopInfo::new(Runtime::Builtin, "main") };
    let mut script = LoopScript::of(&scratch.trace("trace"), &info);
    script.late_timer(scratch.write("app.js", APP).to_str().unwrap());
    script
}

/// Turns of one callback of 4 µs each, with 6 µs between them.
fn serve(script: &mut LoopScript, callbacks: u32, sites: u32) {
    let site = |number| Site::at("routes.js", number + 1).named(&format!("route{number}"));
    let works: Vec<_> =
        (0..sites).map(|number| script.writer.names().work("request", &site(number))).collect();
    script.enter(Phase::Poll);
    for &work in works.iter().cycle().take(callbacks as usize) {
        script.event(Event::Start { work, ready: Ready::Unknown }).pass(4_000).wait(6_000);
    }
}

/// A stall of 300 ms at `line` that makes a timer 290 ms late.
fn stall(script: &mut LoopScript, line: u32, stack: &[Site]) {
    let ready = Ready::Timer { deadline: script.now + 10 * MS, period: 10 * MS };
    script
        .enter(Phase::Poll)
        .start("request", &Site::at("slow.js", line), Ready::Unknown)
        .sampled(stack, 300 * MS);
    script
        .enter(Phase::Timers)
        .start(kind::TIMEOUT, &Site::at("victim.js", line), ready)
        .pass(5_000);
}

#[test]
fn a_late_timer_can_be_explored_with_mouse_and_keyboard() {
    let scratch = Scratch::new();
    late_timer(&scratch).wait(490 * MS).finish();
    report(&scratch, &[]);
    try_in_browser(&scratch, "explore.js");
}

#[test]
fn a_dark_page_prints_as_a_light_one() {
    let scratch = Scratch::new();
    late_timer(&scratch).wait(490 * MS).finish();
    report(&scratch, &[]);
    try_in_browser(&scratch, "print.js");
}

#[test]
fn hostile_names_stay_text() {
    let scratch = Scratch::new();
    let name = "</script><img src=x onerror=alert(1)>\"';\n\u{1b}[31m<!--";
    let file = scratch.write("app.js", "</pre><script>alert(2)</script>");
    let info = LoopInfo {
        program: name.replace('/', ""),
        host: name.to_owned(),
        directory: scratch.path("").to_str().unwrap().to_owned(),
        ..LoopInfo::new(Runtime::Node, name)
    };
    let folder = scratch.trace("trace");
    LoopScript::new(&folder).finish();
    let mut script = LoopScript::of(&folder, &info);
    let (site, caveat) = (Site::at(name, 1).named(name), script.writer.names().text(name));
    script.event(Event::Caveat(caveat)).start(name, &site, Ready::Unknown);
    script.sampled(&[Site::at(file.to_str().unwrap(), 1).named(name), site.clone()], 100 * MS);
    script.timer(&site, MS, MS).finish();
    report(&scratch, &[]);
    try_in_browser(&scratch, "hostile.js");
}

#[test]
fn a_large_trace_keeps_its_detail_around_the_stall() {
    let scratch = Scratch::new();
    let folder = scratch.trace("trace");
    let mut script = LoopScript::new(&folder);
    let deep: Vec<_> = (1..=1_000).map(|line| Site::at("deep.js", line).named("descend")).collect();
    serve(&mut script, 150_000, 12_000);
    stall(&mut script, 1, &deep);
    serve(&mut script, 150_000, 12_000);
    script.finish();
    for number in 1..200 {
        let mut script =
            LoopScript::of(&folder, &LoopInfo::new(Runtime::Node, &format!("worker {number}")));
        serve(&mut script, 100, 3);
        script.finish();
    }
    assert!(report(&scratch, &[]).len() < 1 << 20);
    try_in_browser(&scratch, "large.js");
}

#[test]
fn merged_traces_show_what_each_has_lost() {
    let scratch = Scratch::new();
    let on_host = |folder: &Folder, host: &str| {
        LoopScript::of(
            folder,
            &LoopInfo { host: host.to_owned(), ..LoopInfo::new(Runtime::Node, "main") },
        )
    };
    let capped = Folder::create(&scratch.path("capped"), 1 << 20).unwrap();
    let (mut script, mut keeper) = (on_host(&capped, "alpha"), Keeper::new(capped.clone()));
    stall(&mut script, 1, &[]);
    for _ in 0..20 {
        serve(&mut script, 10_000, 5);
        keeper.tidy(script.now).unwrap();
    }
    script.finish();

    let mut killed = on_host(&scratch.trace("killed"), "beta");
    killed.wait(100 * MS);
    stall(&mut killed, 2, &[]);
    drop(killed);
    report(&scratch, &["capped", "killed"]);
    try_in_browser(&scratch, "merged.js");
}

#[test]
fn a_healthy_run_says_so() {
    let scratch = Scratch::new();
    let mut script = LoopScript::new(&scratch.trace("trace"));
    serve(&mut script, 10, 2);
    script.finish();
    report(&scratch, &[]);
    try_in_browser(&scratch, "healthy.js");
}

#[test]
fn only_source_that_is_as_it_was_recorded_is_quoted() {
    let scratch = Scratch::new();
    late_timer(&scratch).finish();
    assert!(report(&scratch, &[]).contains("while (a &lt; b &amp;&amp; c &gt; d);"));

    scratch.write("app.js", "const secret = 'hunter2';\n".repeat(10));
    let page = report(&scratch, &[]);
    assert!(!page.contains("hunter2") && page.contains("No source to show"));
}

#[test]
fn a_narrowed_report_does_not_pass_for_the_whole() {
    let scratch = Scratch::new();
    late_timer(&scratch).finish();
    let page = report(&scratch, &["--from", "100ms", "--phase", "timers,check"]);
    assert!(page.contains("a part of the trace: from 100 ms; phase timers, check."));
    assert!(report(&scratch, &["--from", "1h"]).contains("Nothing was recorded."));
    assert!(!report(&scratch, &[]).contains("a part of the trace"));
}

#[test]
fn a_bad_path_is_refused() {
    let scratch = Scratch::new();
    LoopScript::new(&scratch.trace("trace")).finish();
    let complaint = scratch.lagtrace(&["report", "--html", "missing/report.html"]).refusal();
    assert!(complaint.contains("cannot write missing/report.html"), "{complaint}");
}

#[test]
fn one_selection_and_one_view_serve_every_chart_and_live_in_the_url() {
    let scratch = Scratch::new();
    let folder = scratch.trace("trace");
    for worker in 0..5 {
        let info = LoopInfo {
            started_unix: 1_800_000_000_000 * MS,
            ..LoopInfo::new(Runtime::Node, &format!("worker {worker}"))
        };
        let mut script = LoopScript::of(&folder, &info);
        if worker == 4 {
            // The stall's turn begins earlier, in the heat map's column of the others' bursts.
            script.wait(2_950 * MS).enter(Phase::Poll);
            stall(script.run("request", &Site::at("slow.js", 2), 50 * MS), 9, &[]);
        }
        // A burst of short callbacks makes a heartbeat late, twice as often on some workers.
        for _ in (0..12).filter(|round| worker < 4 && (worker < 2 || round % 2 == 0)) {
            let ready = Ready::Timer { deadline: script.wait(300 * MS).now + MS, period: 10 * MS };
            script.enter(Phase::Check);
            (0..10_000).for_each(|_| {
                _ = script
                    .run(kind::IMMEDIATE, &Site::at("often.js", 3), 6_000)
                    .enter(Phase::Check)
                    .pass(1_000)
            });
            script
                .enter(Phase::Timers)
                .start(kind::INTERVAL, &Site::at("beat.js", 1), ready)
                .pass(5_000);
        }
        let rest = 6_000 * MS - script.now;
        script.wait(rest).finish();
    }
    report(&scratch, &[]);
    try_in_browser(&scratch, "workers.js");
}

#[test]
fn a_servers_routes_lead_to_their_slowest_requests() {
    let scratch = Scratch::new();
    shop(&scratch.trace("trace"), 40);
    report(&scratch, &[]);
    try_in_browser(&scratch, "routes.js");
}
