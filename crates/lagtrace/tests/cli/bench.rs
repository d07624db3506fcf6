//! `lagtrace bench`. Only what the loop's rules fix is asserted, never a speed.

use serde_json::{Value, json};

use crate::support::readers::list;
use crate::support::{Ran, Scratch};

fn bench(args: &[&str]) -> Value {
    serde_json::from_str(&Scratch::new().lagtrace(&[&["bench", "--json"], args].concat()).ok())
        .unwrap()
}

fn each<'a>(object: &'a Value, field: &str) -> &'a [Value] {
    list(&object[field])
}

fn column(objects: &[Value], field: &str) -> Value {
    objects.iter().map(|object| object[field].clone()).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn timers_measures_every_hop_and_turn_on_all_four_runtimes() {
    let results = bench(&["timers", "--depth", "20", "--runs", "2"]);
    let runtimes = each(&results, "runtimes");
    assert_eq!(column(runtimes, "runtime"), json!(["builtin", "node", "rust", "tokio"]));
    assert!(results["node_version"].as_str().unwrap().starts_with('v'));

    for runtime in runtimes {
        let chains = each(runtime, "chains");
        for chain in chains {
            assert_eq!(chain["hop"]["count"], 40);
            let both_runs = 2.0 * number(&chain["total_ms"]["median"]);
            assert!((both_runs - number(&chain["hop"]["total_ms"])).abs() < 1e-3, "{chain}");
        }
        let [timeouts, immediates] = [0, 1].map(|chain| &chains[chain]["total_ms"]);
        assert!(
            number(&runtime["ratio"]["max"])
                <= number(&timeouts["max"]) / number(&immediates["min"]) * 1.001
        );
        assert!(
            number(&runtime["ratio"]["min"])
                >= number(&timeouts["min"]) / number(&immediates["max"]) / 1.001
        );

        let turns = column(chains, "turns");
        if runtime["runtime"] == "tokio" {
            assert_eq!(turns, json!([null, null]));
        } else {
            assert_eq!(column(chains, "chain"), json!(["timeout", "immediate", "tick", "promise"]));
            assert_eq!(turns.as_array().unwrap()[1..], [20, 0, 0], "{runtime}");
            assert!(number(&turns[0]) >= 19.0 && number(&timeouts["min"]) >= 19.0, "{runtime}");
        }
    }
}

#[test]
fn order_is_fixed_everywhere_but_in_nodes_entry_script() {
    let results = bench(&["order", "--runs", "4"]);
    let [builtin, node] = [0, 1].map(|runtime| each(&results["runtimes"][runtime], "races"));
    assert_eq!(column(builtin, "from"), json!(["script", "timer", "io"]));
    assert_eq!(column(builtin, "timer_first"), json!([4, 0, 0]));
    assert_eq!(builtin[0]["decided_by"], "first-millisecond rule");
    assert_eq!(column(&node[1..], "immediate_first"), json!([4, 4]));
    assert_eq!(number(&node[0]["timer_first"]) + number(&node[0]["immediate_first"]), 4.0);
}

#[test]
fn the_timer_waits_for_a_read_that_lands_first_and_for_no_other() {
    let results = bench(&["delayed-timer", "--step", "250"]);
    assert_eq!(column(each(&results, "runtimes"), "runtime"), json!(["builtin", "node"]));
    for runtime in each(&results, "runtimes") {
        let times = |point: &Value| (number(&point["read_ms"]), number(&point["timer_ms"]));
        let points: Vec<_> = each(runtime, "points").iter().map(times).collect();
        let [(early_read, delayed), (close_read, either), (late_read, on_time)] = points[..] else {
            panic!("{runtime}")
        };
        assert!(delayed >= early_read + 300.0, "{runtime}");
        assert!(
            close_read >= 194.0 && (either >= close_read + 300.0 || either < close_read),
            "{runtime}"
        );
        assert!((199.0..late_read).contains(&on_time), "{runtime}");
    }
}

#[test]
fn each_experiment_prints_a_table_a_drawing_and_its_reason_without_node() {
    let experiments: [(&[&str], _, _); 3] = [
        (&["timers", "--depth", "1", "--runs", "1"], "hop p50", "becomes 1 ms"),
        (&["order", "--runs", "1"], "first-millisecond rule", "check phase"),
        (&["delayed-timer", "--step", "250"], "read landed", "509 ms"),
    ];
    let scratch = Scratch::new();
    for (args, table, reason) in experiments {
        let mut command = scratch.command(&[&["bench"], args].concat());
        command.env("PATH", scratch.path("")).env("TMPDIR", scratch.path(""));
        let printed = Ran::from(command.output().unwrap()).ok();
        for expected in [table, "█", reason, "no node on the PATH"] {
            assert!(printed.contains(expected), "no {expected} in:\n{printed}");
        }
    }
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 0, "files were left behind");
}

#[test]
fn nothing_to_measure_is_wrong_usage() {
    for [experiment, option] in [
        ["timers", "--depth"],
        ["timers", "--runs"],
        ["order", "--runs"],
        ["delayed-timer", "--step"],
    ] {
        let ran = Scratch::new().lagtrace(&["bench", experiment, option, "0"]);
        assert!(ran.status == Some(2) && ran.stderr.contains(option), "{ran:#?}");
    }
}
