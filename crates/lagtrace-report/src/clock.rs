//! Moments of a trace as times of day. People get the local time, and programs get UTC.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use lagtrace_analysis::{LoopProfile, Profile};

/// A time in nanoseconds since 1970, in the local time zone.
pub fn local(time: u64) -> ZonedDateTime {
    timestamp(time).to_zoned_datetime(TimeZone::system())
}

/// `2027-01-02 14:02:11 CET`.
pub fn in_full(time: u64) -> String {
    local(time).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

/// `2027-01-02 14:02:11 to 14:05:40 CET`.
pub fn stretch(from: u64, to: u64) -> String {
    let (from, to) = (local(from), local(to));
    let end = if from.date() == to.date() { "%H:%M:%S %Z" } else { "%Y-%m-%d %H:%M:%S %Z" };
    format!("{} to {}", from.strftime("%Y-%m-%d %H:%M:%S"), to.strftime(end))
}

/// The first and the last time that a profile's loops ran, in nanoseconds since 1970.
pub fn span(profile: &Profile) -> Option<(u64, u64)> {
    let first = profile.loops.iter().filter_map(|on| on.wall_time(on.start)).min()?;
    Some((first, profile.loops.iter().filter_map(|on| on.wall_time(on.end)).max()?))
}

/// `14:02:11`, after the date if the profile covers more than one day.
pub(crate) fn time_of_day(profile: &Profile, loop_index: usize, moment: u64) -> Option<String> {
    let (first, last) = span(profile)?;
    let format =
        if local(first).date() == local(last).date() { "%H:%M:%S" } else { "%Y-%m-%d %H:%M:%S" };
    Some(local(profile.loops[loop_index].wall_time(moment)?).strftime(format).to_string())
}

/// `2027-01-02T13:02:11.123Z`.
pub(crate) fn rfc3339(on: &LoopProfile, moment: u64) -> Option<String> {
    Some(format!("{:.3}", timestamp(on.wall_time(moment)?)))
}

/// When the first of a profile's traces began, as [`rfc3339`].
pub(crate) fn started_at(profile: &Profile) -> Option<String> {
    let origin = |on: &LoopProfile| Some(on.wall_time(on.start)?.saturating_sub(on.start));
    let first = profile.loops.iter().min_by_key(|on| (on.start, origin(on)))?;
    Some(format!("{:.3}", timestamp(origin(first)?)))
}

fn timestamp(time: u64) -> Timestamp {
    Timestamp::from_nanosecond(time.into())
        .expect("64 bits of nanoseconds end before the year 9999")
}
