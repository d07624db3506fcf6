//! HdrHistogram's interval log: one histogram of nanoseconds for each stretch of the trace.
//!
//! A slice is seen only once it has ended, and a long one belongs to intervals that are past by
//! then. A first reading collects those few, so that the second can write each interval and forget it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::ops::Range;
use std::time::{Duration, UNIX_EPOCH};

use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{
    IntervalLogWriter, IntervalLogWriterBuilder, IntervalLogWriterError,
};
use lagtrace_analysis::{Activity, Dist, INSTANT, MILLISECOND, Metric, Observer, Precision, Slice};
use lagtrace_format::{Names, Ready};

use super::Replay;

/// A log with more lines than this is refused. It is 115 days of one-second intervals.
const MAX_INTERVALS: u64 = 10_000_000;
/// Loops are read side by side, and their slices are out of order by a little.
const DISORDER: u64 = lagtrace_analysis::ROUND + 5 * MILLISECOND;

/// The observer for the first reading.
pub struct Survey {
    metric: Metric,
    interval: u64,
    frontier: Frontier,
    overdue: Vec<Entry>,
}

impl Survey {
    /// `interval` is at least a millisecond.
    pub fn new(metric: Metric, interval: u64) -> Self {
        let interval = interval.max(MILLISECOND);
        Self { metric, interval, frontier: Frontier::default(), overdue: Vec::new() }
    }
}

impl Observer for Survey {
    fn observe(&mut self, slice: Slice, _: &Names) {
        let entry = Entry::of(slice, self.metric);
        self.overdue.extend(entry.filter(|entry| !self.frontier.admits(entry, self.interval)));
    }
}

/// Writes the values of all loops together.
pub fn write(trace: &Replay, survey: Survey, mut out: &mut dyn Write) -> io::Result<()> {
    let Survey { metric, interval, mut overdue, .. } = survey;
    overdue.sort_by_key(|entry| entry.start);
    let (profile, start, end) = (trace.profile, trace.start(), trace.profile.end());
    if end.saturating_sub(start) / interval > MAX_INTERVALS {
        return Err(io::Error::other(
            "the log would have over 10 million intervals: use longer ones",
        ));
    }

    let first_loop = profile.loops.first();
    let origin = first_loop.map_or(0, |on| on.info.started_unix.saturating_sub(on.start));
    let origin = UNIX_EPOCH + Duration::from_nanos(origin);
    let mut serializer = V2DeflateSerializer::new();
    let mut writer = IntervalLogWriterBuilder::new()
        .add_comment(&format!("[Logged with lagtrace: {} in nanoseconds]", metric.name()))
        .add_comment("[Histogram log format version 1.3]")
        .with_start_time(origin)
        .with_base_time(origin)
        .with_max_value_divisor(MILLISECOND as f64)
        .begin_log_with(&mut out, &mut serializer)?;
    let mut log = Log {
        writer: &mut writer,
        interval,
        unwritten: start..end,
        open: VecDeque::new(),
        overdue: overdue.into(),
        reaching: Vec::new(),
    };

    let mut frontier = Frontier::default();
    trace.try_for_each(|slice, _| {
        if let Some(entry) =
            Entry::of(slice, metric).filter(|entry| frontier.admits(entry, interval))
        {
            log.write_intervals_before(frontier.settled(interval))?;
            log.add(entry);
        }
        Ok(())
    })?;
    log.write_intervals_before(u64::MAX)
}

/// What one slice adds to the log.
#[derive(Clone, Copy)]
struct Entry {
    start: u64,
    end: u64,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    /// One value, at one instant.
    Value(u64),
    /// The loop waited: its delay was 0 throughout.
    Idle,
    /// The loop was busy: at each instant its delay was the time left to the entry's end.
    Turn,
}

impl Entry {
    fn of(Slice { start, end, activity, .. }: Slice, metric: Metric) -> Option<Self> {
        let value_at = |at, value| Self { start: at, end: at, content: Content::Value(value) };
        Some(match (metric, activity) {
            (Metric::LoopDelay, Activity::Wait) => Self { start, end, content: Content::Idle },
            (Metric::LoopDelay, Activity::Turn) => Self { start, end, content: Content::Turn },
            (
                Metric::TimerLateness,
                Activity::Callback { ready: Ready::Timer { deadline, .. }, .. }
                | Activity::Resumed { ready: Ready::Timer { deadline, .. }, .. },
            ) => value_at(start, start.saturating_sub(deadline)),
            (Metric::Turn, Activity::Turn)
            | (Metric::Phase, Activity::Phase)
            | (Metric::Callback, Activity::Callback { .. }) => value_at(end, end - start),
            _ => return None,
        })
    }
}

