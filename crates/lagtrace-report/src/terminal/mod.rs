//! Text for a terminal. It is always styled, and `anstream` strips the styles where they are not
//! wanted, as under `NO_COLOR`.

pub mod comparison;
pub mod dashboard;
pub mod histogram;
pub(crate) mod ranking;
pub(crate) mod routes;
pub(crate) mod story;
pub mod summary;
pub mod table;

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

/// Sentences are wrapped at this column.
const WIDTH: usize = 80;

/// For titles.
pub const BOLD: Style = Style::new().bold();
/// For what can be skipped.
pub const DIM: Style = Style::new().dimmed();
/// For the harm done.
pub const BAD: Style = AnsiColor::Red.on_default().bold();
/// For an all-clear.
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
/// For what a trace lacks.
pub const WARNING: Style = AnsiColor::Yellow.on_default();
/// For places in code.
pub const PLACE: Style = AnsiColor::Cyan.on_default();

/// The text in a style.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// The lines, moved two columns to the right.
pub fn indented(lines: Vec<String>) -> Vec<String> {
    lines.into_iter().map(|line| format!("  {line}")).collect()
}

/// The columns that styled text takes.
pub fn width(text: &str) -> usize {
    anstream::adapter::strip_str(text).map(unicode_width::UnicodeWidthStr::width).sum()
}

/// Blocks of lines, with a blank line between those that are not empty.
pub fn paragraphs(blocks: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join(&String::new())
}
