//! Which frames of a stack are the culprit and the place.

use lagtrace_analysis::{Cause, Profile};
use lagtrace_format::{Event, LoopInfo, Phase, Runtime, Site, kind};

use crate::{LoopScript, MS, Trace, line, profile_of};

/// A frame two lines below the start of its function.
fn frame(file: &str, function: &str, line: u32) -> Site {
    Site { defined: Some((line - 2, 1)), ..Site::at(file, line).named(function) }
}

fn stalled_at(program: &str, stack: &[Site]) -> Profile {
    let trace = Trace::new();
    let info = LoopInfo { program: program.to_owned(), ..LoopInfo::new(Runtime::Node, "main") };
    let mut script = LoopScript::of(&trace.folder, &info);
    script
        .wait(MS)
        .enter(Phase::Poll)
        .run("net.read", &Site::default(), 0)
        .sampled(stack, 100 * MS)
        .finish();
    trace.profile()
}

#[track_caller]
fn assert_names(program: &str, stack: &[Site], expected: [(&str, u32); 2]) {
    let profile = stalled_at(program, stack);
    let found = [&profile.stalls[0].culprit.site, profile.stalls[0].place()];
    assert_eq!(found.map(|site| (site.function.as_deref().unwrap(), site.line.unwrap())), expected);
}

#[test]
fn the_innermost_run_of_the_users_frames_gives_both() {
    let next = frame("/node_modules/express/router.js", "next", 50);
    let stack = [
        frame("/node_modules/hasher/index.js", "rounds", 90),
        frame("/auth.js", "hash", 41),
        Site::default().named("Array.map"),
        frame("/auth.js", "logIn", 18),
        next.clone(),
        frame("/app.js", "logRequest", 7),
        next,
    ];
    assert_names("/app.js", &stack, [("logIn", 16), ("hash", 41)]);
}

#[test]
fn a_middleware_that_only_calls_next_is_not_blamed() {
    let next = frame("/node_modules/express/router.js", "next", 50);
    let stack = [
        frame("/node_modules/@acme/zip/deflate.js", "deflate", 30),
        frame("/node_modules/@acme/zip/index.js", "compress", 12),
        next.clone(),
        frame("/app.js", "logRequest", 7),
        next,
    ];
    assert_names("/app.js", &stack, [("compress", 10), ("deflate", 30)]);
}

#[test]
fn an_installed_programs_own_frames_come_before_those_of_its_packages() {
    let stack = [
        frame("/node_modules/store/index.js", "serialise", 5),
        frame("/node_modules/@shop/cart/save.js", "save", 22),
        frame("/node_modules/shop/routes.js", "checkOut", 12),
        frame("/node_modules/express/router.js", "next", 50),
    ];
    for program in ["/node_modules/shop/bin.js", "/node_modules/.bin/shop"] {
        assert_names(program, &stack, [("checkOut", 10), ("save", 22)]);
    }
    assert_names("/app.js", &stack, [("serialise", 3), ("serialise", 5)]);
}

#[test]
fn two_handlers_that_share_a_helper_are_two_culprits_even_in_one_drain() {
    let profile = profile_of(|script| {
        script.wait(MS).enter(Phase::Poll).run(kind::MICROTASK, &Site::default(), 0);
        for (handler, line, time) in [("orders", 10, 200), ("users", 20, 100)] {
            script.sampled(
                &[frame("app.js", "checksum", 3), frame("app.js", handler, line)],
                time * MS,
            );
        }
        script.enter(Phase::Timers).timer(&line(1), MS, 0)
    });
    let parts = profile.delays[0]
        .blame
        .iter()
        .map(|part| (part.work.site.line, part.place().line, part.time / MS));
    assert_eq!(Vec::from_iter(parts), [(Some(8), Some(3), 200), (Some(18), Some(3), 100)]);
}

#[test]
fn a_long_collection_is_placed_where_most_of_what_survives_was_allocated() {
    let profile = profile_of(|script| {
        script.wait(MS).enter(Phase::Poll).run("net.read", &line(1), 0).sampled(&[line(2)], 5 * MS);
        script.event(Event::GcStart).pass(90 * MS).event(Event::GcEnd).wait(MS);
        for (number, bytes) in [(7, 300), (8, 400), (7, 300), (9, 1)] {
            let frames = [Site::at("node:buffer", 1), line(number)];
            let stack = script.writer.names().stack(&frames).unwrap();
            script.event(Event::Allocation { stack, bytes });
        }
        script
    });
    let stall = &profile.stalls[0];
    assert_eq!((stall.cause, stall.place().line), (Cause::Gc, Some(7)));
    assert_eq!(stall.allocations, [(line(7), 600), (line(8), 400)]);
}

#[test]
fn collections_are_part_of_the_cost_of_a_callback_that_stalls_without_them() {
    let profile = profile_of(|script| {
        script.wait(MS).enter(Phase::Timers).run(kind::TIMEOUT, &line(1), 0);
        for _ in 0..20 {
            script
                .sampled(&[line(2)], 10 * MS)
                .event(Event::GcStart)
                .pass(15 * MS)
                .event(Event::GcEnd);
        }
        script
    });
    let stall = &profile.stalls[0];
    assert_eq!((stall.cause, stall.place().line, stall.gc), (Cause::Callback, Some(2), 300 * MS));
}

#[test]
fn a_callback_that_mostly_computed_keeps_its_share_beside_the_wait_for_a_cpu() {
    let profile = profile_of(|script| {
        script.wait(MS).enter(Phase::Poll).event(Event::Usage { cpu: 0, runnable: 0 });
        script
            .run("net.read", &line(1), 67 * MS)
            .event(Event::Usage { cpu: 45 * MS, runnable: 22 * MS });
        script.enter(Phase::Timers).timer(&line(2), MS, 0)
    });
    let stall = &profile.stalls[0];
    assert_eq!(
        (stall.cause, stall.culprit.site.line, stall.runnable),
        (Cause::Callback, Some(1), 22 * MS)
    );
    let parts = profile.delays[0].blame.iter().map(|part| (&*part.work.kind, part.time / MS));
    assert_eq!(Vec::from_iter(parts), [("net.read", 45), ("descheduled", 22)]);
}
