//! A trace under a size cap, and a trace that is followed while it is written.

use lagtrace_analysis::{Analyzer, Keeper, Options, Profile, WallClock};
use lagtrace_format::{Event, LoopInfo, Phase, Ready, Runtime, kind};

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
        let on = &profile.loops[0];
        let mut callbacks: Vec<_> = (on.callbacks.iter())
            .map(|row| {
                (
                    row.work.clone(),
                    row.duration.count(),
                    row.duration.total(),
                    row.duration.quantile(0.9),
                )
            })
            .collect();
        callbacks.sort();
        let stalls: Vec<_> = profile
            .stalls
            .iter()
            .map(|stall| (stall.start, stall.duration, stall.stack.clone()))
            .collect();
        let delays: Vec<_> =
            profile.delays.iter().map(|delay| (delay.late, delay.blame[0].time)).collect();
        let folded = lagtrace_report::export::folded::stacks(profile, Default::default());
        (on.busy(), on.idle, on.turns.count(), callbacks, stalls, delays, folded)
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
    let mut keeper = Keeper::new(trace.folder.clone());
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
    let on = &profile.loops[0];
    assert!(on.missing > 1_000 * MS && profile.stalls.is_empty() && !profile.is_complete());
    assert_eq!(on.missing + on.duration(), script.now);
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

/// Eight busy seconds with a stall of 120 ms in the second, and of 300 ms in the fourth.
fn trace_with_two_incidents() -> Trace {
    let trace = Trace::capped(2 * CAP);
    let (mut keeper, mut script) =
        (Keeper::new(trace.folder.clone()), LoopScript::new(&trace.folder));
    for (second, stall) in (1..).zip([0, 120, 0, 300, 0, 0, 0, 0]) {
        script.turn().run(kind::TIMEOUT, &line(second), stall * MS);
        while script.now < u64::from(second) * 1_000 * MS {
            script.turn().run(kind::IMMEDIATE, &line(20), 20_000);
        }
        keeper.tidy(script.now).unwrap();
    }
    script.finish();
    trace
}

#[test]
fn a_range_whose_detail_was_dropped_has_its_own_figures() {
    let trace = trace_with_two_incidents();
    let range = |from, to| {
        trace.profile_with(Options { from: from * MS, to: Some(to * MS), ..Options::default() })
    };
    let profile = range(500, 2_000);
    assert!(profile.detail_from > 4_000 * MS);
    let lengths: Vec<_> = profile.stalls.iter().map(|stall| stall.duration / MS).collect();
    assert_eq!((lengths, profile.stall_count(), profile.widened), (vec![120], 1, None));
    assert_eq!(profile.loops[0].duration(), 1_500 * MS);
    // The worst hundredth of 1.5 s is the stall's first 15 ms.
    assert_eq!((profile.loops[0].loop_delay().quantile(0.99).unwrap() + MS / 2) / MS, 105);

    let uneven = range(1_200, 2_100);
    assert_eq!((uneven.widened, uneven.stall_count()), (Some((1_000 * MS, 2_250 * MS)), 0));
    assert_eq!(range(2_000, 7_900).loops[0].duration(), 5_900 * MS);
}

#[test]
fn a_worker_for_each_job_neither_outgrows_the_cap_nor_is_forgotten() {
    const JOBS: u64 = 900;
    let trace = Trace::capped(2 * CAP);
    let mut keeper = Keeper::new(trace.folder.clone());
    for job in 0..JOBS {
        let info = LoopInfo {
            started: job * 100 * MS,
            ..LoopInfo::new(Runtime::Node, &format!("worker-{job}"))
        };
        let mut script = LoopScript::of(&trace.folder, &info);
        script.wait(MS).run(kind::TIMEOUT, &line(1), if job == 7 { 70 * MS } else { MS }).finish();
        if job % 10 == 0 {
            keeper.tidy(script.now).unwrap();
            assert!(trace.folder.bytes() <= 2 * CAP, "after {job} jobs");
        }
    }
    let profile = trace.profile();
    assert!(profile.loops.len() < 200 && profile.is_complete(), "{} loops", profile.loops.len());
    assert_eq!(profile.loops.iter().map(|each| each.folded.max(1)).sum::<u64>(), JOBS);
    assert_eq!(profile.loops.iter().map(|each| each.busy()).sum::<u64>(), (JOBS + 69) * MS);
    assert_eq!(profile.loops[profile.stalls[0].loop_index].info.thread, "worker-*");
    let early = trace.profile_with(Options { to: Some(60_000 * MS), ..Options::default() });
    assert!(early.loops.len() < 200 && early.stalls.len() == 1);
}

#[test]
fn times_of_day_follow_a_step_of_the_clock() {
    const NOON: u64 = 1_800_000_000_000 * MS;
    let trace = Trace::new();
    let info = LoopInfo { started_unix: NOON, ..LoopInfo::new(Runtime::Node, "main") };
    let mut notes =
        lagtrace_format::Writer::create(&trace.folder, &info, lagtrace_format::Lane::Notes)
            .unwrap();
    notes.write(10_000 * MS, Event::WallClock(NOON + 4_000 * MS));
    LoopScript::of(&trace.folder, &info).wait(20_000 * MS).finish();
    drop(notes);
    let clock = WallClock::of(&trace.folder).unwrap();
    assert_eq!(clock.moments_at(NOON + 2_000 * MS), [2_000 * MS]);
    assert_eq!(clock.moments_at(NOON + 5_000 * MS), [5_000 * MS, 11_000 * MS]);
    assert_eq!(trace.profile().loops[0].wall_time(11_000 * MS), clock.time_at(5_000 * MS));
}
