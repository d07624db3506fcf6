//! Node's ordering rules, one at a time, on the virtual clock.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use lagtrace_loop::Loop;

use crate::{Log, any_port, ms, spend, virtual_loop};

/// A callback that logs its name and the time in milliseconds.
fn stamps(log: &Log, name: &'static str) -> impl Fn(&Loop) + use<> {
    let log = log.clone();
    move |ev| log.push(format!("{name} {}", ev.now() as f64 / 1e6))
}

#[test]
fn a_tick_queued_by_a_microtask_waits_for_all_microtasks() {
    let (ev, log) = (virtual_loop(), Log::default());
    ev.set_immediate(log.says("immediate"));
    let inner = log.clone();
    ev.queue_microtask(move |ev| {
        ev.next_tick(inner.says("late tick"));
        ev.queue_microtask(inner.says("late microtask"));
    });
    ev.next_tick(log.says("tick"));
    ev.run().unwrap();
    log.is(&["tick", "late microtask", "late tick", "immediate"]);
}

#[test]
fn the_drain_hook_follows_every_callback_and_what_it_queues_runs() {
    let (ev, log) = (virtual_loop(), Log::default());
    let (inner, first) = (log.clone(), Cell::new(true));
    ev.set_drain_hook(move |ev| {
        inner.push("hook");
        if first.take() {
            ev.next_tick(inner.says("tick"));
        }
    });
    ev.set_immediate(log.says("a"));
    ev.set_immediate(log.says("b"));
    ev.run().unwrap();
    log.is(&["hook", "tick", "hook", "a", "hook", "b", "hook"]);
}

#[test]
fn a_postponed_drain_follows_the_next_callback_or_ends_the_phase() {
    let (ev, log) = (virtual_loop(), Log::default());
    let postpones = |tick| {
        let tick = log.says(tick);
        move |ev: &Loop| (ev.next_tick(tick), ev.postpone_drain()).1
    };
    ev.set_immediate(postpones("first tick"));
    ev.set_immediate(log.says("immediate"));
    ev.set_immediate(|ev| spend(ev, ms(1)));
    ev.set_immediate(postpones("second tick"));
    ev.set_timeout(ms(1), log.says("timer"));
    ev.run().unwrap();
    log.is(&["immediate", "first tick", "second tick", "timer"]);
}

#[test]
fn newer_immediates_go_before_a_drain_that_the_last_immediate_postponed() {
    let (ev, log) = (virtual_loop(), Log::default());
    let (tick, immediate) = (log.says("tick"), log.says("immediate"));
    ev.set_immediate(|ev| {
        ev.next_tick(tick);
        ev.set_immediate(immediate);
        ev.postpone_drain();
    });
    ev.run().unwrap();
    log.is(&["immediate", "tick"]);
    assert_eq!(ev.turns(), 1);
}

#[test]
fn a_due_list_runs_all_its_due_timers_before_the_next_list() {
    let (ev, log) = (virtual_loop(), Log::default());
    ev.set_timeout(ms(10), log.says("due at 10"));
    ev.set_timeout(ms(15), log.says("due at 15"));
    spend(&ev, ms(100));
    ev.set_timeout(ms(10), log.says("due at 110"));
    spend(&ev, ms(100));
    ev.run().unwrap();
    log.is(&["due at 10", "due at 110", "due at 15"]);
}

#[test]
fn a_timer_that_comes_due_during_the_phase_waits_for_the_next_turn() {
    let (ev, log) = (virtual_loop(), Log::default());
    let immediate = log.says("immediate");
    ev.set_timeout(ms(1), |ev| (ev.set_immediate(immediate), spend(ev, ms(5))).1);
    ev.set_timeout(ms(2), log.says("timer"));
    ev.run().unwrap();
    log.is(&["immediate", "timer"]);
}

#[test]
fn the_timers_phase_repeats_if_its_last_drain_sets_a_timer_after_another_came_due() {
    let repeated = ["timer", "immediate"];
    let waited = ["immediate", "timer"];
    for (before, after, is_last, expected) in
        [(5, 0, true, repeated), (0, 5, true, waited), (5, 0, false, waited)]
    {
        let (ev, log) = (virtual_loop(), Log::default());
        let immediate = log.says("immediate");
        ev.set_timeout(ms(1), move |ev| {
            ev.set_immediate(immediate);
            ev.next_tick(move |ev| {
                spend(ev, ms(before));
                ev.set_timeout(ms(100), |_| {});
                spend(ev, ms(after));
            });
        });
        if !is_last {
            ev.set_timeout(ms(1), |_| {});
        }
        ev.set_timeout(ms(3), log.says("timer"));
        ev.run().unwrap();
        log.is(&expected);
    }
}

#[test]
fn closing_a_listener_takes_one_more_turn() {
    let ev = virtual_loop();
    let listener = ev.listen(any_port(), |_, _| {}).unwrap();
    listener.close(&ev);
    ev.run().unwrap();
    listener.close(&ev);
    assert_eq!((ev.turns(), ev.is_alive()), (1, false));
}

