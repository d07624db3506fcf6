//! Each cause of a stall, and what is not one.

use lagtrace_analysis::{Cause, Options, Profile, Status};
use lagtrace_format::{Event, Phase, Site, kind};

use crate::{LoopScript, MS, Trace, line, profile_of};

/// Cause, the culprit's kind and line, and milliseconds.
fn stalls(profile: &Profile) -> Vec<(Cause, &str, Option<u32>, u64)> {
    profile
        .stalls
        .iter()
        .map(|stall| {
            (stall.cause, &*stall.culprit.kind, stall.culprit.site.line, stall.duration / MS)
        })
        .collect()
}

fn usage(cpu: u64, runnable: u64) -> Event {
    Event::Usage { cpu: cpu * MS, runnable: runnable * MS }
}

#[test]
fn two_long_callbacks_in_one_turn_are_two_stalls() {
    let profile = profile_of(|script| {
        script.enter(Phase::Check).run(kind::IMMEDIATE, &line(1), 80 * MS);
        script.run(kind::IMMEDIATE, &line(2), MS).run(kind::IMMEDIATE, &line(3), 90 * MS)
    });
    let expected =
        [(Cause::Callback, "immediate", Some(3), 90), (Cause::Callback, "immediate", Some(1), 80)];
    assert_eq!(stalls(&profile), expected);
    assert_eq!((profile.stalls[0].phase, profile.stalls[0].cpu), (Phase::Check, None));
}

#[test]
fn a_drain_that_refills_itself_is_microtasks_but_one_long_job_is_a_callback() {
    let profile = profile_of(|script| {
        script.run(kind::TIMEOUT, &line(1), MS);
        (0..200).for_each(|_| _ = script.run(kind::TICK, &line(2), MS));
        script.turn().run(kind::TIMEOUT, &line(3), MS).run(kind::MICROTASK, &line(4), 99 * MS)
    });
    let expected =
        [(Cause::Microtasks, "tick", Some(2), 201), (Cause::Callback, "microtask", Some(4), 100)];
    assert_eq!(stalls(&profile), expected);
}

#[test]
fn short_callbacks_are_a_burst_only_without_a_turn_between_them() {
    let run = |turns: bool| {
        profile_of(|script| {
            (0..3_000).fold(script, |script, _| {
                if turns { script.turn() } else { script }.run(kind::IMMEDIATE, &line(5), MS / 10)
            })
        })
    };
    let burst = run(false);
    assert_eq!(stalls(&burst), [(Cause::Burst, "immediate", Some(5), 300)]);
    assert_eq!(burst.stalls[0].callbacks, 3_000);
    assert_eq!(stalls(&run(true)), []);
}

#[test]
fn a_long_collection_is_the_cause_and_keeps_the_stack_that_set_it_off() {
    let profile = profile_of(|script| {
        script.run(kind::TIMEOUT, &line(1), 0).sampled(&[line(2)], 10 * MS);
        script.event(Event::GcStart).pass(90 * MS).event(Event::GcEnd)
    });
    assert_eq!(stalls(&profile), [(Cause::Gc, "gc", None, 100)]);
    assert_eq!((profile.stalls[0].gc, profile.stalls[0].place().line), (90 * MS, Some(2)));
}

#[test]
fn blocking_is_the_callbacks_fault_and_waiting_for_a_cpu_is_not() {
    let run = |after| {
        profile_of(|script| {
            script.event(usage(5, 5)).run(kind::TIMEOUT, &line(1), 200 * MS).event(after)
        })
    };
    let blocked = run(usage(7, 5));
    assert_eq!(stalls(&blocked), [(Cause::Callback, "timeout", Some(1), 200)]);
    assert_eq!(blocked.stalls[0].off_cpu(), Some(198 * MS));
    assert_eq!(stalls(&run(usage(7, 203))), [(Cause::Descheduled, "descheduled", None, 200)]);
    // It would have stalled the loop on an empty machine too.
    assert_eq!(stalls(&run(usage(85, 125))), [(Cause::Callback, "timeout", Some(1), 200)]);
}

#[test]
fn a_wait_for_a_cpu_keeps_the_stack_and_a_stop_does_not() {
    let line_of = |pause, after| {
        let profile = profile_of(|script| {
            script.event(usage(0, 0)).run(kind::TIMEOUT, &line(1), 0).sampled(&[line(2)], 10 * MS);
            script.event(Event::Paused(pause)).pass(290 * MS).event(after)
        });
        assert_eq!(stalls(&profile), [(Cause::Descheduled, "descheduled", None, 300)]);
        profile.stalls[0].place().line
    };
    assert_eq!([line_of(0, usage(20, 280)), line_of(290 * MS, usage(10, 0))], [Some(2), None]);
}

