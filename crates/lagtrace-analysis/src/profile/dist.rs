//! A distribution of durations.

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

/// This many values are kept as they are. Most sites never have more, and a histogram takes kilobytes.
const FEW: usize = 16;
/// About 140 years.
const MAX_VALUE: u64 = 1 << 62;

/// How finely a histogram tells values apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// 0.1%, for the few that each loop has.
    Fine,
    /// 1%.
    #[default]
    Normal,
    /// 6%, for the sites of a program that has thousands.
    Coarse,
}

impl Precision {
    /// An empty histogram that grows to fit.
    pub fn histogram(self) -> Histogram<u64> {
        let (unit, digits) = [(32, 3), (8, 2), (256, 1)][self as usize];
        let mut histogram =
            Histogram::new_with_bounds(unit, 2 * unit, digits).expect("the bounds are valid");
        histogram.auto(true);
        histogram
    }
}

/// Durations in nanoseconds: an exact count, total and maximum, and an HdrHistogram for the rest.
#[derive(Clone, Debug, Default)]
pub struct Dist {
    count: u64,
    total: u64,
    max: u64,
    precision: Precision,
    few: Vec<u64>,
    many: Option<Box<Histogram<u64>>>,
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

    /// Leaves an empty distribution of the same precision.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.precision))
    }

    /// Adds a value.
    #[inline]
    pub fn record(&mut self, value: u64) {
        self.record_many(value, 1);
    }

    /// Adds a value `count` times.
    #[inline]
    pub fn record_many(&mut self, value: u64, count: u64) {
        let value = value.min(MAX_VALUE);
        self.count = self.count.saturating_add(count);
        self.total = self.total.saturating_add(value.saturating_mul(count));
        self.max = self.max.max(value);
        self.store(value, count);
    }

    #[inline]
    fn store(&mut self, value: u64, count: u64) {
        match &mut self.many {
            // The histogram grows to fit, so this cannot fail.
            Some(histogram) => _ = histogram.record_n(value, count),
            None => self.store_among_few(value, count),
        }
    }

    #[cold]
    fn store_among_few(&mut self, value: u64, count: u64) {
        if count <= (FEW - self.few.len()) as u64 {
            return self.few.extend(std::iter::repeat_n(value, count as usize));
        }
        self.many = Some(Box::new(self.precision.histogram()));
        std::mem::take(&mut self.few).into_iter().for_each(|value| self.store(value, 1));
        self.store(value, count);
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
        let rank = ((share * self.count as f64).ceil() as u64).max(1);
        if rank >= self.count {
            return self.max();
        }
        match &self.many {
            Some(histogram) => Some(self.typical(histogram, histogram.value_at_quantile(share))),
            None => {
                let mut sorted = self.few.clone();
                sorted.sort_unstable();
                sorted.get(rank as usize - 1).copied()
            }
        }
    }

    /// The values in ascending order, each with how often it occurs.
    pub fn values(&self) -> Vec<(u64, u64)> {
        let Some(histogram) = &self.many else {
            let mut values: Vec<_> = self.few.iter().map(|&value| (value, 1)).collect();
            values.sort_unstable();
            return values;
        };
        let buckets = histogram.iter_recorded();
        buckets
            .map(|bucket| {
                (self.typical(histogram, bucket.value_iterated_to()), bucket.count_at_value())
            })
            .collect()
    }

    /// The values as a histogram of their own.
    pub fn to_histogram(&self) -> Histogram<u64> {
        let mut histogram = self.precision.histogram();
        self.values().into_iter().for_each(|(value, count)| _ = histogram.record_n(value, count));
        histogram
    }

    /// The value that stands for a bucket. The first bucket stands for no time at all.
    fn typical(&self, histogram: &Histogram<u64>, value: u64) -> u64 {
        match histogram.lowest_equivalent(value) {
            0 => 0,
            _ => histogram.median_equivalent(value).min(self.max),
        }
    }
}
