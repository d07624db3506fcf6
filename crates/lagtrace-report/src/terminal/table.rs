//! Lines up columns of styled text.

use super::{DIM, paint, width};
use crate::text::counted;

/// Rows of cells.
pub struct Table {
    alignment: &'static str,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// `alignment` has a `<` or a `>` for each column.
    pub fn new(alignment: &'static str) -> Self {
        Self { alignment, rows: Vec::new() }
    }

    /// Adds a row of titles.
    pub fn with_header<'a>(mut self, titles: impl IntoIterator<Item = &'a str>) -> Self {
        self.row(titles.into_iter().map(|title| paint(DIM, title)));
        self
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Its [lines](Self::lines), and one for the rows that were left out, if any were.
    pub fn lines_and_more(&self, left_out: usize, noun: &str) -> Vec<String> {
        let more =
            (left_out > 0).then(|| paint(DIM, format!("and {}", counted(left_out as u64, noun))));
        self.lines().into_iter().chain(more).collect()
    }

    /// A column with nothing in it takes no room.
    pub fn lines(&self) -> Vec<String> {
        let widest = |column| {
            self.rows
                .iter()
                .filter_map(|row: &Vec<String>| row.get(column))
                .map(|cell: &String| width(cell))
                .max()
        };
        let widths: Vec<usize> =
            (0..self.alignment.len()).map(|column| widest(column).unwrap_or(0)).collect();
        let line = |row: &Vec<String>| {
            let cells = row
                .iter()
                .zip(&widths)
                .zip(self.alignment.chars())
                .filter(|((_, column_width), _)| **column_width > 0);
            let cells = cells.map(|((cell, column_width), side)| {
                let padding = " ".repeat(column_width - width(cell));
                if side == '>' { padding + cell } else { format!("{cell}{padding}") }
            });
            cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        self.rows.iter().map(line).collect()
    }
}

/// Sets two blocks of lines next to each other.
pub fn side_by_side(left: &[String], right: &[String]) -> Vec<String> {
    let mut table = Table::new("<<");
    for row in 0..left.len().max(right.len()) {
        let [left, right] = [left, right].map(|block| block.get(row).cloned().unwrap_or_default());
        table.row([left + "  ", right]);
    }
    table.lines()
}
