//! Counts durations by when they happened and how long they were.

use std::collections::VecDeque;

/// The columns are made twice as wide whenever there would be more.
const MAX_COLUMNS: u64 = 160;
const ROWS: usize = 64;
/// The lowest row reaches to between this and twice as much.
const MIN_FIRST_ROW: u64 = 500;

/// What a heat map counts.
#[derive(Clone, Copy, Debug)]
pub enum Measure {
    /// The busy time of each turn.
    Turns,
    /// How long each callback ran.
    Callbacks,
    /// How long each had been ready.
    Lateness,
}

type Column = [[u64; ROWS]; 3];

/// A heat map for each [`Measure`], of all loops together.
#[derive(Clone, Debug, Default)]
pub struct HeatMaps {
    /// The logarithm of a column's width.
    width_bits: u32,
    /// The number of the first column, counted from the start of the trace.
    first: u64,
    columns: VecDeque<Column>,
    first_row: u64,
}

impl HeatMaps {
    pub(crate) fn new(threshold: u64) -> Self {
        // No row lies on both sides of the threshold.
        let halvings = (threshold / MIN_FIRST_ROW).checked_ilog2().unwrap_or(0);
        Self { first_row: (threshold >> halvings).max(MIN_FIRST_ROW), ..Self::default() }
    }

    /// Where the first column begins.
    pub fn start(&self) -> u64 {
        self.first << self.width_bits
    }

    /// The time that each column covers.
    pub fn column_width(&self) -> u64 {
        1 << self.width_bits
    }

    /// Row 0 is below this, and each row after it reaches twice as far.
    pub fn first_row(&self) -> u64 {
        self.first_row.max(MIN_FIRST_ROW)
    }

    /// Each column's counts, up to its highest row that has any.
    pub fn columns(&self, measure: Measure) -> impl Iterator<Item = &[u64]> {
        self.columns.iter().map(move |column| {
            let rows = &column[measure as usize];
            &rows[..rows.iter().rposition(|&count| count > 0).map_or(0, |highest| highest + 1)]
        })
    }

    /// Makes room for the moments from `first` to `last`.
    pub(crate) fn cover(&mut self, first: u64, last: u64) {
        if self.columns.is_empty() {
            self.first = first >> self.width_bits;
        }
        loop {
            let start = self.first.min(first >> self.width_bits);
            let end = (self.first + self.columns.len() as u64).max((last >> self.width_bits) + 1);
            if end - start <= MAX_COLUMNS {
                (start..self.first).for_each(|_| self.columns.push_front([[0; ROWS]; 3]));
                self.columns.resize((end - start) as usize, [[0; ROWS]; 3]);
                return self.first = start;
            }
            self.widen();
        }
    }

    fn widen(&mut self) {
        let first = self.first / 2;
        for (number, column) in (self.first..).zip(std::mem::take(&mut self.columns)) {
            match self.columns.get_mut((number / 2 - first) as usize) {
                Some(wider) => add_column(wider, &column),
                None => self.columns.push_back(column),
            }
        }
        (self.first, self.width_bits) = (first, self.width_bits + 1);
    }

    /// Counts the `duration` of each item that has one. The items are in the order of their `moment`.
    #[inline]
    pub(crate) fn count<Item>(
        &mut self,
        measure: Measure,
        mut items: &[Item],
        moment: impl Fn(&Item) -> u64,
        duration: impl Fn(&Item) -> Option<u64>,
    ) {
        let (first_row, first_row_bits) = (self.first_row, self.first_row.ilog2());
        while let Some(start) = items.first().map(&moment) {
            self.cover(start, start);
            let number = start >> self.width_bits;
            let count = items.partition_point(|item| moment(item) >> self.width_bits <= number);
            let rows = &mut self.columns[(number - self.first) as usize][measure as usize];
            let (in_column, later) = items.split_at(count.max(1));
            for duration in in_column.iter().filter_map(&duration) {
                let doublings = (duration >> first_row_bits | 1).ilog2();
                let row = doublings as usize + usize::from(duration >= first_row << doublings);
                rows[row % ROWS] += 1;
            }
            items = later;
        }
    }

    pub(crate) fn merge(&mut self, mut other: Self) {
        if other.columns.is_empty() {
            return;
        } else if self.columns.is_empty() {
            return *self = other;
        }
        while self.width_bits < other.width_bits {
            self.widen();
        }
        let last = other.first + other.columns.len() as u64 - 1;
        self.cover(other.start(), last << other.width_bits);
        while other.width_bits < self.width_bits {
            other.widen();
        }
        let ours = self.columns.iter_mut().skip((other.first - self.first) as usize);
        ours.zip(&other.columns).for_each(|(ours, theirs)| add_column(ours, theirs));
    }
}

fn add_column(sum: &mut Column, more: &Column) {
    let cells = sum.as_flattened_mut().iter_mut().zip(more.as_flattened());
    cells.for_each(|(sum, more)| *sum += more);
}
