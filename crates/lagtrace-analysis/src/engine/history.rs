//! Who held a loop at each moment of the past, in bounded memory.
//!
//! The recent past is exact. Older pieces are summed up in buckets that widen with their age, so a
//! share of a wait that reaches back that far is off by at most 1/32 of the wait.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::samples::{Recent, Weights};
use super::shares::{NodeId, Shares, largest_first};
use super::tally::Tally;
use super::tree::Tree;

/// A bucket is at most this share of its age wide.
const BUCKETS_PER_AGE: u64 = 32;
/// A bucket tells this many holders apart, and lumps the rest together.
const MAX_HOLDERS_PER_BUCKET: usize = 16;

/// Lasts until the next piece starts.
#[derive(Clone, Copy)]
struct Piece {
    start: u64,
    /// Corrects the waiting for victims that came or went in the middle of the piece.
    correction: i64,
    node: NodeId,
    /// Victims that began to wait in this piece, less those that stopped.
    arrivals: i32,
}

impl Piece {
    fn new(start: u64, node: NodeId) -> Self {
        Self { start, correction: 0, node, arrivals: 0 }
    }
}

pub struct History {
    /// The first starts at time 0, and the last has no end.
    pieces: Vec<Piece>,
    /// The pieces before this one are summed up already.
    exact_from: usize,
    /// No victim has been charged to the pieces before this one since they were last settled.
    charged_from: usize,
    /// Where the last victim began to wait. A crowd tends to begin in one place.
    hint: usize,
    /// Stands for the small holders of a bucket.
    others: NodeId,
    pub samples: Recent,
}

impl History {
    pub fn new(at_first: NodeId, others: NodeId) -> Self {
        let pieces = vec![Piece::new(0, at_first)];
        Self {
            pieces,
            exact_from: 1,
            charged_from: usize::MAX,
            hint: 0,
            others,
            samples: Recent::default(),
        }
    }

    #[inline]
    pub fn push(&mut self, start: u64, node: NodeId) {
        if self.pieces.last().is_some_and(|last| last.node != node) {
            self.pieces.push(Piece::new(start, node));
        }
    }

    /// Counts a victim's wait against those who held the loop meanwhile, at a cost that does not
    /// depend on how many they are. [`settle`](Self::settle) adds it all up in one sweep.
    #[inline]
    pub fn charge(&mut self, ready: u64, ran: u64) {
        self.hint = self.locate(ready);
        self.charged_from = self.charged_from.min(self.hint);
        for (index, at, change) in [(self.hint, ready, 1), (self.locate(ran), ran, -1)] {
            let piece = &mut self.pieces[index];
            piece.arrivals = piece.arrivals.wrapping_add(change);
            let before = (at - piece.start) as i64;
            piece.correction = piece.correction.wrapping_sub(i64::from(change) * before);
        }
    }

    /// Gives each node the delay that it was charged.
    pub fn settle(&mut self, tree: &mut Tree) {
        let mut waiting = 0i64;
        for index in std::mem::replace(&mut self.charged_from, usize::MAX)..self.pieces.len() {
            let end = self.pieces.get(index + 1).map(|next| next.start);
            let piece = &mut self.pieces[index];
            waiting += i64::from(std::mem::take(&mut piece.arrivals));
            let length = end.map_or(0, |end| end - piece.start) as i64;
            let delay =
                waiting.wrapping_mul(length).wrapping_add(std::mem::take(&mut piece.correction));
            tree.add_delay(piece.node, delay.max(0) as u64);
        }
    }

    #[inline]
    fn locate(&self, at: u64) -> usize {
        let last = self.pieces.len() - 1;
        if let Some(recent) =
            (last.saturating_sub(2)..=last).rfind(|&index| self.pieces[index].start <= at)
        {
            return recent;
        }
        match self.pieces.get(self.hint..self.hint + 3) {
            Some([hinted, _, after]) if (hinted.start..after.start).contains(&at) => {
                self.locate_from(self.hint, at)
            }
            _ => self.locate_before(last, at),
        }
    }

    /// Searches in steps that double, since the piece is mostly near. The `first` starts by `at`.
    fn locate_from(&self, mut first: usize, at: u64) -> usize {
        let mut step = 1;
        while self.pieces.get(first + step).is_some_and(|piece| piece.start <= at) {
            (first, step) = (first + step, 2 * step);
        }
        let between = &self.pieces[first + 1..self.pieces.len().min(first + step)];
        first + between.partition_point(|piece| piece.start <= at)
    }

