//! `lagtrace diff`: which sites it takes for one, and what it calls a change.

use lagtrace_format::*;
use serde_json::{Value, json};

use crate::support::readers::list;
use crate::support::{LoopScript, MS, Scratch};

/// Writes a run of `seconds`, in which each site runs so often, for so many milliseconds.
fn write_run(scratch: &Scratch, name: &str, seconds: u64, sites: &[(Site, u64, u64)]) {
    let program = sites[0].0.file.as_deref().unwrap().to_owned();
    let info =
        LoopInfo { program, directory: format!("/{name}"), ..LoopInfo::new(Runtime::Node, "main") };
    let mut script = LoopScript::of(&scratch.trace(name), &info);
    script.enter(Phase::Timers);
    for (site, count, time) in sites {
        for _ in 0..*count {
            script.turn().run(kind::TIMEOUT, site, time * MS);
        }
    }
    script.wait(seconds * 1_000 * MS - script.now).finish();
}

fn at(line: u32) -> Site {
    Site::at("app.js", line)
}

fn diff(scratch: &Scratch) -> Value {
    serde_json::from_str(&scratch.lagtrace(&["diff", "a", "b", "--json"]).ok()).unwrap()
}

/// Each site's line before and after, and its change, in the order of those lines.
fn changes(before: (u64, &[(Site, u64, u64)]), after: (u64, &[(Site, u64, u64)])) -> Value {
    let scratch = Scratch::new();
    write_run(&scratch, "a", before.0, before.1);
    write_run(&scratch, "b", after.0, after.1);
    let diff = diff(&scratch);
    let row = |site: &Value| {
        (
            site["before"]["line"].as_u64(),
            site["after"]["line"].as_u64(),
            site["change"].to_string().replace('"', ""),
        )
    };
    let mut rows: Vec<_> = list(&diff["sites"]).iter().map(row).collect();
    rows.sort();
    json!(rows)
}

#[test]
fn a_longer_run_of_the_same_program_has_not_changed() {
    let found =
        changes((1, &[(at(1), 1, 40), (at(5), 10, 5)]), (10, &[(at(1), 1, 40), (at(5), 100, 5)]));
    assert_eq!(found, json!([[1, 1, "same"], [5, 5, "same"]]));
}

#[test]
fn a_batch_that_takes_longer_blames_only_the_slower_site() {
    let found =
        changes((1, &[(at(1), 50, 10), (at(5), 50, 10)]), (3, &[(at(1), 50, 10), (at(5), 50, 50)]));
    assert_eq!(found, json!([[1, 1, "same"], [5, 5, "slower"]]));
}

#[test]
fn speed_and_frequency_are_told_apart() {
    let before = [(at(1), 50, 10), (at(2), 50, 10), (at(3), 50, 10)];
    let after = [(at(1), 50, 2), (at(2), 200, 10), (at(3), 10, 10)];
    let found = changes((5, &before), (5, &after));
    assert_eq!(found, json!([[1, 1, "faster"], [2, 2, "more_often"], [3, 3, "less_often"]]));
}

#[test]
fn one_new_stall_among_many_quick_runs_is_a_change() {
    let found = changes((9, &[(at(1), 5_000, 1)]), (9, &[(at(1), 4_999, 1), (at(1), 1, 200)]));
    assert_eq!(found, json!([[1, 1, "slower"]]));
}

#[test]
fn sites_that_moved_onto_each_others_lines_keep_their_order() {
    let run = |first: u32| Vec::from_iter((first..first + 3).map(|line| (at(line), 10, 5)));
    let found = changes((1, &run(1)), (1, &run(2)));
    assert_eq!(found, json!([[1, 2, "same"], [2, 3, "same"], [3, 4, "same"]]));
}

#[test]
fn a_callback_that_was_added_or_removed_does_not_shift_the_matches() {
    let site = |line, column, count| (at(line).in_column(column), count, 5);
    let before = [site(10, 12, 10), site(20, 8, 30), site(30, 12, 60), site(40, 5, 90)];
    let after = [site(10, 30, 3), site(15, 12, 10), site(25, 8, 30), site(38, 5, 90)];
    let expected = json!([
        [null, 10, "new"],
        [10, 15, "same"],
        [20, 25, "same"],
        [30, null, "gone"],
        [40, 38, "same"]
    ]);
    assert_eq!(changes((1, &before), (1, &after)), expected);
}

