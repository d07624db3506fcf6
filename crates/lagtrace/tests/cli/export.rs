//! Each export, read back by a reader that is not ours, against the report of the same trace.

use std::io::Read;
use std::process::Stdio;

use lagtrace_format::*;
use serde_json::{Value, json};

use crate::support::readers::{assert_near, list, promtool_check_metrics, read_with, sum};
use crate::support::{LoopScript, MS, Ran, Scratch};

const HOSTILE: &str = "a\";b\\\n</script>\u{1b}[2J";
const HOSTILE_AS_TEXT: &str = r#"a";b\\n</script>\u{1b}[2J"#;
const FORMATS: [&str; 6] = ["folded", "chrome", "pprof", "hgrm", "hdr-log", "openmetrics"];

fn info(runtime: Runtime, thread: &str) -> LoopInfo {
    let started_unix = 1_800_000_000_000 * MS;
    LoopInfo { program: "/srv/app.js".into(), started_unix, ..LoopInfo::new(runtime, thread) }
}

/// A main loop with the late timer, and a worker with 3,000 uneven turns, collections and a hostile name.
fn two_loops() -> Scratch {
    let scratch = Scratch::new();
    let folder = scratch.trace("t");
    LoopScript::of(&folder, &info(Runtime::Node, "main"))
        .late_timer("app.js")
        .wait(2_600 * MS)
        .finish();
    let mut worker = LoopScript::of(&folder, &info(Runtime::Node, "worker-1"));
    for turn in 0..3_000 {
        let deadline = worker.now + 300_000;
        worker.wait(300_000 + turn % 7 * 10_010).enter(Phase::Timers);
        let ready = Ready::Timer { deadline, period: 300_000 };
        worker
            .start(kind::INTERVAL, &Site::at("work.js", 1 + turn as u32 % 400), ready)
            .pass(33_330);
        worker.event(Event::GcStart).pass(turn % 3 * 1_110).event(Event::GcEnd);
        worker.enter(Phase::Check).run(
            kind::IMMEDIATE,
            &Site::at("work.js", 500),
            100_070 + turn * 90,
        );
    }
    worker.turn().run(kind::IMMEDIATE, &Site::at("work.js", 501).named(HOSTILE), 60 * MS).finish();
    scratch
}

fn export(scratch: &Scratch, format: &str, args: &[&str]) -> std::path::PathBuf {
    scratch.lagtrace(&[&["export", "--format", format, "-o", format], args].concat()).ok();
    scratch.path(format)
}

fn named<'a>(slices: &'a Value, name: &str) -> &'a Value {
    list(slices).iter().find(|slice| slice["name"] == name).unwrap_or_else(|| panic!("no {name}"))
}

fn in_category<'a>(slices: &'a Value, category: &'a str) -> impl Iterator<Item = &'a Value> {
    list(slices).iter().filter(move |slice| slice["cat"] == category)
}

#[test]
fn devtools_nests_every_slice_and_finds_the_reports_totals() {
    let scratch = two_loops();
    let trace = read_with("chrome.mjs", &export(&scratch, "chrome", &[]));
    assert_eq!(trace["dropped"], 0);
    for reported in list(&scratch.report(&[])["loops"]) {
        let slices = &trace["tracks"][reported["thread"].as_str().unwrap()];
        assert_near(sum(in_category(slices, "phase"), "/ms"), sum([reported], "/busy_ms"), 0.05);
        let callbacks = list(&reported["callbacks"]);
        assert_near(
            sum(in_category(slices, "work"), "/ms"),
            sum(callbacks, "/duration/total_ms"),
            0.05,
        );
        assert_eq!(in_category(slices, "work").count() as f64, sum(callbacks, "/duration/count"));
    }

    let timer = named(&trace["tracks"]["main"], "timeout app.js:2");
    assert_eq!((&timer["parent"], &timer["args"]["late_ms"]), (&json!("timers"), &json!(309)));
    let stall =
        named(&trace["tracks"]["main: stalls"], "300 ms stall: fs.readFile onRead (app.js:6)");
    assert_eq!(stall["args"]["stack"], json!(["spin (app.js:8)", "onRead (app.js:7)"]));
    assert_eq!(
        trace["arrows"],
        json!([[["fs.readFile onRead (app.js:6)", 300], ["timeout app.js:2", 1]]])
    );
    named(&trace["tracks"]["worker-1"], &format!("immediate {HOSTILE_AS_TEXT} (work.js:501)"));
}

