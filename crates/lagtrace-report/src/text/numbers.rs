//! Durations, counts and shares as text.

/// Nanoseconds as milliseconds.
pub fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}

/// A duration with its unit and about three digits: `840 ns`, `1.25 ms`, `309 ms`, `12.5 s`.
pub fn duration(nanoseconds: u64) -> String {
    let (scale, unit) = match nanoseconds {
        0..1_000 => return format!("{nanoseconds} ns"),
        1_000..999_500 => (1e3, "µs"),
        999_500..9_999_500_000 => (1e6, "ms"),
        9_999_500_000..600_000_000_000 => (1e9, "s"),
        600_000_000_000..36_000_000_000_000 => (60e9, "min"),
        _ => (3600e9, "h"),
    };
    let value = nanoseconds as f64 / scale;
    let decimals = usize::from(value < 9.995) + usize::from(value < 99.95);
    let digits = format!("{value:.decimals$}");
    let digits =
        if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
    format!("{digits} {unit}")
}

/// A duration, or a dash for one that was not measured.
pub fn duration_or_dash(nanoseconds: Option<u64>) -> String {
    nanoseconds.map_or_else(|| "–".to_owned(), duration)
}

/// A whole number with its thousands set off: `1,000,000`.
pub fn number(value: u64) -> String {
    match value {
        0..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

/// A share of 1 in percent, which never rounds something down to nothing.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent < 0.1 => "<0.1%".to_owned(),
        percent if percent > 0.0 && percent < 9.95 || percent > 99.0 && percent < 100.0 => {
            format!("{:.1}%", percent.min(99.9))
        }
        percent => format!("{percent:.0}%"),
    }
}

/// A number with its noun: `1 stall`, `2 stalls`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}
