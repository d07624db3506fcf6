//! Who holds a loop, and for how long.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccountId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How long each node held the loop.
pub type Shares = Vec<(NodeId, u64)>;

/// Sums the times of equal keys.
pub fn largest_first<Key: Copy + Ord + std::hash::Hash>(
    times: impl IntoIterator<Item = (Key, u64)>,
) -> Vec<(Key, u64)> {
    let mut totals = FxHashMap::default();
    times.into_iter().for_each(|(key, time)| {
        let total = totals.entry(key).or_insert(0u64);
        *total = total.saturating_add(time);
    });
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_unstable_by_key(|&(key, time)| (Reverse(time), key));
    totals
}
