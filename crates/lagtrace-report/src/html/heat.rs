//! The heat maps, as the scripts get them.

use lagtrace_analysis::{HeatMaps, Measure};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Heat<'a> {
    start: u64,
    column_width: u64,
    first_row: u64,
    /// Each is a list of columns.
    callbacks: Vec<&'a [u64]>,
    lateness: Vec<&'a [u64]>,
    turns: Vec<&'a [u64]>,
}

impl<'a> From<&'a HeatMaps> for Heat<'a> {
    fn from(maps: &'a HeatMaps) -> Self {
        Self {
            start: maps.start(),
            column_width: maps.column_width(),
            first_row: maps.first_row(),
            callbacks: maps.columns(Measure::Callbacks).collect(),
            lateness: maps.columns(Measure::Lateness).collect(),
            turns: maps.columns(Measure::Turns).collect(),
        }
    }
}