#[test]
fn an_arrow_starts_at_the_run_that_blocked_and_survives_min_duration() {
    let scratch = Scratch::new();
    let (handler, timer) = (Site::at("app.js", 6), Site::at("app.js", 2));
    let mut script = LoopScript::new(&scratch.trace("t"));
    script.enter(Phase::Poll);
    // The first run is the longest, but nearly over when the timer is due.
    for time in [202, 1, 80, 2] {
        script.run("read", &handler, time * MS);
    }
    script.enter(Phase::Timers).timer(&timer, 200 * MS, MS).finish();
    let trace = read_with("chrome.mjs", &export(&scratch, "chrome", &["--min-duration", "100ms"]));
    assert_eq!(trace["arrows"], json!([[["read app.js:6", 80], ["timeout app.js:2", 1]]]));
    let times: Vec<_> =
        in_category(&trace["tracks"]["main"], "work").map(|slice| &slice["ms"]).collect();
    assert_eq!(json!(times), json!([202, 80, 1]));
}

#[test]
fn a_sleep_that_ends_inside_a_task_is_a_timer_too() {
    let scratch = Scratch::new();
    let started = 7_000 * MS;
    let info = LoopInfo { started, ..info(Runtime::Tokio, "worker") };
    let mut script = LoopScript::of(&scratch.trace("t"), &info);
    let work = script.writer.names().work(kind::TIMEOUT, &Site::at("main.rs", 3));
    let ready = Ready::Timer { deadline: started + 20 * MS, period: 20 * MS };
    script.run(kind::TASK, &Site::at("main.rs", 9), 99 * MS);
    script.run(kind::TASK, &Site::at("main.rs", 2), MS);
    script.event(Event::Resumed { work, ready }).pass(MS).finish();

    let trace = read_with("chrome.mjs", &export(&scratch, "chrome", &[]));
    assert_eq!(trace["arrows"], json!([[["task main.rs:9", 99], ["timeout main.rs:3", 0]]]));
    assert_eq!(named(&trace["tracks"]["worker"], "timeout main.rs:3")["parent"], "task main.rs:2");
    let log =
        read_with("hdr_log.py", &export(&scratch, "hdr-log", &["--metric", "timer-lateness"]));
    assert_eq!(log["whole"]["count"], 1);
    assert_near(sum([&log["whole"]], "/max_ms"), 80.0, 0.1);
}

#[test]
fn a_capped_trace_has_a_time_axis_only_where_it_has_detail() {
    let scratch = Scratch::new();
    scratch.capped_trace("t");
    let report = scratch.report(&[]);
    let (start, end) =
        (sum([&report], "/detail_from_ms"), sum(list(&report["loops"]), "/duration_ms"));
    assert!(start > 0.0);
    let ran =
        scratch.lagtrace(&["export", "--format", "hdr-log", "--interval", "10s", "-o", "log"]);
    assert!(ran.stderr.contains("the export begins at"), "{ran:?}");
    let log = read_with("hdr_log.py", &scratch.path("log"));
    assert_near(sum([&log["whole"]], "/count") / 1e3, end - start, 10.0);
    let profile = read_with("pprof.mjs", &export(&scratch, "pprof", &[]));
    assert_near(
        sum(list(&profile["samples"]), "/ms/0"),
        sum(list(&report["loops"]), "/busy_ms"),
        1e-3,
    );
}

