//! Blame against a slow and obvious calculation, and the cases that need more than one loop.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use lagtrace_analysis::{Delay, Frame, Profile};
use lagtrace_format::{Event, LoopInfo, Phase, Ready, Runtime, kind};
use lagtrace_loop::{Loop, Recorder};
use proptest::prelude::*;

use crate::{LoopScript, MS, Trace, line, profile_of, seeded};

#[derive(Clone, Copy, Debug)]
enum How {
    Timeout(u64),
    Immediate,
    Tick,
}

/// Task `n` is scheduled by an earlier task, or by the script, and its site is line `n + 1`.
#[derive(Clone, Copy, Debug)]
struct Task {
    parent: Option<usize>,
    how: How,
    busy: u64,
}

/// What the program itself saw.
#[derive(Clone, Copy, Debug)]
struct Run {
    line: u32,
    ready: Option<u64>,
    start: u64,
    end: u64,
}

fn tasks() -> impl Strategy<Value = Vec<Task>> {
    let how = prop_oneof![
        (1..80u64).prop_map(|ms| How::Timeout(ms * MS)),
        Just(How::Immediate),
        Just(How::Tick)
    ];
    let busy = prop_oneof![Just(0), 1..3_000u64, 1..120_000u64].prop_map(|micros| micros * 1_000);
    prop::collection::vec((any::<prop::sample::Index>(), how, busy), 1..30).prop_map(|tasks| {
        let task = |(n, (parent, how, busy)): (usize, (prop::sample::Index, How, u64))| Task {
            parent: parent.index(n + 1).checked_sub(1),
            how,
            busy,
        };
        tasks.into_iter().enumerate().map(task).collect()
    })
}

fn schedule(ev: &Loop, parent: Option<usize>, tasks: &Rc<Vec<Task>>, runs: &Rc<RefCell<Vec<Run>>>) {
    for (n, &task) in tasks.iter().enumerate().filter(|(_, task)| task.parent == parent) {
        let (kind, ready) = match task.how {
            How::Timeout(delay) => (kind::TIMEOUT, Some(ev.now() + delay)),
            How::Immediate => (kind::IMMEDIATE, Some(ev.now())),
            How::Tick => (kind::TICK, None),
        };
        let (tasks, runs) = (tasks.clone(), runs.clone());
        let run = move |ev: &Loop| {
            let start = ev.now();
            schedule(ev, Some(n), &tasks, &runs);
            ev.recorder().advance(Duration::from_nanos(task.busy));
            runs.borrow_mut().push(Run { line: n as u32 + 1, ready, start, end: ev.now() });
        };
        ev.with_work(ev.recorder().work(kind, &line(n as u32 + 1)), || match task.how {
            How::Timeout(delay) => _ = ev.set_timeout(Duration::from_nanos(delay), run),
            How::Immediate => _ = ev.set_immediate(run),
            How::Tick => ev.next_tick(run),
        });
    }
}

fn run_on_the_loop(tasks: Vec<Task>) -> (Profile, Vec<Run>) {
    let trace = Trace::new();
    let recorder = Recorder::create_virtual(&trace.folder, LoopInfo::new(Runtime::Builtin, "main"));
    let ev = Loop::with_recorder(recorder.unwrap()).unwrap();
    let runs = Rc::default();
    schedule(&ev, None, &Rc::new(tasks), &runs);
    ev.run().unwrap();
    ev.recorder().finish();
    (trace.profile(), runs.take())
}

/// By line, the time that each run took of a victim's wait.
fn overlaps(victim: &Run, runs: &[Run]) -> BTreeMap<u32, u64> {
    let Some(ready) = victim.ready else { return BTreeMap::new() };
    let overlap =
        |run: &Run| (run.line, run.end.min(victim.start).saturating_sub(run.start.max(ready)));
    runs.iter().map(overlap).filter(|&(_, time)| time > 0).collect()
}

