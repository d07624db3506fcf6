//! Sums up time by holder. Indexing by node is several times faster than hashing.

use std::cmp::Reverse;

use super::shares::NodeId;
use super::tree::Tree;

#[derive(Default)]
pub struct Tally {
    by_node: Vec<u64>,
    /// The first `count` are the nodes that have time. There is room for all nodes and one more.
    holders: Vec<NodeId>,
    count: usize,
}

impl Tally {
    #[inline(always)]
    pub fn add(&mut self, node: NodeId, time: u64) {
        if node.index() >= self.by_node.len() {
            self.make_room_for(node);
        }
        // Whether a node is new is too hard to predict for a branch.
        let sum = &mut self.by_node[node.index()];
        self.holders[self.count] = node;
        self.count += usize::from((*sum == 0) & (time > 0));
        *sum = sum.saturating_add(time);
    }

    #[cold]
    fn make_room_for(&mut self, node: NodeId) {
        self.by_node.resize(node.index() + 1, 0);
        self.holders.resize(node.index() + 2, node);
    }

    /// The iterator has to be used up.
    pub fn drain(&mut self) -> impl Iterator<Item = (NodeId, u64)> {
        let holders = &self.holders[..std::mem::take(&mut self.count)];
        holders.iter().map(|&node| (node, std::mem::take(&mut self.by_node[node.index()])))
    }

    /// Puts the `count` largest holders first, and gives the others.
    pub fn beyond_largest(&mut self, count: usize) -> &[NodeId] {
        let holders = &mut self.holders[..self.count];
        if holders.len() <= count {
            return &[];
        }
        holders.select_nth_unstable_by_key(count, |node| Reverse(self.by_node[node.index()]));
        &holders[count..]
    }

    /// Gives the time of all but the `count` largest holders to their accounts.
    pub fn drop_frames_beyond(&mut self, count: usize, tree: &Tree) {
        let small = self.beyond_largest(count).to_vec();
        self.count -= small.len();
        let take = |node: NodeId| (node, std::mem::take(&mut self.by_node[node.index()]));
        for (node, time) in Vec::from_iter(small.into_iter().map(take)) {
            self.add(tree.root_of(node), time);
        }
    }
}
