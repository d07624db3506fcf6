//! Times of day in reports, and in `--from` and `--to`.

use lagtrace_format::*;
use serde_json::Value;

use crate::support::readers::list;
use crate::support::{LoopScript, MS, Ran, Scratch};

const SECOND: u64 = 1_000 * MS;
const MINUTE: u64 = 60 * SECOND;
/// 2027-01-15 08:00 UTC.
const START: u64 = 1_800_000_000 * SECOND;
/// One hour east, and two from the last Sunday of March to that of October.
const ZONE: &str = "CET-1CEST,M3.5.0,M10.5.0/3";

/// With `step`, the clock is set at that moment to that time.
fn begin(scratch: &Scratch, step: Option<(u64, u64)>) -> LoopScript {
    let info = LoopInfo { started_unix: START, ..LoopInfo::new(Runtime::Node, "main") };
    let folder = scratch.trace("t");
    let mut script = LoopScript::of(&folder, &info);
    if let Some((moment, time)) = step {
        Writer::create(&folder, &info, Lane::Notes).unwrap().write(moment, Event::WallClock(time));
    }
    script.enter(Phase::Poll);
    script
}

/// Idles, and then stalls at a line.
fn stall(script: &mut LoopScript, after: u64, line: u32) -> &mut LoopScript {
    script.wait(after).run("request", &Site::at("app.js", line), SECOND).wait(MINUTE - SECOND)
}

fn report(scratch: &Scratch, args: &[&str]) -> Ran {
    Ran::from(scratch.command(&[&["report"], args].concat()).env("TZ", ZONE).output().unwrap())
}

fn lines_between(scratch: &Scratch, from: &str, to: &str) -> Vec<u64> {
    let report: Value =
        serde_json::from_str(&report(scratch, &["--json", "--from", from, "--to", to]).ok())
            .unwrap();
    list(&report["stalls"]).iter().map(|stall| stall["culprit"]["line"].as_u64().unwrap()).collect()
}

#[test]
fn people_get_the_local_time_and_programs_get_utc() {
    let scratch = Scratch::new();
    stall(&mut begin(&scratch, None), 2 * MINUTE, 1).finish();
    let summary = report(&scratch, &[]).ok();
    assert!(summary.starts_with("the loop stalled for 1000 ms, at 09:02:00\n"), "{summary}");
    assert!(summary.contains("2027-01-15 09:00:00 to 09:03:00 CET"), "{summary}");
    let json = scratch.report(&[]);
    assert_eq!(
        [&json["started_at"], &json["stalls"][0]["at"]],
        ["2027-01-15T08:00:00.000Z", "2027-01-15T08:02:00.000Z"]
    );
    assert!(
        report(&scratch, &["--from", "10:00"])
            .ok()
            .starts_with("The trace has no recorded time in this range")
    );
}

#[test]
fn a_range_can_be_given_in_each_way_and_across_a_step_of_the_clock() {
    let scratch = Scratch::new();
    let mut script = begin(&scratch, Some((4 * MINUTE, START + 60 * MINUTE)));
    stall(stall(&mut script, MINUTE, 1), MINUTE, 2);
    stall(&mut script, MINUTE, 3).finish();
    for (from, to, lines) in [
        ("150s", "4m", vec![2]),
        ("8:30", "09:02", vec![1]),
        ("09:02:30", "10:05", vec![2, 3]),
        ("09:30", "2027-01-15 10:02", vec![3]),
        ("2027-01-15T08:02:00Z", "2027-01-15T04:04:00-04:00", vec![2]),
    ] {
        assert_eq!(lines_between(&scratch, from, to), lines, "{from} to {to}");
    }
    assert!(
        report(&scratch, &["--from", "09:05", "--to", "09:01"]).refusal().contains("later than")
    );
    assert!(report(&scratch, &["--from", "noon"]).stderr.contains("such as 14:02"));
}

#[test]
fn an_ambiguous_time_is_refused_with_the_reason() {
    let scratch = Scratch::new();
    stall(&mut begin(&scratch, None), 25 * 60 * MINUTE, 1).finish();
    let refusal = report(&scratch, &["--from", "09:30"]).refusal();
    assert!(
        refusal.contains("2027-01-15 09:00:00 to 2027-01-16 10:01:00")
            && refusal.contains("give the date"),
        "{refusal}"
    );
    assert!(
        report(&scratch, &["--from", "2027-10-31T02:30"])
            .stderr
            .contains("the local time changed then")
    );

    let scratch = Scratch::new();
    let mut script = begin(&scratch, Some((10 * MINUTE, START)));
    stall(&mut script, 9 * MINUTE, 1).wait(10 * MINUTE).finish();
    let refusal = report(&scratch, &["--from", "09:05"]).refusal();
    assert!(refusal.contains("set back") && refusal.contains("300.000s and 900.000s"), "{refusal}");
}