#[test]
fn a_file_with_thousands_of_callbacks_is_aligned_around_an_insertion() {
    let site = |index: u32, shift| (at(2 * index + shift).in_column(1 + index * 7 % 31), 1, 1);
    let before = Vec::from_iter((1..1500).map(|index| site(index, 0)));
    let mut after =
        Vec::from_iter((1..1500).map(|index| site(index, if index < 400 { 0 } else { 4 })));
    after.push((at(801).in_column(99), 1, 1));
    let moved = |line: u64| line + if line < 800 { 0 } else { 4 };
    let found = changes((2, &before), (2, &after));
    assert_eq!((list(&found).len(), &found[0]), (1500, &json!([null, 801, "new"])));
    list(&found)[1..]
        .iter()
        .for_each(|row| assert_eq!(row[0].as_u64().map(moved), row[1].as_u64()));
}

#[test]
fn sites_are_followed_to_other_checkouts_files_and_places() {
    let named = |file, line, name| (Site::at(file, line).named(name), 10, 5);
    let before = [
        named("/a/v1.js", 1, ""),
        named("/a/lib/x.js", 2, ""),
        named("/a/lib/x.js", 3, "parse"),
        named("/a/lib/x.js", 4, "render"),
    ];
    let after = [
        named("/b/v2.js", 11, ""),
        named("/b/lib/x.js", 12, ""),
        named("/b/lib/y.js", 13, "parse"),
        named("/b/lib/x.js", 1, "render"),
    ];
    let expected = json!([[1, 11, "same"], [2, 12, "same"], [3, 13, "same"], [4, 1, "same"]]);
    assert_eq!(changes((1, &before), (1, &after)), expected);
}

#[test]
fn in_an_unchanged_file_only_a_named_function_changes_its_line() {
    let sources = Scratch::new();
    let file = sources.write("app.js", "");
    let site = |line, name| (Site::at(file.to_str().unwrap(), line).named(name), 10, 5);
    let before = [site(1, ""), site(2, ""), site(7, "sampled")];
    let after = [site(2, ""), site(3, ""), site(8, "sampled")];
    let expected = json!([[null, 3, "new"], [1, null, "gone"], [2, 2, "same"], [7, 8, "same"]]);
    assert_eq!(changes((1, &before), (1, &after)), expected);
}

#[test]
fn the_table_the_json_and_the_flamegraph_tell_one_story() {
    let scratch = Scratch::new();
    let render = |line| at(line).named("<render>;\u{1b}");
    write_run(&scratch, "a", 1, &[(at(1), 10, 10), (render(5), 10, 10)]);
    write_run(&scratch, "b", 2, &[(at(3), 20, 10), (render(7), 20, 40)]);

    let table = scratch.lagtrace(&["diff", "a", "b", "--flamegraph", "diff.svg"]).ok();
    let expected = "\
1 site changed:
  slower  +600 ms  timers  timeout <render>;\\u{1b} (app.js:7), was app.js:5
                   runs 10 → 20, mean 10 ms → 40 ms, max 10 ms → 40 ms
";
    assert!(table.starts_with(expected), "{table}");

    let diff = diff(&scratch);
    assert_eq!(
        (&diff["sites"][0]["extra_ms"], &diff["after"]["utilisation"]),
        (&json!(600.0), &json!(0.5))
    );
    let timers = list(&diff["phases"]).iter().find(|row| row["phase"] == "timers").unwrap();
    assert_eq!(
        ["before", "after"].map(|run| timers[run]["ms_per_second"].as_f64()),
        [Some(200.0), Some(500.0)]
    );

    let svg = scratch.read("diff.svg");
    assert!(
        svg.contains("&lt;render&gt;；\\u{1b} (app.js:7) (800,000 µs, 80.00%; +60.00%)"),
        "{svg}"
    );
    assert!(svg.contains("timeout app.js:3 (200,000 µs, 20.00%; 0.00%)"), "{svg}");
}

#[test]
fn an_empty_trace_is_not_compared() {
    let scratch = Scratch::new();
    write_run(&scratch, "a", 1, &[(at(1), 1, 1)]);
    scratch.trace("b");
    assert!(scratch.lagtrace(&["diff", "a", "b"]).refusal().contains("b has no recorded time"));
}
