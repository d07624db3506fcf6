//! What counts as start-up, and is left out of a loop's delay.

use lagtrace_format::{Phase, Site, kind};

use crate::{MS, line, profile_of};

fn importing() -> [Site; 2] {
    [Site::at("node_modules/big/index.js", 1), Site::at("node:internal/modules/esm/module_job", 1)]
}

#[test]
fn the_entry_script_is_set_apart_and_a_callback_in_the_same_turn_is_not() {
    let profile = profile_of(|script| {
        script.run(kind::SCRIPT, &line(1), 900 * MS).enter(Phase::Poll);
        script.run("fs.stat", &Site::default(), 100 * MS).wait(1_000 * MS)
    });
    let on = &profile.loops[0];
    assert_eq!(
        (on.start_up, on.loop_delay().max(), on.busy()),
        (900 * MS, Some(100 * MS), 1_000 * MS)
    );
    assert_eq!(
        Vec::from_iter(profile.stalls.iter().map(|stall| stall.is_start_up())),
        [true, false]
    );
}

#[test]
fn a_script_that_holds_up_a_timer_or_is_the_whole_program_is_not_set_apart() {
    let with_timer = profile_of(|script| {
        script
            .run(kind::SCRIPT, &line(1), 300 * MS)
            .enter(Phase::Timers)
            .timer(&line(2), MS, 0)
            .wait(MS)
    });
    let alone = profile_of(|script| script.run(kind::SCRIPT, &line(1), 300 * MS));
    for profile in [with_timer, alone] {
        assert_eq!(profile.loops[0].loop_delay().max(), Some(300 * MS));
    }
}

#[test]
fn imports_are_start_up_over_many_turns_but_not_once_the_program_is_at_work() {
    let stalls_after = |kind, pause| {
        let profile = profile_of(|script| {
            script.run(kind::SCRIPT, &line(1), MS).wait(20 * MS).enter(Phase::Poll);
            script.run(kind, &Site::default(), MS).wait(pause);
            script.run("message", &Site::default(), 0).sampled(&importing(), 200 * MS).wait(MS)
        });
        (profile.stalls.len(), profile.loops[0].start_up / MS)
    };
    assert_eq!(stalls_after("message", 20 * MS), (0, 201));
    assert_eq!(stalls_after("net.accept", 20 * MS), (1, 1));
    assert_eq!(stalls_after("message", 2_000 * MS), (1, 1));
}
