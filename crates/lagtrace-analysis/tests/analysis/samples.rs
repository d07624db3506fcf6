//! Samples that are milliseconds apart, of callbacks that take microseconds.

use lagtrace_analysis::{Cause, Frame, Profile};
use lagtrace_format::{Phase, Site, kind};

use crate::{LoopScript, MS, line, profile_of};

const INTERVAL: u64 = 3_970_000;

/// Runs callbacks from the runtime, and takes a sample whenever the interval's busy time has passed.
struct Sampled<'a> {
    script: &'a mut LoopScript,
    until_sample: u64,
}

impl<'a> Sampled<'a> {
    fn new(script: &'a mut LoopScript) -> Self {
        script.wait(MS).enter(Phase::Poll);
        Self { script, until_sample: INTERVAL }
    }

    fn callback(&mut self, steps: &[(&str, u64)]) {
        self.script.run("net.read", &Site::default(), 0);
        for &(function, mut time) in steps {
            while time >= self.until_sample {
                time -= self.until_sample;
                self.script.pass(self.until_sample).sample(&[line(1).named(function)], INTERVAL);
                self.until_sample = INTERVAL;
            }
            self.script.pass(time);
            self.until_sample -= time;
        }
    }
}

fn share_of(function: &str, profile: &Profile) -> f64 {
    let mut time = 0;
    profile.loops[0].flame.for_each_stack(|frames, own, _| {
        if matches!(frames.last(), Some(Frame::Code(site)) if site.function.as_deref() == Some(function)) {
            time += own;
        }
    });
    time as f64 / profile.loops[0].busy() as f64
}

#[test]
fn each_function_gets_its_share_however_long_its_callbacks_are() {
    let profile = profile_of(|script| {
        let mut sampled = Sampled::new(script);
        for _ in 0..500 {
            for _ in 0..100 {
                sampled.callback(&[("validate", 10_000), ("render", 30_000)]);
                sampled.script.wait(10_000);
            }
            sampled.callback(&[("export", 6 * MS)]);
            sampled.script.wait(10_000);
        }
        script
    });
    for (function, truth) in [("validate", 0.1), ("render", 0.3), ("export", 0.6)] {
        let share = share_of(function, &profile);
        assert!((share - truth).abs() < 0.02, "{function} has {share}");
    }
    let on = &profile.loops[0];
    let mut total = 0;
    on.flame.for_each_stack(|_, time, _| total += time);
    assert_eq!(total, on.busy());
    assert_eq!(Vec::from_iter(on.callbacks.iter().map(|row| row.duration.count())), [50_500]);
    assert!(on.saturated > 4_000 * MS);
}

#[test]
fn a_burst_goes_by_its_samples_and_not_by_the_callbacks_that_they_hit() {
    let profile = profile_of(|script| {
        let mut sampled = Sampled::new(script);
        for _ in 0..30 {
            (0..100).for_each(|_| sampled.callback(&[("short", 100_000)]));
            sampled.callback(&[("longer", 3 * MS)]);
        }
        script.enter(Phase::Timers).timer(&line(9), MS, 0)
    });
    let stall = &profile.stalls[0];
    assert_eq!(
        (stall.cause, stall.culprit.site.function.as_deref()),
        (Cause::Burst, Some("short"))
    );
    let blame = &profile.delays[0].blame;
    assert_eq!(blame.iter().map(|part| part.time).sum::<u64>(), 390 * MS);
    assert!(
        *blame[0].work == stall.culprit && blame[0].time.abs_diff(300 * MS) < 20 * MS,
        "{blame:?}"
    );
}

#[test]
fn one_sample_does_not_speak_for_a_long_time_without_any() {
    let profile = profile_of(|script| {
        script.run(kind::TIMEOUT, &line(1), 4 * MS).sample(&[line(2).named("seen")], 4 * MS);
        script.wait(MS).run(kind::TIMEOUT, &line(1), 996 * MS)
    });
    assert!(share_of("seen", &profile) < 0.1);
    assert_eq!(profile.stalls[0].stack, []);
}