#[test]
fn turns_seen_from_outside_keep_a_busy_worker_from_being_a_stall() {
    let profile = profile_of(|script| {
        script.run(kind::TASK, &Site::default(), 0);
        (0..40).for_each(|_| _ = script.pass(5 * MS).turn().event(Event::Alive));
        script.sampled(&[line(7)], 80 * MS)
    });
    assert_eq!(stalls(&profile), [(Cause::Callback, "task", Some(7), 80)]);
}

#[test]
fn a_stopped_process_is_descheduled_whether_it_was_busy_or_not() {
    let profile = profile_of(|script| {
        script.run(kind::TIMEOUT, &line(1), 60 * MS).event(Event::Paused(500 * MS)).pass(501 * MS);
        script.wait(MS).event(Event::Paused(300 * MS)).pass(400 * MS)
    });
    let expected = [561, 300].map(|ms| (Cause::Descheduled, "descheduled", None, ms));
    assert_eq!(stalls(&profile), expected);
}

#[test]
fn a_full_pool_stalls_a_read_while_the_loop_idles() {
    let profile = profile_of(|script| {
        let hash = script.writer.names().work("pbkdf2", &line(1));
        let read = script.writer.names().work("fs.open", &line(2));
        script.wait(300 * MS).event(Event::Job {
            work: hash,
            queued: 0,
            started: 0,
            finished: 300 * MS,
        });
        let job = Event::Job { work: read, queued: 10 * MS, started: 300 * MS, finished: 301 * MS };
        script.pass(MS).event(job)
    });
    assert_eq!(stalls(&profile), [(Cause::Pool, "pbkdf2", Some(1), 290)]);
    let delay = &profile.delays[0];
    assert_eq!((&*delay.victim.kind, delay.in_pool, delay.late), ("fs.open", true, 290 * MS));
    assert_eq!((&*delay.blame[0].work.kind, delay.blame[0].time), ("pbkdf2", 290 * MS));
}

#[test]
fn a_frameworks_callback_goes_by_the_users_outermost_frame() {
    let library = Site::at("/app/node_modules/zip/index.js", 40);
    let profile = profile_of(|script| {
        let span = script.writer.names().site(&line(9).named("render"));
        script.run("tcp", &Site::default(), 0).event(Event::SpanEnter(span));
        script.sampled(&[library.clone(), line(12), line(3)], 100 * MS).event(Event::SpanExit)
    });
    assert_eq!(stalls(&profile), [(Cause::Callback, "tcp", Some(3), 100)]);
    assert_eq!(profile.stalls[0].place().line, Some(12));
    assert_eq!(profile.stalls[0].stack, [library, line(12), line(3)].map(Into::into));
    assert_eq!(profile.stalls[0].spans[0].function.as_deref(), Some("render"));
}

#[test]
fn loading_modules_at_start_up_is_no_stall_but_computing_there_is() {
    let loader = Site::at("node:internal/modules/cjs/loader", 900);
    let run = |stack: [Site; 2]| {
        profile_of(|script| script.run(kind::SCRIPT, &line(1), 0).sampled(&stack, 200 * MS))
    };
    assert_eq!(stalls(&run([loader.clone(), line(1)])), []);
    assert_eq!(stalls(&run([line(2), loader])), [(Cause::Callback, "script", Some(1), 200)]);
}

#[test]
fn a_killed_loop_names_the_callback_that_was_running() {
    let trace = Trace::new();
    LoopScript::new(&trace.folder).run(kind::TIMEOUT, &line(4), 0).sampled(&[line(5)], 105 * MS);
    let profile = trace.profile();
    assert_eq!(stalls(&profile), [(Cause::Callback, "timeout", Some(4), 100)]);
    assert!(profile.stalls[0].unfinished && !profile.is_complete());
    assert_eq!(profile.loops[0].status, Status::CutOff);
}

#[test]
fn a_range_of_time_has_the_stalls_that_end_in_it() {
    let trace = Trace::new();
    let mut script = LoopScript::new(&trace.folder);
    (1..=4).for_each(|number| _ = script.run(kind::TIMEOUT, &line(number), 60 * MS).wait(40 * MS));
    script.finish();
    let profile =
        trace.profile_with(Options { from: 130 * MS, to: Some(280 * MS), ..Options::default() });
    assert_eq!(
        stalls(&profile),
        [2, 3].map(|number| (Cause::Callback, "timeout", Some(number), 60))
    );
    assert_eq!((profile.loops[0].busy(), profile.loops[0].idle), (90 * MS, 60 * MS));
}