#[test]
fn slices_that_overlap_get_tracks_of_their_own() {
    let scratch = Scratch::new();
    let mut script = LoopScript::new(&scratch.trace("t"));
    let span = script.writer.names().site(&Site::default().named("request"));
    script.run(kind::SCRIPT, &Site::at("app.js", 1), MS).event(Event::SpanEnter(span)).pass(MS);
    script
        .run(kind::TICK, &Site::at("app.js", 2), MS)
        .event(Event::SpanExit)
        .pass(MS)
        .wait(200 * MS);
    for (kind, started, finished) in [("pbkdf2", 4, 100), ("pbkdf2", 4, 150), ("stat", 100, 160)] {
        let work = script.writer.names().work(kind, &Site::default());
        script.event(Event::Job {
            work,
            queued: 4 * MS,
            started: started * MS,
            finished: finished * MS,
        });
    }
    script.finish();
    let trace = read_with("chrome.mjs", &export(&scratch, "chrome", &[]));
    assert_eq!(trace["dropped"], 0);
    let times = |track: &str| {
        json!(Vec::from_iter(list(&trace["tracks"][track]).iter().map(|slice| &slice["ms"])))
    };
    assert_eq!(
        ["main: spans", "main: pool", "main: pool 2"].map(times),
        [json!([2]), json!([96, 60]), json!([146])]
    );
    assert_eq!(trace["arrows"], json!([[["pbkdf2", 96], ["stat", 60]]]));
}

#[test]
fn a_narrowed_timeline_has_the_narrowed_reports_time() {
    let scratch = two_loops();
    let narrowing = ["--loop", "0", "--phase", "poll", "--from", "250ms", "--to", "400ms"];
    let trace = read_with("chrome.mjs", &export(&scratch, "chrome", &narrowing));
    assert_eq!(trace["tracks"].get("worker-1"), None);
    assert_eq!(sum(in_category(&trace["tracks"]["main"], "phase"), "/ms"), 150.0);
    assert_eq!(sum(list(&scratch.report(&narrowing)["loops"]), "/busy_ms"), 150.0);
    assert_eq!(named(&trace["tracks"]["main"], "fs.readFile onRead (app.js:6)")["parent"], "poll");
}

#[test]
fn pprof_has_the_busy_time_and_the_delay() {
    let scratch = two_loops();
    let profile = read_with("pprof.mjs", &export(&scratch, "pprof", &["--weight", "delay"]));
    assert_eq!(profile["types"], json!(["time/nanoseconds", "delay/nanoseconds"]));
    assert_eq!(profile["default"], "delay");
    let (samples, report) = (list(&profile["samples"]), scratch.report(&[]));
    assert_near(sum(samples, "/ms/0"), sum(list(&report["loops"]), "/busy_ms"), 1e-6);
    assert_near(
        sum(samples, "/ms/1"),
        sum(list(&report["loops"]), "/timer_lateness/total_ms"),
        0.01,
    );

    let spin = samples.iter().find(|sample| sample["ms"] == json!([300, 300])).unwrap();
    let callback = "fs.readFile onRead (app.js:6) @ app.js:6";
    let stack = ["node app.js main", "poll", callback, "onRead @ app.js:7", "spin @ app.js:8"];
    assert_eq!((&spin["stack"], &spin["labels"]["thread"]), (&json!(stack), &json!("main")));
}

#[test]
fn the_interval_log_adds_up_to_the_reports_histograms() {
    let scratch = two_loops();
    for (metric, index) in [("loop-delay", "0"), ("loop-delay", "1"), ("timer-lateness", "1")] {
        let args = ["--metric", metric, "--loop", index, "--interval", "70ms"];
        let log = read_with("hdr_log.py", &export(&scratch, "hdr-log", &args));
        let report = scratch.report(&["--loop", index]);
        let dist = &report["loops"][0][metric.replace('-', "_")];
        // Each interval rounds its time to whole microseconds.
        let slack = if metric == "loop-delay" { 2 * list(&log["intervals"]).len() } else { 0 };
        assert_near(sum([&log["whole"]], "/count"), sum([dist], "/count"), slack as f64);
        for figure in ["/p50_ms", "/p90_ms", "/p99_ms", "/max_ms"] {
            let expected = sum([dist], figure);
            assert_near(sum([&log["whole"]], figure), expected, expected / 200.0 + 0.0001);
        }
    }
}