    /// The same backwards. The `last` starts after `at`.
    fn locate_before(&self, mut last: usize, at: u64) -> usize {
        let mut step = 8;
        while self.pieces[last.saturating_sub(step)].start > at {
            (last, step) = (last - step, 2 * step);
        }
        let first = last.saturating_sub(step);
        first + self.pieces[first + 1..last].partition_point(|piece| piece.start <= at)
    }

    /// The pieces between two moments, cut to fit, as start, end and holder.
    pub fn between(&self, from: u64, to: u64) -> impl Iterator<Item = (u64, u64, NodeId)> {
        let pieces = &self.pieces[self.locate(from)..];
        let ends = pieces[1..].iter().map(|next| next.start).chain([u64::MAX]);
        (pieces.iter().zip(ends))
            .take_while(move |(piece, _)| piece.start < to)
            .map(move |(piece, end)| (piece.start.max(from), end.min(to), piece.node))
            .filter(|(start, end, _)| start < end)
    }

    /// For many waits that begin at these `moments`.
    pub fn index(&self, moments: RangeInclusive<u64>) -> Index<'_> {
        let (from, to) = moments.into_inner();
        let (first, last) = (self.locate(from), self.locate(to));
        let step_bits = ((to - from) / (last.saturating_sub(first) + 1) as u64).max(1).ilog2() + 1;
        let mut pieces = vec![first as u32; ((to - from) >> step_bits) as usize + 2];
        for index in first + 1..=last {
            let since = self.pieces[index].start.min(to).saturating_sub(from + 1);
            pieces[(since >> step_bits) as usize + 1] = index as u32;
        }
        (1..pieces.len()).for_each(|step| pieces[step] = pieces[step].max(pieces[step - 1]));
        Index { history: self, from, step_bits, pieces }
    }

    /// Who held the loop between two moments, longest first.
    pub fn shares(&self, from: u64, to: u64) -> Shares {
        largest_first(self.between(from, to).map(|(start, end, node)| (node, end - start)))
    }

    /// Like [`shares`](Self::shares), with the time that no sample covers shared out among the stacks
    /// that were sampled in the same account between these moments.
    pub fn sampled_shares(&self, from: u64, to: u64, tree: &Tree) -> Shares {
        let mut shares = self.shares(from, to);
        let mut by_base = FxHashMap::<NodeId, Weights>::default();
        for sample in self.samples.between(from, to) {
            by_base.entry(sample.base).or_default().add(sample.leaf, sample.weight);
        }
        // A long callback's samples cover all their weight, and its last moments are like the rest.
        let mut by_cover = FxHashMap::<NodeId, Weights>::default();
        for &(node, time) in &shares {
            let base = tree.base_of(node);
            if base != node {
                by_cover.entry(base).or_default().add(node, time);
            }
        }
        if by_base.is_empty() && by_cover.is_empty() {
            return shares;
        }
        let mut moved = Vec::new();
        for (node, time) in &mut shares {
            let unplaced = by_base.get(node).filter(|weights| weights.is_enough_for(*time));
            let Some(weights) = unplaced.or(by_cover.get(node)).or(by_base.get(node)) else {
                continue;
            };
            for (leaf, part) in weights.share_out(weights.reach(*time)) {
                *time -= part;
                moved.push((leaf, part));
            }
        }
        largest_first(shares.into_iter().chain(moved).filter(|&(_, time)| time > 0))
    }

    /// Gives the end of one piece to other holders, each from its start on.
    pub fn rewrite(&mut self, end: u64, holders: &[(u64, NodeId)]) {
        let Some(&(from, _)) = holders.first() else { return };
        let index = self.locate(from);
        let old = self.pieces[index];
        // The waiting in it moves to the new pieces in proportion to their length.
        let arrived = i128::from(old.arrivals);
        let waited = arrived * i128::from(end - old.start) + i128::from(old.correction);
        let ends = holders[1..].iter().map(|&(start, _)| start).chain([end]);
        let mut pieces = vec![Piece::new(old.start, old.node)];
        for (&(start, node), until) in holders.iter().zip(ends) {
            let share = waited.saturating_mul((until - start).into()) / i128::from(end - from);
            pieces.push(Piece { correction: share as i64, ..Piece::new(start, node) });
        }
        pieces.push(Piece { arrivals: old.arrivals, ..Piece::new(end, old.node) });
        self.pieces.splice(index..=index, pieces);
    }

    /// Once well over `exact` pieces are exact, the moment before which to sum up. That goes over the
    /// old buckets again, so it waits for enough new pieces to be worth it.
    #[inline]
    pub fn overflow(&self, exact: usize) -> Option<u64> {
        let count = self.pieces.len();
        (count > self.exact_from + exact + exact.max(self.exact_from))
            .then(|| self.pieces[count - exact].start)
    }

    /// Sums up the pieces before `cut`.
    pub fn coarsen(&mut self, cut: u64, tree: &mut Tree) {
        self.settle(tree);
        let old = self.pieces.partition_point(|piece| piece.start < cut);
        let mut coarse = Vec::with_capacity(self.exact_from + 64);
        let mut tally = Tally::default();
        // The waits that ended just after the cut are still to be asked about.
        let present = self.pieces[old + (self.pieces.len() - old) / 8].start;
        let mut first = 0;
        while first < old {
            // Widths are powers of two and buckets are aligned, so old buckets nest in later ones.
            let start = self.pieces[first].start;
            let width = 1 << ((present - start) / BUCKETS_PER_AGE).max(1).ilog2();
            let limit = (start / width + 1) * width;
            // A piece that reaches beyond the bucket stays as it is, and so do a few.
            let next = self.locate_from(first, limit).clamp(first + 1, old);
            if next - first <= MAX_HOLDERS_PER_BUCKET + 1 {
                coarse.extend_from_slice(&self.pieces[first..next]);
            } else {
                for pair in self.pieces[first..=next].windows(2) {
                    tally.add(pair[0].node, pair[1].start - pair[0].start);
                }
                lay_out(&mut tally, start, self.others, tree, &mut coarse);
            }
            first = next;
        }
        self.exact_from = coarse.len();
        self.pieces.splice(..old, coarse);
        self.hint = 0;
    }
}

