//! Cuts busy time into a few paths through the program's own code.
//!
//! A function is a hot spot if it has enough time that no hot spot inside it has. So one slow helper
//! shows once for each of its callers, and a thousand small functions show as the one that calls them.

use std::cmp::Reverse;

use lagtrace_format::Site;
use rustc_hash::FxHashMap;

use super::{Busy, FunctionId};
use crate::Profile;

/// A path through the program's own code, and the time at its end.
pub struct HotSpot<'a> {
    /// From the culprit's frame on, each function at its busiest line. Empty if no frame is known.
    pub path: Vec<&'a Site>,
    /// The stacks that it stands for, busiest first. There is at least one.
    pub stacks: Vec<&'a Busy<'a>>,
    /// Their time.
    pub time: u64,
    /// The waiting that they caused.
    pub delay: u64,
}

/// Those with at least `min_time`, busiest first.
pub fn hot_spots<'a>(
    busy: impl IntoIterator<Item = &'a Busy<'a>>,
    min_time: u64,
    profile: &'a Profile,
) -> Vec<HotSpot<'a>> {
    let mut cutter = Cutter { profile, min_time: min_time.max(1), spots: Vec::new() };
    for (_, stacks) in grouped(busy, |busy| busy.culprit) {
        cutter.cut(stacks, 0);
    }
    cutter.spots.sort_by_key(|spot| (Reverse(spot.time), spot.stacks[0].culprit));
    cutter.spots
}

struct Cutter<'a> {
    profile: &'a Profile,
    min_time: u64,
    spots: Vec<HotSpot<'a>>,
}

impl<'a> Cutter<'a> {
    /// Takes stacks whose paths begin with the same `depth` functions, and gives back those that
    /// belong to no hot spot at this depth or below.
    fn cut(&mut self, stacks: Vec<&'a Busy<'a>>, depth: usize) -> Vec<&'a Busy<'a>> {
        if time_of(&stacks) < self.min_time {
            return stacks;
        }
        let function = |busy: &'a Busy<'a>| {
            Some(FunctionId::of(busy.path.get(depth)?, &self.profile.loops[busy.loop_index]))
        };
        let mut left = Vec::new();
        for (callee, stacks) in grouped(stacks, function) {
            left.extend(if callee.is_some() { self.cut(stacks, depth + 1) } else { stacks });
        }
        let time = time_of(&left);
        if time < self.min_time {
            return left;
        }
        left.sort_by_key(|busy| Reverse(busy.time));
        let path = (0..depth).map(|depth| busiest_line(&left, depth)).collect();
        let delay = left.iter().map(|busy| busy.delay).fold(0, u64::saturating_add);
        self.spots.push(HotSpot { path, stacks: left, time, delay });
        Vec::new()
    }
}

fn busiest_line<'a>(stacks: &[&'a Busy<'a>], depth: usize) -> &'a Site {
    let lines = grouped(stacks.iter().copied(), |busy| busy.path[depth].line);
    let busiest = lines.iter().max_by_key(|(line, stacks)| (time_of(stacks), **line));
    busiest.map_or(stacks[0], |(_, stacks)| stacks[0]).path[depth]
}

fn time_of(stacks: &[&Busy]) -> u64 {
    stacks.iter().map(|busy| busy.time).fold(0, u64::saturating_add)
}

fn grouped<'a, Key: Eq + std::hash::Hash>(
    stacks: impl IntoIterator<Item = &'a Busy<'a>>,
    key: impl Fn(&'a Busy<'a>) -> Key,
) -> FxHashMap<Key, Vec<&'a Busy<'a>>> {
    let mut groups = FxHashMap::<_, Vec<_>>::default();
    for busy in stacks {
        groups.entry(key(busy)).or_default().push(busy);
    }
    groups
}
