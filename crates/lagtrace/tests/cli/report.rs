//! `lagtrace report` and `flamegraph` on hand-made traces.

use std::process::Stdio;

use lagtrace_format::{Phase, Site, kind};
use serde_json::json;

use crate::support::{LoopScript, MS, Ran, Scratch};

fn late_timer(file: &str) -> Scratch {
    let scratch = Scratch::new();
    LoopScript::new(&scratch.trace("t")).late_timer(file).finish();
    scratch
}

#[test]
fn the_summary_leads_with_the_worst_delay_and_fits_one_screen() {
    let summary = late_timer("app.js").lagtrace(&["report"]).ok();
    let lines: Vec<_> = summary.lines().collect();
    let lead = [
        "timer at app.js:2 was set for 200 ms and ran after 509 ms (309 ms late)",
        "  300 ms  poll  fs.readFile callback  onRead (app.js:6) → spin (app.js:8)",
        "    9 ms  poll  fs.stat callback      app.js:4",
    ];
    assert_eq!(lines[..3], lead);
    assert!(lines.len() <= 24 && lines.iter().all(|line| line.chars().count() <= 80), "{summary}");
    assert!(summary.contains("\n  poll         1  309 ms") && summary.contains('█'), "{summary}");
}

#[test]
fn a_healthy_loop_is_called_so() {
    let scratch = Scratch::new();
    LoopScript::new(&scratch.trace("t")).run(kind::SCRIPT, &Site::at("app.js", 1), MS).finish();
    assert!(scratch.lagtrace(&["report"]).ok().starts_with("No stalls: "));
}

#[test]
fn the_json_report_has_the_figures_and_null_for_what_was_not_measured() {
    let report = late_timer("app.js").report(&[]);
    let (main_loop, stall, delay) =
        (&report["loops"][0], &report["stalls"][0], &report["delays"][0]);
    assert_eq!(
        json!([report["schema"], report["complete"], report["dropped_events"]]),
        json!([1, true, 0])
    );
    assert_eq!(
        json!([main_loop["duration_ms"], main_loop["busy_ms"], main_loop["idle_ms"]]),
        json!([510.0, 311.0, 199.0])
    );
    assert_eq!(main_loop["phases"].as_object().unwrap().len(), 8);
    assert_eq!(
        json!([main_loop["phases"]["close"]["count"], main_loop["phases"]["close"]["p99_ms"]]),
        json!([0, null])
    );
    let culprit = json!({"kind": "fs.readFile", "function": "onRead", "file": "app.js", "line": 6, "route": null});
    assert_eq!(
        json!([stall["cause"], stall["culprit"], stall["cpu_ms"]]),
        json!(["callback", culprit, null])
    );
    assert_eq!(stall["stack"][0], json!({"function": "spin", "file": "app.js", "line": 8}));
    assert_eq!(
        json!([delay["scheduled_ms"], delay["waited_ms"], delay["late_ms"]]),
        json!([200.0, 509.0, 309.0])
    );
    assert_eq!(json!([delay["blame"][0]["ms"], delay["blame"][1]["ms"]]), json!([300.0, 9.0]));
}

#[test]
fn source_is_quoted_only_from_the_very_file_that_was_recorded() {
    let summary_with = |name: &str, change: bool| {
        let scratch = Scratch::new();
        let text = "\r\n".repeat(7) + "quoted(); \x1b[2J\r\n";
        let file = scratch.write(name, &text);
        LoopScript::new(&scratch.trace("t")).late_timer(file.to_str().unwrap()).finish();
        if change {
            scratch.write(name, text + "more");
        }
        scratch.lagtrace(&["report"]).ok()
    };
    assert!(summary_with("é app.js", false).contains("8 │ quoted(); \\u{1b}[2J\n"));
    assert!(!summary_with("app.js", true).contains("quoted"));
    assert!(!summary_with("passwords", false).contains("quoted"));
}