#[test]
fn timers_set_within_a_millisecond_run_together_and_neither_is_early() {
    let (ev, log) = (virtual_loop(), Log::default());
    let (first, immediate) = (stamps(&log, "first"), log.says("immediate"));
    ev.set_timeout(ms(5), move |ev| (ev.set_immediate(immediate), first(ev)).1);
    spend(&ev, Duration::from_micros(750));
    ev.set_timeout(ms(5), stamps(&log, "second"));
    spend(&ev, Duration::from_micros(500));
    ev.set_timeout(ms(5), stamps(&log, "third"));
    ev.run().unwrap();
    log.is(&["first 5.75", "second 5.75", "immediate", "third 6.25"]);
}

#[test]
fn delays_are_whole_milliseconds_and_at_least_one() {
    let (ev, log) = (virtual_loop(), Log::default());
    ev.set_timeout(Duration::from_micros(2100), stamps(&log, "fraction"));
    ev.set_timeout(Duration::ZERO, stamps(&log, "zero"));
    ev.set_timeout(Duration::MAX, stamps(&log, "never")).set_ref(&ev, false);
    ev.run().unwrap();
    log.is(&["zero 1", "fraction 3"]);
}

#[test]
fn an_interval_counts_from_the_start_of_its_callback_and_skips_missed_beats() {
    let (ev, log) = (virtual_loop(), Log::default());
    let (beat, mut costs) = (stamps(&log, "beat"), [3, 35, 0, 0].into_iter());
    let own = Rc::new(Cell::new(None::<lagtrace_loop::Timer>));
    let handle = own.clone();
    own.set(Some(ev.set_interval(ms(10), move |ev| {
        beat(ev);
        spend(ev, ms(costs.next().unwrap()));
        if costs.len() == 0 {
            handle.get().unwrap().clear(ev);
        }
    })));
    ev.run().unwrap();
    log.is(&["beat 10", "beat 20", "beat 55", "beat 65"]);
}

#[test]
fn the_first_millisecond_lets_a_timer_beat_an_immediate() {
    for (let_pass, delay, expected) in [
        (false, 1, ["immediate", "timer"]),
        (true, 1, ["timer", "immediate"]),
        (true, 2, ["immediate", "timer"]),
    ] {
        let (ev, log) = (virtual_loop(), Log::default());
        ev.set_timeout(ms(delay), log.says("timer"));
        ev.set_immediate(log.says("immediate"));
        if let_pass {
            ev.let_first_millisecond_pass().unwrap();
        }
        ev.run().unwrap();
        log.is(&expected);
    }
}

#[test]
fn run_timers_last_lets_an_immediate_beat_a_timer_that_is_due() {
    let (ev, log) = (virtual_loop(), Log::default());
    ev.set_timeout(ms(1), log.says("timer"));
    ev.set_immediate(log.says("immediate"));
    spend(&ev, ms(5));
    ev.run_timers_last().unwrap();
    log.is(&["immediate", "timer"]);
}

#[test]
fn stop_returns_at_once_and_the_next_run_goes_on() {
    let (ev, log) = (virtual_loop(), Log::default());
    let tick = log.says("tick");
    ev.set_immediate(|ev| (ev.next_tick(tick), ev.stop()).1);
    ev.set_immediate(log.says("immediate"));
    ev.set_timeout(ms(5), log.says("timer"));
    ev.run().unwrap();
    log.is(&[]);
    assert_eq!(ev.now(), 0);
    ev.run().unwrap();
    log.is(&["tick", "immediate", "timer"]);
}

#[test]
fn a_handle_whose_timer_is_gone_does_not_reach_a_new_one() {
    let (ev, log) = (virtual_loop(), Log::default());
    let (timer, immediate) = (ev.set_timeout(ms(1), |_| {}), ev.set_immediate(|_| {}));
    ev.run().unwrap();
    ev.set_timeout(ms(1), log.says("timer"));
    ev.set_immediate(log.says("immediate"));
    assert!(!timer.refresh(&ev));
    timer.clear(&ev);
    immediate.clear(&ev);
    ev.run().unwrap();
    log.is(&["immediate", "timer"]);
}

#[test]
fn what_a_cleared_callback_captured_may_use_the_loop_as_it_drops() {
    struct Schedules(Loop, Log);
    impl Drop for Schedules {
        fn drop(&mut self) {
            self.0.set_timeout(ms(1), self.1.says("timer"));
            self.0.set_immediate(|_| {});
            self.0.on_idle(|_| {}).clear(&self.0);
        }
    }
    let (ev, log) = (virtual_loop(), Log::default());
    let captures = || {
        let guard = Schedules(ev.clone(), log.clone());
        move |_: &Loop| guard.1.push("cleared")
    };
    ev.set_timeout(ms(1), captures()).clear(&ev);
    ev.set_immediate(captures()).clear(&ev);
    ev.on_idle(captures()).clear(&ev);
    ev.run().unwrap();
    log.is(&["timer"; 3]);
}

#[test]
#[should_panic(expected = "own callbacks")]
fn run_refuses_to_nest() {
    let ev = virtual_loop();
    ev.set_immediate(|ev| ev.run().unwrap());
    ev.run().unwrap();
}

#[test]
fn the_census_counts_only_what_is_referenced() {
    let ev = virtual_loop();
    ev.set_timeout(ms(1), |_| {});
    ev.set_interval(ms(1), |_| {}).set_ref(&ev, false);
    ev.set_immediate(|_| {});
    ev.set_immediate(|_| {}).clear(&ev);
    let census = ev.census();
    assert_eq!((census.timers, census.immediates, census.streams), (1, 1, 0));
    ev.run().unwrap();
    assert_eq!(ev.census(), Default::default());
}
