//! Turns the nodes that held a loop into culprits, each with its place.

use std::cmp::Reverse;
use std::sync::Arc;

use lagtrace_format::{Names, SiteId, Work};
use rustc_hash::FxHashMap;

use super::shares::{AccountId, NodeId, Shares};
use super::tree::{Key, Tree};
use crate::Blame;

/// One culprit's part in a stretch of time.
#[derive(Clone, Copy)]
pub struct Part {
    pub account: AccountId,
    /// The function that samples found at work, if the account's own site is not the user's.
    pub culprit: Option<SiteId>,
    pub time: u64,
    /// The place with the most time.
    pub line: Option<SiteId>,
    /// The node with the most time at that place.
    pub node: NodeId,
}

/// Largest first. They sum to the shares, which must be in that order too.
pub fn parts(shares: &Shares, tree: &Tree) -> Vec<Part> {
    // The first node of each place is its largest.
    let mut places = Vec::<Part>::new();
    let mut index_of = FxHashMap::default();
    for &(node, time) in shares {
        let (account, culprit, line) = (tree[node].account, tree.culprit_at(node), tree[node].line);
        let index = *index_of.entry((account, culprit, line)).or_insert(places.len());
        match places.get_mut(index) {
            None => places.push(Part { account, culprit, time, line, node }),
            Some(place) => {
                place.time += time;
                if tree[place.node].stack.is_none() && tree[node].stack.is_some() {
                    place.node = node;
                }
            }
        }
    }
    places.sort_by_key(|place| (place.line.is_none(), Reverse(place.time)));

    let mut parts = Vec::<Part>::new();
    let mut index_of = FxHashMap::default();
    for place in places {
        let index = *index_of.entry((place.account, place.culprit)).or_insert(parts.len());
        match parts.get_mut(index) {
            None => parts.push(place),
            Some(part) => part.time += place.time,
        }
    }
    parts.sort_by_key(|part| (Reverse(part.time), part.account));
    parts
}

impl Part {
    pub fn blame(&self, tree: &Tree, names: &Names) -> Blame {
        let Key { loop_index, phase, .. } = tree[self.account].key;
        let (work, line) = (self.work(tree, names), self.line.map(|line| names.shared_site(line)));
        Blame { loop_index: loop_index as usize, work, phase, time: self.time, line }
    }

    pub fn work(&self, tree: &Tree, names: &Names) -> Arc<Work> {
        let work = tree[self.account].key.work;
        match self.culprit {
            Some(_) => Arc::new(named(&names[work], self.culprit, names)),
            None => names.shared_work(work),
        }
    }
}

/// The work, at the culprit's site if there is one.
pub fn named(work: &Work, culprit: Option<SiteId>, names: &Names) -> Work {
    let mut work = work.clone();
    if let Some(culprit) = culprit {
        work.site = names[culprit].clone();
    }
    work
}
