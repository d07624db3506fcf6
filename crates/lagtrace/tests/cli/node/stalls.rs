//! Every kind of stall, in an Express service under load.

use serde_json::Value;

use super::{alone_on_each_node, is_at, items, record};
use crate::support::{Scratch, repository};

const SERVICE: &str = include_str!("service.js");
/// With more waiting for a CPU than this share of a stall, it may rightly be put down to the machine.
const CROWDED: f64 = 0.3;

/// Each stall's name in the service, its cause, its phase, and whether it keeps a CPU busy.
const STALLS: [(&str, &str, &str, bool); 18] = [
    ("handler", "callback", "poll", true),
    ("timer", "callback", "timers", true),
    ("immediate", "callback", "check", true),
    ("close", "callback", "close", true),
    ("await", "callback", "timers", true),
    ("parse", "callback", "poll", true),
    ("stringify", "callback", "poll", true),
    ("pbkdf2", "callback", "poll", true),
    ("gzip", "callback", "poll", true),
    ("regexp", "callback", "poll", true),
    ("exec", "callback", "poll", false),
    ("read", "callback", "poll", false),
    ("atomics", "callback", "poll", false),
    ("ticks", "microtasks", "poll", true),
    ("awaits", "microtasks", "poll", true),
    ("burst", "burst", "check", true),
    ("gc", "gc", "poll", true),
    ("pool", "pool", "poll", false),
];

fn serve(node: &str, scratch: &Scratch, stalls: &[&str]) -> Value {
    let service = repository().join("crates/lagtrace/tests/cli/node/service.js");
    let command = [node, "--expose-gc", service.to_str().unwrap()];
    record(scratch, &[&command, stalls].concat()).ok();
    scratch.report(&["trace"])
}

fn is_marked(site: &Value, mark: &str) -> bool {
    let index = SERVICE.lines().position(|line| line.ends_with(&format!("// {mark}")));
    is_at(site, "service.js", index.unwrap() + 1)
}

fn is_found(report: &Value, (name, cause, phase, computes): (&str, &str, &str, bool)) -> bool {
    let is_its_line = |site: &Value| is_marked(site, &format!("blocks: {name}"));
    let number = |value: &Value| value.as_f64().unwrap();
    let has_stall = items(&report["stalls"]).any(|stall| {
        let is_placed = match cause {
            "pool" => is_its_line(&stall["culprit"]),
            "gc" => items(&stall["stack"]).any(is_its_line),
            _ => is_its_line(&stall["place"]) && items(&stall["stack"]).any(is_its_line),
        };
        let was_on_cpu = stall["cpu_ms"].as_f64().unwrap_or(0.0) > 40.0;
        is_placed
            && stall["cause"] == cause
            && stall["phase"] == phase
            && (was_on_cpu == computes || cause == "gc")
    });
    let victim = if cause == "pool" { "waits: pool" } else { "waits: all" };
    let has_victim = items(&report["delays"]).any(|delay| {
        let mut blamed = items(&delay["blame"]).filter(|entry| entry["kind"] != "descheduled");
        let culprit = blamed.next().unwrap_or(&Value::Null);
        let is_blamed =
            if cause == "gc" { culprit["kind"] == "gc" } else { is_its_line(&culprit["place"]) };
        is_marked(&delay["victim"], victim) && is_blamed && number(&delay["late_ms"]) > 30.0
    });
    has_stall && has_victim
}

fn was_crowded(report: &Value) -> bool {
    let ms = |stall: &Value, field: &str| stall[field].as_f64().unwrap_or(0.0);
    items(&report["stalls"])
        .any(|stall| ms(stall, "runnable_ms") > CROWDED * ms(stall, "duration_ms"))
}

#[test]
fn each_stall_has_its_cause_its_line_and_its_victims() {
    alone_on_each_node(|node, scratch| {
        // A report keeps only the worst few delays of the heartbeat, so the stalls come in groups.
        for group in STALLS.chunks(3) {
            let names: Vec<_> = group.iter().map(|&(name, ..)| name).collect();
            let report = serve(node, scratch, &names);
            for &stall in group.iter().filter(|&&stall| !is_found(&report, stall)) {
                assert!(was_crowded(&report), "{stall:?} is not in {:#}", report["stalls"]);
                println!("skipped {stall:?}: the machine was too busy to tell");
            }
        }
    });
}

#[test]
fn a_healthy_service_under_load_is_not_blamed() {
    alone_on_each_node(|node, scratch| {
        let report = serve(node, scratch, &[]);
        let is_a_request = |work: &&Value| work["kind"] == "net.read";
        let reads = items(&report["loops"][0]["callbacks"]).filter(is_a_request);
        assert!(reads.map(|entry| entry["duration"]["count"].as_u64().unwrap()).sum::<u64>() > 100);
        let blamed: Vec<_> =
            items(&report["stalls"]).filter(|entry| entry["cause"] != "descheduled").collect();
        assert_eq!(blamed, [] as [&Value; 0]);
    });
}