#[test]
fn hostile_names_stay_text() {
    let scratch = late_timer("</text><script>\";\n\x1b[31m 1");
    let coloured =
        Ran::from(scratch.command(&["report"]).env("CLICOLOR_FORCE", "1").output().unwrap()).ok();
    assert!(coloured.contains("<script>\";\\n\\u{1b}[31m 1:2"), "{coloured}");
    let svg = scratch.lagtrace(&["flamegraph", "-o", "-"]).ok();
    assert!(svg.contains("&lt;script&gt;") && !svg.contains("<script>") && !svg.contains('\x1b'));
    let folded = scratch.lagtrace(&["export", "--format", "folded", "-o", "-"]).ok();
    assert_eq!(
        folded.lines().map(|line| line.matches(';').count()).collect::<Vec<_>>(),
        [2, 4, 2, 2]
    );
}

#[test]
fn no_color_wins() {
    let scratch = late_timer("app.js");
    let mut report = scratch.command(&["report"]);
    assert!(report.env("CLICOLOR_FORCE", "1").output().unwrap().stdout.contains(&0x1b));
    assert!(!report.env("NO_COLOR", "1").output().unwrap().stdout.contains(&0x1b));
}

#[test]
fn a_flamegraph_weighs_time_or_delay() {
    let scratch = late_timer("app.js");
    let draw = |weight| scratch.lagtrace(&["flamegraph", "-o", "-", "--weight", weight]).ok();
    assert!(draw("time").contains("<title>spin (app.js:8) (300,000 µs, 96.46%)</title>"));
    assert!(draw("delay").contains("<title>spin (app.js:8) (300,000 µs, 97.09%)</title>"));
}

#[test]
fn traces_merge_and_narrow() {
    let scratch = late_timer("app.js");
    let mut other = LoopScript::new(&scratch.trace("u"));
    other.enter(Phase::Check).run(kind::IMMEDIATE, &Site::at("b.js", 1), 80 * MS).finish();
    let stalls = |args: &[&str]| {
        let report = scratch.report(&[&["t", "u"], args].concat());
        let stalls = report["stalls"].as_array().unwrap().iter();
        json!(stalls.map(|stall| [&stall["loop"], &stall["phase"]]).collect::<Vec<_>>())
    };
    assert_eq!(stalls(&[]), json!([[0, "poll"], [1, "check"]]));
    assert_eq!(stalls(&["--loop", "1"]), json!([[0, "check"]]));
    assert_eq!(stalls(&["--phase", "poll"]), json!([[0, "poll"]]));
    assert_eq!(stalls(&["--to", "0.1s"]), json!([[1, "check"]]));
    assert_eq!(stalls(&["--threshold", "100ms"]), json!([[0, "poll"]]));
}

#[test]
fn bad_input_gets_one_line_and_costs_no_file() {
    let scratch = Scratch::new();
    assert!(scratch.lagtrace(&["report"]).refusal().contains("no trace in this folder"));
    scratch.write("letter", "kept");
    assert_eq!(
        scratch.lagtrace(&["report", "letter"]).refusal(),
        "lagtrace: letter is not a lagtrace trace\n"
    );
    assert!(
        scratch
            .lagtrace(&["flamegraph", "none", "-o", "letter"])
            .refusal()
            .contains("No such file")
    );
    LoopScript::new(&scratch.trace("t")).finish();
    assert!(
        scratch
            .lagtrace(&["flamegraph", "--loop", "3", "-o", "letter"])
            .refusal()
            .contains("no loop 3")
    );
    assert!(
        scratch
            .lagtrace(&["flamegraph", "-o", "none/a.svg"])
            .refusal()
            .contains("cannot write none/a.svg")
    );
    assert!(scratch.lagtrace(&["report", "--threshold", "50"]).stderr.contains("with its unit"));
    assert_eq!(scratch.read("letter"), "kept");
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let scratch = late_timer("app.js");
    for args in [
        &["report"][..],
        &["report", "--json"],
        &["flamegraph", "-o", "-"],
        &["completions", "bash"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::from(
            scratch.command(args).stdout(writer).stderr(Stdio::piped()).output().unwrap(),
        );
        assert_eq!((ran.status, &*ran.stderr), (Some(0), ""), "{args:?}");
    }
}

#[test]
fn the_phase_of_a_late_timer_gets_no_all_clear() {
    let summary = late_timer("app.js").lagtrace(&["report", "--phase", "timers"]).ok();
    assert!(
        summary.starts_with("timer at app.js:2 was set for 200 ms and ran after 509 ms"),
        "{summary}"
    );
}
