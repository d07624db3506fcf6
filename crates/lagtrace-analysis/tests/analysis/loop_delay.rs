//! Loop delay is weighted by time, not by turns.

use lagtrace_format::kind;
use proptest::prelude::*;

use crate::{MS, line, profile_of, seeded};

#[test]
fn one_second_idle_and_one_blocked_has_a_p99_of_980_ms() {
    let profile =
        profile_of(|script| script.wait(1_000 * MS).run(kind::TIMEOUT, &line(1), 1_000 * MS));
    let delay = profile.loops[0].loop_delay();
    let in_ms = |share| (delay.quantile(share).unwrap() + MS / 2) / MS;
    assert_eq!([0.5, 0.9, 0.99, 1.0].map(in_ms), [0, 800, 980, 1_000]);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn it_equals_the_wait_at_every_microsecond(turns in prop::collection::vec((0..3_000u64, 1..5_000u64), 1..40)) {
        let profile = profile_of(|script| {
            turns.iter().fold(script, |script, &(idle, busy)| {
                script.wait(idle * 1_000).run(kind::TIMEOUT, &line(1), busy * 1_000)
            })
        });
        let waits = |&(idle, busy): &(u64, u64)| std::iter::repeat_n(0, idle as usize).chain(1..=busy);
        let mut waits: Vec<_> = turns.iter().flat_map(waits).collect();
        waits.sort_unstable();
        let delay = profile.loops[0].loop_delay();
        for share in [0.5, 0.9, 0.99, 1.0] {
            let expected = waits[(share * waits.len() as f64).ceil() as usize - 1] * 1_000;
            let found = delay.quantile(share).unwrap();
            prop_assert!(found.abs_diff(expected) <= 3_000 + expected / 200, "{share}: {found} for {expected}");
        }
    }
}