#[test]
fn a_stall_shows_in_each_interval_that_it_covers() {
    let scratch = Scratch::new();
    let folder = scratch.trace("t");
    let mut hung = LoopScript::of(&folder, &info(Runtime::Node, "main"));
    hung.wait(1_500 * MS).run("hang", &Site::default(), 4_000 * MS).wait(1_500 * MS).finish();
    let mut lively = LoopScript::of(&folder, &info(Runtime::Node, "worker"));
    for _ in 0..700 {
        lively.wait(9 * MS).run("beat", &Site::default(), MS);
    }
    lively.finish();
    let log = read_with("hdr_log.py", &export(&scratch, "hdr-log", &[]));
    let expected = [1.0, 4_000.0, 3_500.0, 2_500.0, 1_500.0, 500.0, 1.0];
    assert_eq!(list(&log["intervals"]).len(), expected.len());
    for ((interval, max), second) in list(&log["intervals"]).iter().zip(expected).zip(0..) {
        assert_eq!(interval["start"], f64::from(1_800_000_000 + second));
        assert_near(sum([interval], "/max_ms"), max, max / 500.0);
        assert_near(sum([interval], "/count"), 2e6, 100.0);
    }
}

#[test]
fn the_percentile_table_has_the_values_that_hdrhistogram_finds_in_the_log() {
    let scratch = two_loops();
    let args = ["--metric", "turn", "--loop", "1"];
    let log = read_with("hdr_log.py", &export(&scratch, "hdr-log", &args));
    export(&scratch, "hgrm", &args);
    let table = scratch.read("hgrm");
    let numbers = |line: &str| line.split_whitespace().map(|word| word.parse().ok()).collect();
    let rows: Vec<Vec<f64>> = table.lines().skip(2).map_while(numbers).collect();
    for percent in [10, 20, 30, 40, 50, 60, 70, 75, 80, 85, 90, 95] {
        let row = rows.iter().find(|row| row[1] == percent as f64 / 100.0).unwrap();
        assert_near(row[0], log["percentiles"][percent].as_f64().unwrap(), row[0] / 500.0);
        assert_near(row[2], 30.0 * percent as f64, 5.0);
    }
    let turns = sum([&scratch.report(&[])["loops"][1]], "/iterations");
    assert_eq!(rows.last().unwrap(), &[60.0, 1.0, turns]);
}

#[test]
fn the_metrics_suit_both_parsers_and_have_the_reports_totals() {
    let scratch = two_loops();
    let file = export(&scratch, "openmetrics", &[]);
    promtool_check_metrics(&file);
    let (samples, report) = (read_with("openmetrics.py", &file), scratch.report(&[]));
    let series = |name: &str| {
        let name = format!("lagtrace_{name}");
        list(&samples).iter().filter(move |sample| sample["name"] == name)
    };
    let loops = list(&report["loops"]);
    for (metric, scale, figure) in [
        ("busy_seconds_total", 1e3, "/busy_ms"),
        ("idle_seconds_total", 1e3, "/idle_ms"),
        ("phase_seconds_sum", 1e3, "/busy_ms"),
        ("loop_delay_seconds_count", 1.0, "/loop_delay/count"),
        ("timer_lateness_seconds_count", 1.0, "/timer_lateness/count"),
        ("timer_lateness_seconds_sum", 1e3, "/timer_lateness/total_ms"),
    ] {
        assert_near(sum(series(metric), "/value") * scale, sum(loops, figure), 1e-6);
    }
    let blocked = series("blocked_seconds_total")
        .map(|sample| [&sample["labels"]["culprit"], &sample["value"]]);
    let hostile = format!("immediate {HOSTILE_AS_TEXT} (work.js:501)");
    assert_eq!(
        json!(Vec::from_iter(blocked)),
        json!([["fs.readFile onRead (app.js:6)", 0.3], [hostile, 0.06]])
    );
    // The main loop's one long turn takes 310 ms, and for 60 ms of it more than 250 ms were left.
    let is_wanted =
        |sample: &&Value| sample["labels"]["le"] == "0.25" && sample["labels"]["thread"] == "main";
    let within = sum(series("loop_delay_seconds_bucket").filter(is_wanted), "/value");
    assert_near(sum([&loops[0]], "/loop_delay/count") - within, 60_000.0, 200.0);
}

