//! Distributions, with HdrHistogram as the oracle.

use lagtrace_analysis::{Dist, Precision};
use proptest::prelude::*;

use crate::seeded;

/// Values of every size, with counts around the limits of the counters.
fn values() -> impl Strategy<Value = Vec<(u64, u64)>> {
    let value = (0..40u32, any::<u64>()).prop_map(|(bits, random)| random % (2 << bits));
    let count = prop_oneof![1..4u64, 30_000..70_000u64, 1 << 32..1u64 << 33];
    prop::collection::vec((value, count), 20..200)
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_distribution_counts_as_hdrhistogram_does(values in values(), precision in 0..3usize) {
        let precision = [Precision::Fine, Precision::Normal, Precision::Coarse][precision];
        let (mut dist, mut oracle) = (Dist::new(precision), precision.histogram());
        for &(value, count) in values.iter().chain(&values).chain(&values) {
            dist.record_many(value, count);
            oracle.record_n(value, count).unwrap();
            let equivalents = oracle.lowest_equivalent(value)..oracle.next_non_equivalent(value);
            prop_assert_eq!(precision.equivalents(value), equivalents);
        }
        prop_assert!(dist.to_histogram() == oracle);
        for share in [0.01, 0.5, 0.9, 0.99] {
            prop_assert!(oracle.equivalent(dist.quantile(share).unwrap(), oracle.value_at_quantile(share)));
        }
    }
}
