//! Who held the loop while one route's requests waited, in bounded memory.

use std::cmp::Reverse;

use crate::engine::shares::{AccountId, NodeId, Shares, largest_first};
use crate::engine::tally::Tally;
use crate::engine::tree::Tree;

/// A route tells this many holders apart. Of more, the smaller lose their stacks, and then their names.
const MAX_HOLDERS: usize = 1024;
/// With many routes each has fewer, so that all together have about this many.
const ALL_HOLDERS: usize = 256 << 10;
const MIN_HOLDERS: usize = 128;

#[derive(Default)]
pub struct Holders {
    /// A holder may be listed several times.
    shares: Shares,
    /// The least time of those that last kept their stacks, and of those that kept their names.
    stack_floor: u64,
    name_floor: u64,
}

impl Holders {
    /// How many entries each of so many routes may have.
    pub fn room_among(routes: usize) -> usize {
        (ALL_HOLDERS / (routes + 1).next_power_of_two()).clamp(MIN_HOLDERS, MAX_HOLDERS)
    }

    #[inline]
    pub fn add(&mut self, node: NodeId, time: u64) {
        self.shares.push((node, time));
    }

    /// Frees half of the `room`, if all of it is taken. `others` gets the time that loses its name.
    #[inline]
    pub fn make_room(&mut self, room: usize, others: AccountId, tally: &mut Tally, tree: &Tree) {
        if self.shares.len() >= room {
            self.join(room / 4, tree[others].root, tally, tree);
        }
    }

    /// Lists each holder once. Of very many it keeps the `count` largest, and as many accounts.
    #[inline(never)]
    fn join(&mut self, count: usize, others: NodeId, tally: &mut Tally, tree: &Tree) {
        let shares = &mut self.shares;
        shares.drain(..).for_each(|(node, time)| tally.add(node, time));
        shares.extend(tally.drain());
        if shares.len() <= 2 * count {
            return;
        }
        put_largest_first(shares, count, &mut self.stack_floor);
        shares.drain(count..).for_each(|(node, time)| tally.add(tree.root_of(node), time));
        shares.extend(tally.drain());
        if shares.len() > 2 * count {
            put_largest_first(&mut shares[count..], count, &mut self.name_floor);
            let rest = shares.drain(2 * count..).map(|(_, time)| time).fold(0, u64::saturating_add);
            shares.push((others, rest));
        }
    }

    pub fn into_shares(self) -> Shares {
        largest_first(self.shares)
    }
}

/// Moves the `count` largest of more to the front. Sums only grow, so the `floor` that they reached
/// the last time mostly picks them out without any sorting.
fn put_largest_first(shares: &mut [(NodeId, u64)], count: usize, floor: &mut u64) {
    let mut large = 0;
    for index in 0..shares.len() {
        if shares[index].1 >= *floor {
            shares.swap(large, index);
            large += 1;
        }
    }
    if large != count {
        let candidates = if large > count { &mut shares[..large] } else { shares };
        let rank = |&(node, time): &(NodeId, u64)| (Reverse(time), node);
        *floor = candidates.select_nth_unstable_by_key(count - 1, rank).1.1;
    }
}
