//! The timeline, which is made in the same reading as the profile.

use lagtrace_analysis::{Block, Bound, Measure, Profile, Traces};
use lagtrace_format::{Event, Phase, Ready, kind};

use crate::{LoopScript, MS, Trace, line};

const CALLBACK: u64 = 2_000;
const STALLS: u64 = 30;
const CALLBACKS_PER_STALL: u64 = 20_011;

/// Short callbacks, and stalls that grow ever longer. Each makes a timer of its own late.
fn busy_trace() -> Trace {
    let trace = Trace::new();
    let mut script = LoopScript::new(&trace.folder);
    let work = script.writer.names().work("read", &line(1));
    for stall in 1..=STALLS {
        script.enter(Phase::Poll);
        for _ in 0..CALLBACKS_PER_STALL {
            script.turn().event(Event::Start { work, ready: Ready::Unknown }).pass(CALLBACK);
        }
        let ready = Ready::Timer { deadline: script.now, period: MS };
        script.turn().run("read", &line(2), (50 + stall) * MS).enter(Phase::Timers);
        script.start(kind::TIMEOUT, &line(100 + stall as u32), ready).pass(CALLBACK);
    }
    script.finish();
    trace
}

fn counted(profile: &Profile, measure: Measure) -> u64 {
    profile.heat.columns(measure).flatten().sum()
}

#[test]
fn a_long_timeline_keeps_every_total_and_the_callbacks_around_each_stall() {
    let trace = busy_trace();
    let profile = Traces::new(vec![trace.folder.clone()]).analyse_with_timeline().unwrap();
    let (on, all) = (&profile.loops[0], STALLS * (CALLBACKS_PER_STALL + 2));
    let blocks = &on.tracks.callbacks;
    assert!(blocks.len() < 100_000, "{}", blocks.len());
    assert!(blocks.windows(2).all(|pair| pair[0].end <= pair[1].start));
    assert_eq!(blocks.iter().map(|block| u64::from(block.count)).sum::<u64>(), all);
    assert_eq!(blocks.iter().map(|block| block.busy).sum::<u64>(), on.busy());
    assert_eq!(counted(&profile, Measure::Callbacks), all);
    assert_eq!(counted(&profile, Measure::Lateness), STALLS);
    assert_eq!(counted(&profile, Measure::Turns), on.turns.count());

    let line_of = |block: &Block| on.tracks.works[block.work.unwrap() as usize].site.line;
    assert_eq!(profile.delays.len() as u64, STALLS);
    for (delay, rank) in profile.delays.iter().zip(1..) {
        let victim = blocks.iter().position(|block| block.start == delay.ran).unwrap();
        assert_eq!(
            (line_of(&blocks[victim]), blocks[victim].late),
            (delay.victim.site.line, delay.late)
        );
        let neighbours = 2_000 / rank;
        let around = blocks.iter().skip(victim - neighbours).take(2 * neighbours);
        assert!(around.into_iter().all(|block| block.count == 1), "around stall {rank}");
    }
}

#[test]
fn a_narrowed_timeline_has_only_its_range_and_phases() {
    let trace = busy_trace();
    let mut traces = Traces::new(vec![trace.folder.clone()]);
    (traces.scope.from, traces.scope.phases) =
        (Some(Bound::Elapsed(1_000 * MS)), vec![Phase::Timers]);
    let profile = traces.analyse_with_timeline().unwrap();
    let blocks = &profile.loops[0].tracks.callbacks;
    assert_eq!(blocks.len(), 20);
    assert!(blocks.iter().all(|block| block.phase == Phase::Timers && block.start >= 1_000 * MS));
    assert_eq!(counted(&profile, Measure::Callbacks), 20);
    assert!(profile.heat.start().abs_diff(1_000 * MS) < profile.heat.column_width());
}
