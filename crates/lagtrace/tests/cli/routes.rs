//! A server's routes in each command, on a hand-made trace.

use lagtrace_format::*;
use serde_json::{Value, json};

use crate::support::readers::{assert_near, list, promtool_check_metrics, read_with};
use crate::support::server::{Server, shop};
use crate::support::{LoopScript, MS, Scratch};

fn traced_shop() -> Scratch {
    let scratch = Scratch::new();
    shop(&scratch.trace("t"), 40);
    scratch
}

fn words(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_summary_leads_with_the_route_that_suffered_most_and_both_its_causes() {
    let summary = traced_shop().lagtrace(&["report"]).ok();
    let lead: Vec<_> = summary.lines().take_while(|line| !line.is_empty()).map(words).collect();
    let expected = [
        "GET /health took 300 ms at worst; 299 ms of that it waited for the loop",
        "299 ms POST /login app.js:40 → app.js:41",
        "Its 20 requests waited 2080 ms in all, for:",
        "72% POST /login app.js:40 → app.js:41",
        "28% GET /export app.js:60 → app.js:61",
    ];
    assert_eq!(lead[..5], expected, "{summary}");
    let row = |route| summary.lines().rfind(|line| line.starts_with(route)).map(words).unwrap();
    assert!(row("GET /health").ends_with("99.0% 0% 0 the loop"), "{summary}");
    assert!(row("POST /login").ends_with("100% 0% 0% 1495 ms own work"), "{summary}");
    assert!(row("GET /search").ends_with("99.5% 0 backend"), "{summary}");
}

#[test]
fn one_route_can_be_chosen_and_its_slowness_is_put_where_it_belongs() {
    let scratch = traced_shop();
    let lead = |route| {
        words(scratch.lagtrace(&["report", "--route", route]).ok().split("\n\n").next().unwrap())
    };
    assert!(
        lead("/search/:word")
            .starts_with("GET /search/:word took 402 ms at worst, and the loop is innocent")
    );
    assert!(lead("POST /login").starts_with("POST /login took 300 ms at worst, by its own work"));
    assert!(lead("GET /health").contains("POST /login app.js:40 → app.js:41"));
    let folded = scratch
        .lagtrace(&["export", "--format", "folded", "--route", "GET /export", "-o", "-"])
        .ok();
    assert_eq!(folded, "node main;poll;GET /export;net.read;app.js:61 600000\n");
    let refusal = scratch.lagtrace(&["report", "--route", "/none"]).refusal();
    assert!(refusal.contains("no route /none") && refusal.contains("GET /health"), "{refusal}");
}

#[test]
fn the_json_report_has_routes_and_requests_whose_parts_sum() {
    let report = traced_shop().report(&[]);
    let health = &report["routes"][0];
    let top = &health["delayed_by"][0];
    assert_eq!(
        json!([health["route"], health["count"], top["route"], top["place"]["line"], top["ms"]]),
        json!(["GET /health", 20, "POST /login", 41, 1495.0])
    );
    let number = |value: &Value| value.as_f64().unwrap();
    assert_eq!(list(&report["requests"]).len(), 4 * 5);
    for request in list(&report["requests"]) {
        let parts = ["running_ms", "loop_wait_ms", "waiting_ms"].map(|part| number(&request[part]));
        assert_near(parts.iter().sum(), number(&request["latency_ms"]), 1e-6);
        assert_near(
            list(&request["blame"]).iter().map(|part| number(&part["ms"])).sum(),
            parts[1],
            1e-6,
        );
    }
}

#[test]
fn check_holds_each_route_to_a_budget_and_needs_a_request() {
    let scratch = traced_shop();
    let failed = scratch.lagtrace(&["check", "--max-p99-loop-wait", "100ms"]);
    assert_eq!(failed.status, Some(1));
    assert!(
        failed.stdout.contains("299 ms for GET /health") && failed.stdout.contains("POST /login"),
        "{failed:?}"
    );
    scratch.lagtrace(&["check", "--max-p99-loop-wait", "300ms"]).ok();
    scratch.lagtrace(&["check", "--max-p99-loop-wait", "1ms", "--route", "POST /login"]).ok();
    let refusal =
        scratch.lagtrace(&["check", "--max-p99-loop-wait", "1s", "--to", "0.5s"]).refusal();
    assert!(refusal.contains("no request"), "{refusal}");
}

#[test]
fn diff_and_top_have_a_row_for_each_route() {
    let scratch = traced_shop();
    shop(&scratch.trace("u"), 4);
    let diff = scratch.lagtrace(&["diff", "t", "u"]).ok();
    assert!(
        words(diff.lines().nth(1).unwrap()).starts_with("GET /export 15 → 15 40 ms → 4 ms"),
        "{diff}"
    );
    let diff: Value =
        serde_json::from_str(&scratch.lagtrace(&["diff", "t", "u", "--json"]).ok()).unwrap();
    assert_eq!(diff["routes"][0]["after"]["latency"]["max_ms"], 4.0);
    let top = scratch.lagtrace(&["top", "t"]).ok();
    assert!(
        top.lines().any(|line| line.starts_with("GET /health") && line.ends_with("the loop")),
        "{top}"
    );
}

#[test]
fn the_exports_have_the_routes() {
    let scratch = traced_shop();
    let export = |format| {
        scratch.lagtrace(&["export", "--format", format, "-o", format]).ok();
        scratch.path(format)
    };
    promtool_check_metrics(&export("openmetrics"));
    let samples = read_with("openmetrics.py", &scratch.path("openmetrics"));
    let value = |name: &str, route: &str| {
        let is_it = |sample: &&Value| sample["name"] == name && sample["labels"]["route"] == route;
        list(&samples).iter().find(is_it).unwrap()["value"].as_f64().unwrap()
    };
    assert_eq!(value("lagtrace_request_seconds_count", "GET /health"), 20.0);
    assert_eq!(value("lagtrace_request_loop_wait_seconds_sum", "GET /health"), 2.08);
    assert_eq!(value("lagtrace_blocked_seconds_total", "POST /login"), 1.5);

    let timeline: Value =
        serde_json::from_slice(&std::fs::read(export("chrome")).unwrap()).unwrap();
    let is_health = |event: &&Value| event["cat"] == "request" && event["name"] == "GET /health";
    assert_eq!(list(&timeline["traceEvents"]).iter().filter(is_health).count(), 20);
    assert!(read_with("pprof.mjs", &export("pprof")).to_string().contains("POST /login"));
}

#[test]
fn what_a_server_loads_before_its_first_request_is_start_up() {
    let scratch = Scratch::new();
    let folder = scratch.trace("t");
    let info = LoopInfo::new(Runtime::Node, "main");
    let mut script = LoopScript::of(&folder, &info);
    script.run(kind::SCRIPT, &Site::at("app.js", 1), 20 * MS).wait(10 * MS).enter(Phase::Poll);
    script
        .run("fs.readFile", &Site::default(), 0)
        .sampled(&[Site::at("app.js", 5)], 370 * MS)
        .wait(600 * MS);
    let mut server =
        Server { script, ends: Writer::create(&folder, &info, Lane::Requests).unwrap() };
    server.read(1_000, 1).work(1, 41, 60).reply(1, "GET /report", 1_000).idle(100).finish();
    let report = scratch.report(&[]);
    let findings = list(&report["findings"])
        .iter()
        .map(|finding| [&finding["place"]["line"], &finding["start_up"]]);
    assert_eq!(json!(Vec::from_iter(findings)), json!([[41, false], [5, true]]));
    scratch.lagtrace(&["check", "--max-stall", "100ms"]).ok();
}

#[test]
fn a_long_stall_leads_even_if_no_request_lived_to_be_its_victim() {
    let scratch = Scratch::new();
    let mut server = Server::new(&scratch.trace("t"));
    server.read(1_000, 1).work(1, 61, 60).reply(1, "GET /export", 1_000);
    server.read(1_001, 2).work(2, 9, 1).reply(2, "GET /health", 1_001).idle(939);
    server.read(2_000, 3).work(3, 41, 9_000).reply(3, "GET /report", 2_000).idle(100).finish();
    let summary = scratch.lagtrace(&["report"]).ok();
    assert!(
        summary.starts_with("GET /report  took 9000 ms at worst, by its own work"),
        "{summary}"
    );
}
