//! A distribution of durations.

use hdrhistogram::Histogram;

use super::buckets::{Buckets, Precision};

/// This many values are kept as they are. Most sites never have more.
const FEW: usize = 16;
/// About 140 years.
const MAX_VALUE: u64 = 1 << 62;

/// Durations in nanoseconds: an exact count, total and maximum, and a histogram for the rest.
#[derive(Clone, Debug, Default)]
pub struct Dist {
    count: u64,
    total: u64,
    max: u64,
    precision: Precision,
    store: Store,
}

#[derive(Clone, Debug)]
enum Store {
    Few(Vec<u64>),
    Many(Buckets),
}

impl Default for Store {
    fn default() -> Self {
        Self::Few(Vec::new())
    }
}

impl Dist {
    /// An empty distribution.
    pub fn new(precision: Precision) -> Self {
        Self { precision, ..Self::default() }
    }

    /// One with these values and counts, and with a total and a maximum that are known exactly.
    pub(crate) fn from_values(
        precision: Precision,
        values: Vec<(u64, u64)>,
        total: u64,
        max: u64,
    ) -> Self {
        let mut dist = Self::new(precision);
        values.into_iter().for_each(|(value, count)| dist.record_many(value, count));
        dist.pack();
        Self { total, max: max.min(MAX_VALUE), ..dist }
    }

    pub(crate) fn precision(&self) -> Precision {
        self.precision
    }

    /// Replaces values that are within 6% of each other by their mean, all but the largest few.
    pub(crate) fn thin(&mut self) {
        let mut values = self.values();
        let largest = values.split_off(values.len().saturating_sub(FEW));
        let group = |value: u64| {
            (value.checked_ilog2(), value >> value.checked_ilog2().unwrap_or(0).saturating_sub(4))
        };
        let means = values.chunk_by(|a, b| group(a.0) == group(b.0)).map(|group| {
            let count = group.iter().fold(0, |sum: u64, &(_, count)| sum.saturating_add(count));
            let total = group.iter().fold(0, |sum: u128, &(value, count)| {
                sum.saturating_add(u128::from(value) * u128::from(count))
            });
            ((total / u128::from(count.max(1))) as u64, count)
        });
        *self =
            Self::from_values(self.precision, means.chain(largest).collect(), self.total, self.max);
    }

    /// Makes it as small as it can be, for when no more values are expected.
    pub(crate) fn pack(&mut self) {
        match &mut self.store {
            Store::Few(values) => values.shrink_to_fit(),
            Store::Many(buckets) => *buckets = Buckets::listing(buckets.counts()),
        }
    }

    /// Gives its values, [packed](Self::pack), and leaves an empty one of the same precision.
    pub(crate) fn take(&mut self) -> Self {
        self.pack();
        std::mem::replace(self, Self::new(self.precision))
    }

    /// Brings its counters into the cache.
    #[inline]
    pub(crate) fn prefetch(&self) {
        if let Store::Many(buckets) = &self.store {
            buckets.prefetch();
        }
    }

    /// Adds a value.
    #[inline(always)]
    pub fn record(&mut self, value: u64) {
        self.record_many(value, 1);
    }

    /// Adds a value `count` times.
    #[inline(always)]
    pub fn record_many(&mut self, value: u64, count: u64) {
        let value = value.min(MAX_VALUE);
        self.count = self.count.saturating_add(count);
        self.total = self.total.saturating_add(value.saturating_mul(count));
        self.max = self.max.max(value);
        self.store(value, count);
    }

    #[inline(always)]
    fn store(&mut self, value: u64, count: u64) {
        match &mut self.store {
            Store::Many(buckets) => buckets.add(self.precision.bucket_of(value), count),
            Store::Few(_) => self.store_among_few(value, count),
        }
    }

    #[cold]
    fn store_among_few(&mut self, value: u64, count: u64) {
        let Store::Few(values) = &mut self.store else { return };
        if count <= (FEW - values.len()) as u64 {
            return values.extend(std::iter::repeat_n(value, count as usize));
        }
        let mut buckets = Buckets::default();
        for (value, count) in values.iter().map(|&value| (value, 1)).chain([(value, count)]) {
            buckets.add(self.precision.bucket_of(value), count);
        }
        self.store = Store::Many(buckets);
    }

    /// Changes the total alone, for a value that is still growing and will be recorded later.
    pub(crate) fn adjust_total(&mut self, more: u64, less: u64) {
        self.total = self.total.saturating_add(more).saturating_sub(less);
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: &Self) {
        if self.count == 0 && self.total == 0 {
            return self.clone_from(other);
        }
        self.count = self.count.saturating_add(other.count);
        self.total = self.total.saturating_add(other.total);
        self.max = self.max.max(other.max);
        other.values().into_iter().for_each(|(value, count)| self.store(value, count));
    }

    /// How many values there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their sum.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The largest, if there is any.
    pub fn max(&self) -> Option<u64> {
        (self.count > 0).then_some(self.max)
    }

    /// The smallest value that this share of all values, from 0 to 1, does not exceed.
    pub fn quantile(&self, share: f64) -> Option<u64> {
        self.quantiles([share])[0]
    }

    /// Several [quantiles](Self::quantile) for the price of one.
    pub fn quantiles<const N: usize>(&self, shares: [f64; N]) -> [Option<u64>; N] {
        shares.map(self.quantile_finder())
    }

    /// Gives any number of [quantiles](Self::quantile) for the price of one.
    pub fn quantile_finder(&self) -> impl Fn(f64) -> Option<u64> {
        let reached = std::cell::LazyCell::new(|| {
            let (mut values, mut sum) = (self.values(), 0u64);
            for (_, count) in &mut values {
                sum = sum.saturating_add(*count);
                *count = sum;
            }
            values
        });
        move |share| {
            let rank = ((share * self.count as f64).ceil() as u64).max(1);
            if rank >= self.count {
                return self.max();
            }
            let index = reached.partition_point(|&(_, count)| count < rank);
            reached.get(index).map(|&(value, _)| value)
        }
    }

    /// The values in ascending order, each with how often it occurs.
    pub fn values(&self) -> Vec<(u64, u64)> {
        match &self.store {
            Store::Few(values) => {
                let mut values: Vec<_> = values.iter().map(|&value| (value, 1)).collect();
                values.sort_unstable();
                values
            }
            Store::Many(buckets) => {
                let counts = buckets.counts().into_iter();
                counts.map(|(bucket, count)| (self.typical(bucket), count)).collect()
            }
        }
    }

    /// The values as a histogram of their own.
    pub fn to_histogram(&self) -> Histogram<u64> {
        let mut histogram = self.precision.histogram();
        self.values().into_iter().for_each(|(value, count)| _ = histogram.record_n(value, count));
        histogram
    }

    /// The value that stands for a bucket. The first bucket stands for no time at all.
    fn typical(&self, bucket: u32) -> u64 {
        let values = self.precision.values_in(bucket);
        if bucket == 0 { 0 } else { values.start.midpoint(values.end).min(self.max) }
    }
}