/// Finds the pieces in a stretch of a history without searching.
pub struct Index<'a> {
    history: &'a History,
    from: u64,
    /// The logarithm of a step's length.
    step_bits: u32,
    /// The piece that lasts at the beginning of each step.
    pieces: Vec<u32>,
}

impl Index<'_> {
    /// Tallies each holder's time, multiplied by the number that waited. `begins` and `ends` are the
    /// moments at which one began to wait or stopped, each in order.
    pub fn tally_waiting(&self, mut begins: &[u64], ends: &[u64], tally: &mut Tally) {
        let pieces = &self.history.pieces;
        let (mut waiting, mut now, mut index) = (0u64, 0, 0);
        let mut advance = |to: u64, waiting: u64| {
            if waiting == 0 && to > now {
                (now, index) = (to, self.locate(to));
            }
            while now < to {
                let end = pieces.get(index + 1).map_or(u64::MAX, |next| next.start);
                let time = end.min(to).saturating_sub(now);
                tally.add(pieces[index].node, time.saturating_mul(waiting));
                now += time;
                index += usize::from(end <= to);
            }
        };
        for &end in ends {
            while let [begin, later @ ..] = begins
                && *begin < end
            {
                advance(*begin, waiting);
                (begins, waiting) = (later, waiting + 1);
            }
            advance(end, waiting);
            waiting = waiting.saturating_sub(1);
        }
    }

    #[inline]
    fn locate(&self, at: u64) -> usize {
        match self.pieces.get((at.wrapping_sub(self.from) >> self.step_bits) as usize) {
            Some(&near) => self.history.locate_from(near as usize, at),
            None => self.history.locate(at),
        }
    }
}

/// Turns one bucket's tally into pieces.
fn lay_out(
    tally: &mut Tally,
    mut start: u64,
    others: NodeId,
    tree: &Tree,
    pieces: &mut Vec<Piece>,
) {
    // Small stacks first lose their frames, and only then their account.
    if tally.beyond_largest(MAX_HOLDERS_PER_BUCKET).iter().any(|&node| tree.root_of(node) != node) {
        tally.drop_frames_beyond(MAX_HOLDERS_PER_BUCKET / 2, tree);
        tally.beyond_largest(MAX_HOLDERS_PER_BUCKET);
    }
    for (rank, (node, time)) in tally.drain().enumerate() {
        match rank {
            ..MAX_HOLDERS_PER_BUCKET => pieces.push(Piece::new(start, node)),
            MAX_HOLDERS_PER_BUCKET => pieces.push(Piece::new(start, others)),
            _ => {}
        }
        start += time;
    }
}
