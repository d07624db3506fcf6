//! A trace under a size cap, and a trace that is followed while it is written.

use lagtrace_analysis::{Analyzer, Keeper, Options, Profile};
use lagtrace_format::{Names, Phase, Ready, kind};

use crate::{LoopScript, MS, Trace, line};

const CAP: u64 = 256 << 10;

/// One second of a busy loop. The first has a stall, with a timer behind it.
fn one_second(script: &mut LoopScript, second: u64) {
    if second == 0 {
        script.late_timer("early.js");
    }
    for n in 0..10_000 {
        let ready = Ready::Since(script.now.saturating_sub(2_000));
        script.enter(Phase::Check).start(kind::IMMEDIATE, &line(n % 7 + 1), ready);
        script.pass(u64::from(n % 5 + 1) * 10_000).wait(70_000);
    }
}

fn assert_same(found: &Profile, expected: &Profile) {
    let totals = |profile: &Profile| {
        let it = &profile.loops[0];
        let mut callbacks: Vec<_> = (it.callbacks.iter())
            .map(|it| {
                (
                    it.work.clone(),
                    it.duration.count(),
                    it.duration.total(),
                    it.duration.quantile(0.9),
                )
            })
            .collect();
        callbacks.sort();
        let stalls: Vec<_> =
            profile.stalls.iter().map(|it| (it.start, it.duration, it.stack.clone())).collect();
        let delays: Vec<_> = profile.delays.iter().map(|it| (it.late, it.blame[0].time)).collect();
        let folded = lagtrace_report::export::folded::stacks(profile, Default::default());
        (it.busy(), it.idle, it.turns.count(), callbacks, stalls, delays, folded)
    };
    assert_eq!(totals(found), totals(expected));
    assert!(found.is_complete(), "{:?}", lagtrace_report::warnings(found));
}

fn uncapped(seconds: u64) -> Profile {
    let trace = Trace::new();
    let mut script = LoopScript::new(&trace.folder);
    (0..seconds).for_each(|second| one_second(&mut script, second));
    script.finish();
    trace.profile()
}

#[test]
fn a_capped_trace_reports_what_an_uncapped_one_does() {
    let trace = Trace::capped(CAP);
    let mut keeper = Keeper::new(trace.folder.clone(), Names::default());
    let mut script = LoopScript::new(&trace.folder);
    for second in 0..12 {
        one_second(&mut script, second);
        keeper.tidy(script.now).unwrap();
        assert!(trace.folder.bytes() <= CAP);
    }
    script.finish();
    let profile = trace.profile();
    assert_same(&profile, &uncapped(12));
    assert!(profile.detail_from > 10_000 * MS);
    assert!(lagtrace_report::warnings(&profile)[0].contains("full detail from"));
}

#[test]
fn without_a_keeper_the_oldest_events_go_and_the_report_says_so() {
    let trace = Trace::capped(CAP);
    let mut script = LoopScript::new(&trace.folder);
    (0..5).for_each(|second| one_second(&mut script, second));
    script.finish();
    trace.folder.enforce_cap();
    assert!(trace.folder.bytes() <= CAP);
    let profile = trace.profile();
    let it = &profile.loops[0];
    assert!(it.missing > 1_000 * MS && profile.stalls.is_empty() && !profile.is_complete());
    assert_eq!(it.missing + it.duration(), script.now);
}

#[test]
fn following_a_live_trace_ends_where_reading_it_whole_does() {
    let trace = Trace::capped(CAP);
    let mut script = LoopScript::new(&trace.folder);
    let mut analyzer = Analyzer::open(trace.folder.clone(), Options::default()).unwrap();
    for second in 0..4 {
        one_second(&mut script, second);
        analyzer.follow(script.now).unwrap();
    }
    script.finish();
    assert_same(&analyzer.finish(), &uncapped(4));
}

#[test]
fn a_hang_shows_while_it_goes_on() {
    let trace = Trace::new();
    let mut script = LoopScript::new(&trace.folder);
    script.wait(MS).run(kind::TIMEOUT, &line(3), 0).sampled(&[line(4)], 1_000 * MS);
    let mut analyzer = Analyzer::open(trace.folder.clone(), Options::default()).unwrap();
    analyzer.follow(script.now).unwrap();
    let ongoing = analyzer.ongoing_stalls();
    assert_eq!((ongoing[0].place().line, ongoing[0].unfinished), (Some(4), true));
    assert!(analyzer.profile().stalls.is_empty() && analyzer.profile().loops[0].busy() >= 500 * MS);
}