fn by_line(delay: &Delay) -> BTreeMap<u32, u64> {
    delay.blame.iter().filter_map(|part| Some((part.work.site.line?, part.time))).collect()
}

fn parts(delay: &Delay) -> Vec<(&str, Option<u32>, u64)> {
    delay.blame.iter().map(|part| (&*part.work.kind, part.work.site.line, part.time / MS)).collect()
}

/// By the callback's line, the time and the delay in the flamegraph.
fn flame_by_line(profile: &Profile) -> BTreeMap<u32, (u64, u64)> {
    let mut weights = BTreeMap::<u32, (u64, u64)>::new();
    for on in &profile.loops {
        on.flame.for_each_stack(|frames, time, delay| {
            if let Frame::Work(work) = frames[1] {
                let weight = weights.entry(work.site.line.unwrap_or(0)).or_default();
                *weight = (weight.0 + time, weight.1 + delay);
            }
        });
    }
    weights
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn blame_equals_the_obvious_calculation(tasks in tasks()) {
        let (profile, runs) = run_on_the_loop(tasks);
        let late: Vec<_> = runs.iter().filter(|run| run.ready.is_some_and(|ready| run.start >= ready + MS)).collect();
        prop_assert_eq!(profile.delays.len(), late.len());
        for victim in late {
            let delay = profile.delays.iter().find(|delay| delay.victim.site.line == Some(victim.line)).unwrap();
            prop_assert_eq!(Some(delay.ran - delay.late), victim.ready);
            prop_assert_eq!(by_line(delay), overlaps(victim, &runs));
            prop_assert_eq!(delay.blame.iter().map(|part| part.time).sum::<u64>(), delay.late);
            prop_assert!(delay.blame.is_sorted_by(|a, b| a.time >= b.time));
        }
    }

    #[test]
    fn flame_weights_equal_the_obvious_calculation(tasks in tasks()) {
        let (profile, runs) = run_on_the_loop(tasks);
        let caused = |line| runs.iter().filter_map(|victim| overlaps(victim, &runs).remove(&line)).sum();
        let expected: BTreeMap<_, _> = (runs.iter().filter(|run| run.end > run.start))
            .map(|run| (run.line, (run.end - run.start, caused(run.line))))
            .collect();
        let mut weights = flame_by_line(&profile);
        let lateness = runs.iter().filter_map(|run| Some(run.start - run.ready?));
        prop_assert_eq!(weights.values().map(|weight| weight.1).sum::<u64>(), lateness.sum::<u64>());
        // What no callback caused is the loop's own, which has no line.
        weights.remove(&0);
        prop_assert_eq!(weights, expected);
    }

    #[test]
    fn phases_sum_to_busy_time_and_that_with_idle_time_to_the_run(tasks in tasks()) {
        let (profile, runs) = run_on_the_loop(tasks);
        let on = &profile.loops[0];
        let busy: u64 = runs.iter().map(|run| run.end - run.start).sum();
        prop_assert_eq!(on.phases.values().map(|visits| visits.total()).sum::<u64>(), busy);
        prop_assert_eq!(on.turns.total() + on.start_up, busy);
        prop_assert_eq!(Some(busy + on.idle), runs.iter().map(|run| run.end).max());
    }
}

#[test]
fn the_late_timer_is_blamed_on_the_read_at_the_line_that_spun() {
    let profile = profile_of(|script| script.late_timer("app.js"));
    let delay = &profile.delays[0];
    assert_eq!((delay.scheduled, delay.waited(), delay.late), (Some(200 * MS), 509 * MS, 309 * MS));
    assert_eq!(parts(delay), [("fs.readFile", Some(6), 300), ("fs.stat", Some(4), 9)]);
    assert_eq!(delay.blame[0].place().line, Some(8));
}

