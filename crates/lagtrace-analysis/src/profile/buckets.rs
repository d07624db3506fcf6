//! Counts values in HdrHistogram's buckets, in a small part of the memory that one takes.
//!
//! A profile may have a hundred thousand distributions. So only the range of buckets that is in use
//! has counters, they are narrow, and a distribution that is complete gives them up for a list.

use std::ops::Range;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

/// A list of each bucket once is shorter than this.
const MAX_LIST_BYTES: usize = 512 << 10;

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
        let (unit, digits) = (1 << self.bits().0, [3, 2, 1][self as usize]);
        let mut histogram =
            Histogram::new_with_bounds(unit, 2 * unit, digits).expect("the bounds are valid");
        histogram.auto(true);
        histogram
    }

    /// The values that cannot be told from this one.
    pub fn equivalents(self, value: u64) -> Range<u64> {
        self.values_in(self.bucket_of(value))
    }

    /// The logarithms of the narrowest bucket's width, and of the buckets in each doubling.
    #[inline(always)]
    fn bits(self) -> (u32, u32) {
        static BITS: [(u32, u32); 3] = [(5, 10), (3, 7), (8, 4)];
        BITS[self as usize]
    }

    #[inline(always)]
    pub(super) fn bucket_of(self, value: u64) -> u32 {
        let (unit, octave) = self.bits();
        let units = value >> unit;
        let doublings = (units >> octave | 1).ilog2();
        (doublings << octave) + (units >> doublings) as u32
    }

    pub(super) fn values_in(self, bucket: u32) -> Range<u64> {
        let (unit, octave) = self.bits();
        let doublings = (bucket >> octave).saturating_sub(1);
        let lowest = u64::from(bucket - (doublings << octave)) << (doublings + unit);
        lowest..lowest.saturating_add(1 << (doublings + unit))
    }
}

/// A bucket's count is that of its counter, and those of its entries in the list.
#[derive(Clone, Debug, Default)]
pub(super) struct Buckets {
    /// The bucket of the first counter.
    first: u32,
    counters: Box<[u16]>,
    /// Pairs of LEB128 numbers: the step from the bucket before, which wraps, and a count.
    list: Vec<u8>,
    last_listed: u32,
}

impl Buckets {
    /// Those with these counts, and with no counters.
    pub fn listing(counts: impl IntoIterator<Item = (u32, u64)>) -> Self {
        let mut buckets = Self::default();
        counts.into_iter().for_each(|(bucket, count)| buckets.append(bucket, count));
        buckets.list.shrink_to_fit();
        buckets
    }

    /// Reads the first, the middle and the last counter, which is every cache line of coarse ones.
    #[inline]
    pub fn prefetch(&self) {
        let middle = self.counters.get(self.counters.len() / 2);
        std::hint::black_box(
            [self.counters.first(), middle, self.counters.last()].map(Option::<&u16>::copied),
        );
    }

    #[inline(always)]
    pub fn add(&mut self, bucket: u32, count: u64) {
        match self.counters.get_mut(bucket.wrapping_sub(self.first) as usize) {
            Some(counter) if count <= u64::from(u16::MAX - *counter) => *counter += count as u16,
            _ => self.add_without_room(bucket, count),
        }
    }

    #[cold]
    fn add_without_room(&mut self, bucket: u32, count: u64) {
        if let Some(counter) = self.counters.get_mut(bucket.wrapping_sub(self.first) as usize) {
            let count = count.saturating_add(std::mem::take(counter).into());
            self.append(bucket, count);
        } else if count > u16::MAX.into() {
            self.append(bucket, count);
        } else {
            self.widen_to(bucket);
            self.counters[(bucket - self.first) as usize] = count as u16;
        }
        if self.list.len() > 2 * MAX_LIST_BYTES {
            *self = Self::listing(self.counts());
        }
    }

    fn widen_to(&mut self, bucket: u32) {
        if self.counters.is_empty() {
            self.first = bucket;
        }
        let length = self.counters.len() as u32;
        let margin = 4 + length / 4;
        let (first, end) = match bucket < self.first {
            true => (bucket.saturating_sub(margin), self.first + length),
            false => (self.first, bucket + margin),
        };
        let mut counters = vec![0; (end - first) as usize];
        counters[(self.first - first) as usize..][..length as usize]
            .copy_from_slice(&self.counters);
        (self.first, self.counters) = (first, counters.into());
    }

    fn append(&mut self, bucket: u32, count: u64) {
        let step = bucket.wrapping_sub(std::mem::replace(&mut self.last_listed, bucket));
        for number in [step.into(), count] {
            leb128::write::unsigned(&mut self.list, number).expect("a vector takes all");
        }
    }

    /// The buckets that are in use, in ascending order, with their counts.
    pub fn counts(&self) -> Vec<(u32, u64)> {
        let mut counts = Vec::with_capacity(self.list.len() / 2 + self.counters.len());
        let (mut list, mut bucket) = (&self.list[..], 0u32);
        while let Some(step) = take_number(&mut list)
            && let Some(count) = take_number(&mut list)
        {
            bucket = bucket.wrapping_add(step as u32);
            counts.push((bucket, count));
        }
        let counted = (self.first..).zip(&self.counters).filter(|&(_, &count)| count > 0);
        counts.extend(counted.map(|(bucket, &count)| (bucket, u64::from(count))));
        if counts.is_sorted_by(|(bucket, _), (next, _)| bucket < next) {
            return counts;
        }
        counts.sort_by_key(|&(bucket, _)| bucket);
        counts.dedup_by(|(bucket, count), (earlier, sum)| {
            if bucket == earlier {
                *sum = sum.saturating_add(*count);
            }
            bucket == earlier
        });
        counts
    }
}

/// Nearly all numbers of a list have one byte, which the library takes several times as long to read.
#[inline(always)]
fn take_number(list: &mut &[u8]) -> Option<u64> {
    match **list {
        [] => None,
        [byte @ ..0x80, ref rest @ ..] => {
            *list = rest;
            Some(byte.into())
        }
        _ => leb128::read::unsigned(list).ok(),
    }
}
