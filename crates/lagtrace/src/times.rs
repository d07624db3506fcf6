//! The values of `--from` and `--to`.

use anyhow::{Context, bail};
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use lagtrace_analysis::Bound;
use lagtrace_report::clock;

use crate::units;

/// A time as the user gave it.
#[derive(Clone, Copy)]
pub enum When {
    Known(Bound),
    /// In the local time zone, on whichever day the trace has it.
    TimeOfDay(Time),
}

pub fn parse(text: &str) -> Result<When, String> {
    if let Ok(elapsed) = units::duration(text) {
        return Ok(When::Known(Bound::Elapsed(elapsed)));
    }
    if let Ok(time) = text.parse::<Timestamp>() {
        return Ok(When::Known(Bound::WallClock(since_1970(time))));
    }
    if let Ok(time) = text.parse::<DateTime>() {
        return local(time)
            .map(|time| When::Known(Bound::WallClock(time)))
            .map_err(|error| error.to_string());
    }
    let time = ["%H:%M:%S%.f", "%H:%M"].iter().find_map(|format| Time::strptime(format, text).ok());
    time.map(When::TimeOfDay).ok_or_else(|| {
        "expected a duration with its unit, such as 90s, or a time, such as 14:02 or 2027-01-02T14:02:11Z".to_owned()
    })
}

impl When {
    /// `span` is the first and the last time of the traces. A time of day outside it is the nearest.
    pub fn within(self, span: Option<(u64, u64)>) -> anyhow::Result<Bound> {
        let time = match self {
            Self::Known(bound) => return Ok(bound),
            Self::TimeOfDay(time) => time,
        };
        let (first, last) = span.ok_or(lagtrace_analysis::Error::NoWallClock)?;
        let [start, end] = [first, last].map(|time| clock::local(time).datetime());
        let days = start
            .date()
            .yesterday()?
            .series(1.day())
            .take_while(|day| *day <= end.date() + 1.day());
        let candidates: Vec<_> = days.map(|day| day.to_datetime(time)).collect();
        let mut inside = candidates.iter().filter(|time| (start..=end).contains(time));
        if let (Some(one), Some(_)) = (inside.next(), inside.next()) {
            bail!(
                "{time} is ambiguous, as the trace covers {}: give the date too, as in {one}",
                clock::stretch(first, last)
            );
        }
        let distance =
            |time: &&DateTime| start.duration_since(**time).max(time.duration_since(end));
        Ok(Bound::WallClock(local(
            *candidates.iter().min_by_key(distance).context("the trace has no days")?,
        )?))
    }
}

fn local(time: DateTime) -> anyhow::Result<u64> {
    let found = TimeZone::system().to_ambiguous_zoned_datetime(time);
    if found.is_ambiguous() {
        let example = found.earlier()?.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string();
        bail!(
            "{time} is ambiguous, as the local time changed then: give its offset too, as in {example}"
        );
    }
    Ok(since_1970(found.compatible()?.timestamp()))
}

fn since_1970(time: Timestamp) -> u64 {
    time.as_nanosecond().clamp(0, u64::MAX.into()) as u64
}