#[test]
fn a_crowd_from_one_site_pushes_no_other_site_out() {
    let profile = profile_of(|script| {
        script.run(kind::SCRIPT, &line(1), 20 * MS).enter(Phase::Timers).timer(
            &line(2),
            15 * MS,
            0,
        );
        (0..5_000).fold(script, |script, _| script.timer(&line(3), MS, MS / 100))
    });
    let lines: Vec<_> =
        profile.delays.iter().map(|delay| delay.victim.site.line.unwrap()).collect();
    assert_eq!(lines, [3, 3, 3, 3, 3, 2]);
}

#[test]
fn a_wait_behind_more_callbacks_than_are_remembered_keeps_its_shares() {
    const TIMERS: u64 = 200_000;
    let profile = profile_of(|script| {
        script.run(kind::SCRIPT, &line(1), 300 * MS).enter(Phase::Timers);
        (0..TIMERS / 2).fold(script, |script, _| {
            script.timer(&line(2), 100 * MS, 3_000).timer(&line(3), 100 * MS, 1_000)
        })
    });
    assert_eq!(
        by_line(&profile.delays[0]),
        [(1, 200 * MS), (2, 300 * MS), (3, 100 * MS - 1_000)].into()
    );
    assert_eq!(flame_by_line(&profile)[&1].1, TIMERS * 200 * MS);
    let waited: u64 = flame_by_line(&profile).values().map(|weight| weight.1).sum();
    assert_eq!(waited, profile.loops[0].timer_lateness.total());
}

#[test]
fn a_collection_inside_a_callback_takes_its_own_share() {
    let profile = profile_of(|script| {
        script.run(kind::SCRIPT, &line(1), 30 * MS).event(Event::GcStart).pass(70 * MS);
        script.event(Event::GcEnd).pass(10 * MS).enter(Phase::Timers).timer(&line(2), 10 * MS, 0)
    });
    assert_eq!(parts(&profile.delays[0]), [("gc", None, 70), ("script", Some(1), 30)]);
}

#[test]
fn sleeping_through_a_deadline_is_nobodys_fault() {
    let profile = profile_of(|script| {
        script.run(kind::SCRIPT, &line(1), MS).wait(499 * MS).enter(Phase::Timers);
        script.timer(&line(2), 100 * MS, 0).wait(102 * MS).timer(&line(3), 600 * MS, 0)
    });
    assert_eq!(parts(&profile.delays[0]), [("descheduled", None, 400)]);
    assert_eq!(parts(&profile.delays[1]), [("loop", None, 2)]);
}

#[test]
fn blame_crosses_to_the_blocked_worker_of_the_same_runtime_only() {
    let trace = Trace::new();
    let worker = |group| {
        LoopScript::of(
            &trace.folder,
            &LoopInfo { group, ..LoopInfo::new(Runtime::Tokio, "worker") },
        )
    };
    worker(1).wait(320 * MS).timer(&line(2), 100 * MS, MS).finish();
    worker(1).wait(50 * MS).run(kind::TASK, &line(7), 270 * MS).wait(80 * MS).finish();
    worker(2).run(kind::TASK, &line(9), 400 * MS).finish();
    let profile = trace.profile();
    assert_eq!(parts(&profile.delays[0]), [("task", Some(7), 220)]);
    assert_eq!(profile.loops[profile.delays[0].blame[0].loop_index].busy(), 270 * MS);
    assert_eq!(flame_by_line(&profile)[&7], (270 * MS, 220 * MS));
}

#[test]
fn a_sleep_that_ends_inside_a_poll_is_a_victim_and_takes_no_time() {
    let profile = profile_of(|script| {
        let work = script.writer.names().work("sleep", &line(3));
        let ready = Ready::Timer { deadline: 10 * MS, period: 10 * MS };
        script.run(kind::TASK, &line(1), 40 * MS).event(Event::Resumed { work, ready }).pass(5 * MS)
    });
    assert_eq!(parts(&profile.delays[0]), [("task", Some(1), 30)]);
    let callbacks = &profile.loops[0].callbacks;
    assert_eq!((callbacks.len(), callbacks[0].duration.max()), (1, Some(45 * MS)));
}
