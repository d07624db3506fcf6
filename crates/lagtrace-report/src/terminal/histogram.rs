//! Draws distributions with block characters.

use lagtrace_analysis::Dist;

use super::table::Table;
use super::{PLACE, paint};
use crate::text::{self, percent};

/// A bar that fills `share` of `columns`. Anything above 0 shows.
pub fn bar(share: f64, columns: usize) -> String {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (share.clamp(0.0, 1.0) * columns as f64 * 8.0).ceil() as usize;
    "█".repeat(eighths / 8) + PARTS[eighths % 8]
}

/// One row for each power of ten up to the largest value, `rows` in all.
pub fn by_decade(dist: &Dist, rows: u32, columns: usize) -> Vec<String> {
    let top = (dist.max().unwrap_or(0).max(1).ilog10() + 1).max(rows).min(19);
    let values = dist.values();
    let mut table = Table::new(">><");
    let mut low = 0;
    for high in (top + 1 - rows..=top).map(|power| 10u64.pow(power)) {
        let within = values.iter().filter(|(value, _)| (low..high).contains(value));
        let share = within.map(|&(_, count)| count as f64).fold(0.0, |sum, count| sum + count)
            / dist.count().max(1) as f64;
        let drawn = if share > 0.0 { paint(PLACE, bar(share, columns)) } else { String::new() };
        table.row([format!("< {}", text::duration(high)), percent(share), drawn]);
        low = high;
    }
    table.lines()
}
