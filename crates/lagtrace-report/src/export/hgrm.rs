//! HdrHistogram's percentile table, in milliseconds, as its plotters read it.

use std::io::{self, Write};

use lagtrace_analysis::Dist;

use crate::text::milliseconds;

/// The rows for each halving of the distance to 100%.
const TICKS: u32 = 5;

/// Writes the table. With no values it has no rows, and neither a mean nor a maximum.
pub fn write(dist: &Dist, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "       Value     Percentile TotalCount 1/(1-Percentile)\n")?;
    let Some(max) = dist.max() else { return writeln!(out, "#[Total count    = {:12}]", 0) };
    let (histogram, max, count) = (dist.to_histogram(), milliseconds(max), dist.count());
    let mut reached = 0u64;
    for row in histogram.iter_quantiles(TICKS) {
        reached = reached.saturating_add(row.count_since_last_iteration());
        let share = row.quantile_iterated_to();
        // The first bucket stands for no time at all, as it does in the report.
        let value = match histogram.lowest_equivalent(row.value_iterated_to()) {
            0 => 0.0,
            _ => milliseconds(row.value_iterated_to()).min(max),
        };
        if share < 1.0 {
            writeln!(out, "{value:12.6} {share:.12} {reached:10} {:14.2}", 1.0 / (1.0 - share))?;
        }
    }
    writeln!(out, "{max:12.6} {:.12} {count:10}", 1.0)?;

    let (mean, deviation) = (milliseconds(dist.total()) / count as f64, histogram.stdev() / 1e6);
    let sub_buckets = (2 * 10u32.pow(histogram.sigfig().into())).next_power_of_two();
    writeln!(out, "#[Mean    = {mean:12.6}, StdDeviation   = {deviation:12.6}]")?;
    writeln!(out, "#[Max     = {max:12.6}, Total count    = {count:12}]")?;
    writeln!(out, "#[Buckets = {:12}, SubBuckets     = {sub_buckets:12}]", histogram.buckets())
}