/// How far a reading has come.
#[derive(Default)]
struct Frontier(u64);

impl Frontier {
    /// Whether all the intervals that the entry touches are still open.
    fn admits(&mut self, entry: &Entry, interval: u64) -> bool {
        self.0 = self.0.max(entry.end);
        entry.start >= self.settled(interval)
    }

    fn settled(&self, interval: u64) -> u64 {
        self.0.saturating_sub(interval).saturating_sub(DISORDER)
    }
}

/// The values of one interval.
struct Tally {
    values: Dist,
    /// The turns that end in it, from its start on.
    turns: Dist,
    idle: u64,
}

impl Default for Tally {
    fn default() -> Self {
        Self { values: Dist::new(Precision::Fine), turns: Dist::new(Precision::Fine), idle: 0 }
    }
}

impl Tally {
    /// Adds the part of the entry that lies in `range`.
    fn add(&mut self, entry: Entry, range: Range<u64>) {
        let (start, end) = (entry.start.max(range.start), entry.end.min(range.end));
        match entry.content {
            Content::Value(value) => self.values.record(value),
            _ if end <= start => {}
            Content::Idle => self.idle += end - start,
            Content::Turn if end == entry.end => self.turns.record(end - start),
            Content::Turn => self.add_delays(entry.end - end..entry.end - start),
        }
    }

    /// Adds one value for each microsecond of the range.
    fn add_delays(&mut self, delays: Range<u64>) {
        let mut low = delays.start;
        while low < delays.end {
            let high = Precision::Fine.equivalents(low).end.min(delays.end);
            let count = high / INSTANT - low / INSTANT;
            if count > 0 {
                self.values.record_many(low.midpoint(high), count);
            }
            low = high;
        }
    }

    fn into_values(mut self) -> Dist {
        if self.idle > 0 || self.turns.count() > 0 {
            self.values.merge(&Dist::loop_delay(&self.turns, self.idle));
        }
        self.values
    }
}

struct Log<'a, 'b, W: Write> {
    writer: &'a mut IntervalLogWriter<'b, 'b, W, V2DeflateSerializer>,
    interval: u64,
    unwritten: Range<u64>,
    /// The first intervals of `unwritten`.
    open: VecDeque<Tally>,
    /// The entries from the first reading that begin in `unwritten`, earliest first,
    overdue: VecDeque<Entry>,
    /// and those that began before it and reach into it.
    reaching: Vec<Entry>,
}

impl<W: Write> Log<'_, '_, W> {
    fn add(&mut self, entry: Entry) {
        let Range { start, end } = self.unwritten;
        if entry.end < start || entry.start > end || self.unwritten.is_empty() {
            return;
        }
        let index_of = |at: u64| (at.clamp(start, end - 1) - start) / self.interval;
        for index in index_of(entry.start)..=index_of(entry.end) {
            if self.open.len() <= index as usize {
                self.open.resize_with(index as usize + 1, Tally::default);
            }
            let from = start + index * self.interval;
            self.open[index as usize].add(entry, from..from.saturating_add(self.interval));
        }
    }

    fn write_intervals_before(&mut self, limit: u64) -> io::Result<()> {
        while !self.unwritten.is_empty() {
            let start = self.unwritten.start;
            let end = start.saturating_add(self.interval).min(self.unwritten.end);
            // The last interval includes its end, so it stays open until all has been read.
            let until = if end == self.unwritten.end { u64::MAX } else { end };
            if until > limit {
                break;
            }
            let mut tally = self.open.pop_front().unwrap_or_default();
            while let Some(entry) = self.overdue.pop_front_if(|entry| entry.start < until) {
                self.reaching.extend((entry.end >= start).then_some(entry));
            }
            self.reaching.iter().for_each(|&entry| tally.add(entry, start..end));
            self.reaching.retain(|entry| entry.end > end);
            self.unwritten.start = end;

            let histogram = tally.into_values().to_histogram();
            let [start, length] = [start, end - start].map(Duration::from_nanos);
            self.writer.write_histogram(&histogram, start, length, None).map_err(|error| {
                match error {
                    IntervalLogWriterError::IoError(cause) => cause,
                    IntervalLogWriterError::SerializeError(cause) => io::Error::other(cause),
                }
            })?;
        }
        Ok(())
    }
}