#[test]
fn the_metrics_of_many_programs_and_culprits_keep_to_few_labels() {
    let scratch = Scratch::new();
    let folder = scratch.trace("t");
    for program in 0..30 {
        let info =
            LoopInfo { program: format!("p{program}.js"), ..LoopInfo::new(Runtime::Node, "main") };
        let mut script = LoopScript::of(&folder, &info);
        for line in 1..=20 {
            script.turn().run("job", &Site::at("a.js", line), (100 + u64::from(line)) * MS);
        }
        script.finish();
    }
    let samples = read_with("openmetrics.py", &export(&scratch, "openmetrics", &[]));
    let series =
        |name: &str| Vec::from_iter(list(&samples).iter().filter(|sample| sample["name"] == name));
    assert_eq!(series("lagtrace_busy_seconds_total").len(), 21);
    let blocked = series("lagtrace_blocked_seconds_total");
    assert_eq!(blocked.iter().filter(|sample| sample["labels"]["culprit"] != "other").count(), 100);
    assert_near(sum(blocked, "/value"), 30.0 * 2.21, 1e-6);
}

#[test]
fn the_metrics_tell_the_handlers_of_one_tokio_task_apart() {
    let scratch = Scratch::new();
    let mut script = LoopScript::of(&scratch.trace("t"), &LoopInfo::new(Runtime::Tokio, "worker"));
    for (function, line, length) in [("login", 3, 120), ("export", 4, 100), ("export", 4, 100)] {
        let handler = Site { function: Some(function.into()), ..Site::at("src/main.rs", line) };
        script.turn().start("task", &Site::at("src/main.rs", 8), Ready::Unknown);
        script.sampled(&[handler], length * MS).wait(500 * MS);
    }
    script.finish();
    let samples = read_with("openmetrics.py", &export(&scratch, "openmetrics", &[]));
    let blocked =
        list(&samples).iter().filter(|sample| sample["name"] == "lagtrace_blocked_seconds_total");
    let blocked =
        Vec::from_iter(blocked.map(|sample| [&sample["labels"]["function"], &sample["value"]]));
    assert_eq!(json!(blocked), json!([["export", 0.2], ["login", 0.12]]));
}

#[test]
fn every_format_takes_an_empty_trace_and_ends_quietly_on_a_closed_pipe() {
    let scratch = two_loops();
    scratch.trace("empty");
    for format in FORMATS {
        export(&scratch, format, &["empty"]);
        let mut command = scratch.command(&["export", "t", "--format", format, "-o", "-"]);
        let (reader, writer) = std::io::pipe().unwrap();
        let child = command.stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
        reader.take(1).read_to_end(&mut Vec::new()).unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert_eq!((ran.status, ran.stderr.as_str()), (Some(0), ""), "{format}");
    }
    let timeline: Value = serde_json::from_str(&scratch.read("chrome")).unwrap();
    assert_eq!(timeline["traceEvents"], json!([]));
    promtool_check_metrics(&scratch.path("openmetrics"));
}

#[test]
fn a_refused_export_leaves_its_file_alone() {
    let scratch = two_loops();
    scratch.write("kept", "before");
    for (args, reason) in [
        (&["--format", "chrome", "t", "t"][..], "one trace at a time"),
        (&["--format", "chrome", "--loop", "2"], "no loop 2"),
        (&["--format", "hgrm", "--phase", "poll"], "belongs to no phase"),
        (&["--format", "hdr-log", "--interval", "0s"], "at least 1ms"),
    ] {
        let refusal = scratch.lagtrace(&[&["export", "-o", "kept"], args].concat()).refusal();
        assert!(refusal.contains(reason), "{refusal}");
        assert_eq!(scratch.read("kept"), "before");
    }
}
