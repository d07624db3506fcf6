//! Lets a few samples stand for the many short callbacks that none of them hit.
//!
//! A sample *covers* the time before it in its own callback. The rest of its weight was spent in
//! earlier callbacks, and cannot be placed in time. That rest decides how the uncovered time of the
//! same account is shared out, so totals stay exact and each function gets its true share.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::shares::NodeId;
use crate::MILLISECOND;

/// A sample speaks for this much time, or for its weight. Beyond that, nothing is guessed.
pub const REACH: u64 = 50 * MILLISECOND;
/// Weights are CPU time, of which a crowded machine gives as little as this part of the wall time.
const MAX_STRETCH: u64 = 3;
/// About half a minute of busy time.
const MAX_RECENT: usize = 8 << 10;

/// The part of a sample's weight that it did not cover.
#[derive(Clone, Copy)]
pub struct Unplaced {
    pub at: u64,
    /// The account's or span's node that the stack was sampled under.
    pub base: NodeId,
    pub leaf: NodeId,
    pub weight: u64,
}

/// One loop's latest samples.
#[derive(Default)]
pub struct Recent(VecDeque<Unplaced>);

impl Recent {
    pub fn push(&mut self, sample: Unplaced) {
        if self.0.len() == MAX_RECENT {
            self.0.pop_front();
        }
        self.0.push_back(sample);
    }

    pub fn between(&self, from: u64, to: u64) -> impl Iterator<Item = &Unplaced> {
        let first = self.0.partition_point(|sample| sample.at <= from);
        self.0.range(first..).take_while(move |sample| sample.at <= to)
    }
}

/// The weights by which one base's uncovered time is shared among its leaves.
#[derive(Default)]
pub struct Weights {
    by_leaf: FxHashMap<NodeId, u64>,
    total: u64,
}

impl Weights {
    pub fn add(&mut self, leaf: NodeId, weight: u64) {
        let sum = self.by_leaf.entry(leaf).or_default();
        // Whatever a damaged trace says, the total must stay the sum of its parts.
        let weight = weight.min(u64::MAX - self.total);
        *sum += weight;
        self.total += weight;
    }

    /// Whether so much weight is a fair sample of this uncovered time.
    pub fn is_enough_for(&self, time: u64) -> bool {
        self.total >= time / MAX_STRETCH
    }

    /// How much of this uncovered time the samples can speak for.
    pub fn reach(&self, time: u64) -> u64 {
        time.min(self.total.saturating_mul(MAX_STRETCH).saturating_add(REACH))
    }

    /// Each leaf's part. The parts sum to `amount`, unless there is no weight and so no part.
    pub fn share_out(&self, amount: u64) -> impl Iterator<Item = (NodeId, u64)> {
        let (mut weighed, mut given) = (0, 0);
        self.by_leaf.iter().filter(|(_, weight)| **weight > 0).map(move |(&leaf, &weight)| {
            weighed += weight;
            let due = proportion(amount, weighed, self.total);
            (leaf, due - std::mem::replace(&mut given, due))
        })
    }
}

/// `amount` times `part` over `whole`.
pub fn proportion(amount: u64, part: u64, whole: u64) -> u64 {
    (u128::from(amount) * u128::from(part) / u128::from(whole.max(1))) as u64
}
