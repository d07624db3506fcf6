//! Traces that are large enough for the analysis to take its short cuts.

use lagtrace_analysis::{Profile, Traces};
use lagtrace_format::{Event, LoopInfo, Phase, Ready, Runtime, kind};

use crate::{LoopScript, MS, Trace, line, profile_of};

#[test]
fn each_of_thousands_of_sites_has_its_own_runs_and_time() {
    let profile = profile_of(|script| {
        script.enter(Phase::Poll);
        for round in 1..=3 {
            (1..=5_000).for_each(|number| {
                _ = script.turn().run("read", &line(number), round * 10 * u64::from(number))
            });
        }
        script
    });
    let on = &profile.loops[0];
    assert_eq!(on.callbacks.len(), 5_000);
    for row in &on.callbacks {
        assert_eq!(
            (row.duration.count(), row.duration.total()),
            (3, 60 * u64::from(row.work.site.line.unwrap()))
        );
    }
    let mut time = 0;
    on.flame.for_each_stack(|_, own, _| time += own);
    assert_eq!(time, on.busy());
}

#[test]
fn loops_that_are_read_on_several_threads_give_what_one_thread_does() {
    let trace = Trace::new();
    for number in 1..=5 {
        // The last two share their work, and so must stay together.
        let info =
            LoopInfo { group: u32::from(number > 3), ..LoopInfo::new(Runtime::Tokio, "worker") };
        let mut script = LoopScript::of(&trace.folder, &info);
        let work = script.writer.names().work(kind::TASK, &line(number));
        match number {
            5 => script.wait(300 * MS).timer(&line(9), 100 * MS, MS),
            _ => script.run(kind::TASK, &line(number), u64::from(number) * 100 * MS),
        };
        (0..150_000).for_each(|_| {
            _ = script.turn().event(Event::Start { work, ready: Ready::Unknown }).pass(2_000)
        });
        if number != 2 {
            script.finish();
        }
    }
    assert!(trace.folder.bytes() > 2 << 20);
    let facts = |profile: Profile| {
        let loops: Vec<_> = profile
            .loops
            .iter()
            .map(|on| (on.status, on.end, on.busy(), on.idle, on.turns.count()))
            .collect();
        let stalls: Vec<_> =
            profile.stalls.iter().map(|stall| (stall.loop_index, stall.duration)).collect();
        let blame: Vec<_> =
            profile.delays[0].blame.iter().map(|part| (part.loop_index, part.time)).collect();
        (loops, stalls, blame)
    };
    assert_eq!(
        facts(Traces::new(vec![trace.folder.clone()]).analyse().unwrap()),
        facts(trace.profile())
    );
}
