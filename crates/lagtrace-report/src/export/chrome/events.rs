//! The JSON of trace events, and the tracks they lie on.

use std::io::{self, Write};
use std::ops::Range;

use lagtrace_analysis::{LoopProfile, Profile};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use serde_json::{Value, json};

use crate::text::printable;
use crate::warnings;

/// Readers add `ts` and `dur` as floating-point microseconds, and drop a slice that then sticks out
/// of its parent. Eighths of a microsecond add up exactly.
const GRID: u64 = 125;
/// DevTools leaves events at time 0 out of a trace's bounds.
const FIRST_TIME: u64 = 1_000;

/// An event's category and name, as JSON.
#[derive(Clone)]
pub struct Name(String);

impl Name {
    pub fn new(category: &str, name: &str) -> Self {
        Self(format!(r#""cat":"{category}","name":{}"#, Value::from(name)))
    }

    /// DevTools joins two slices only by an arrow of their own category, so all three share one.
    pub fn work(name: &str) -> Self {
        Self::new("work", name)
    }
}

/// What a loop has tracks for, beside its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Stalls,
    Pool,
    Spans,
    Requests,
}

/// Where a slice is drawn.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bar {
    pub track: usize,
    pub start: u64,
    pub end: u64,
    /// How long it had been ready when it started.
    pub late: Option<u64>,
}

struct Track {
    /// Its process and thread, as JSON.
    place: String,
    busy_until: u64,
    /// The last events, which all cover `held_range`. Of two such events a reader takes the first
    /// for the parent, and the parent is seen last.
    held: Vec<u8>,
    held_range: Range<u64>,
}

pub struct Events<'a> {
    profile: &'a Profile,
    /// For each loop.
    processes: Vec<u32>,
    /// What reaches back before this moment is cut off there.
    from: u64,
    out: &'a mut dyn Write,
    /// The first are the loops' own, at the loops' indexes.
    tracks: Vec<Track>,
    side_tracks: FxHashMap<(usize, Side), Vec<usize>>,
    line: Vec<u8>,
    arrows: u64,
}

impl<'a> Events<'a> {
    pub fn begin(profile: &'a Profile, from: u64, out: &'a mut dyn Write) -> io::Result<Self> {
        let about = json!({ "warnings": warnings(profile) });
        write!(out, r#"{{"displayTimeUnit":"ms","otherData":{about},"traceEvents":["#)?;
        let processes = process_ids(profile);
        let mut named = FxHashSet::default();
        for (LoopProfile { info, .. }, pid) in profile.loops.iter().zip(&processes) {
            let comma = if named.is_empty() { "" } else { "," };
            if named.insert(pid) {
                let name = json!({ "name": format!("{} {}", info.runtime.name(), printable(&info.program)) });
                write!(
                    out,
                    "{comma}\n{}",
                    metadata(&format!(r#""pid":{pid},"tid":0"#), "process_name", name)
                )?;
            }
        }
        let (tracks, side_tracks, line) = Default::default();
        let mut events =
            Self { profile, processes, from, out, tracks, side_tracks, line, arrows: 0 };
        for index in 0..profile.loops.len() {
            events.add_track(index, "")?;
        }
        Ok(events)
    }

    /// The loop's own track, or one on the given side that has room for `range`.
    pub fn track(
        &mut self,
        loop_index: usize,
        side: Option<Side>,
        range: Range<u64>,
    ) -> io::Result<usize> {
        let Some(side) = side else { return Ok(loop_index) };
        let known = self.side_tracks.entry((loop_index, side)).or_default();
        let free =
            known.iter().copied().filter(|&track| self.tracks[track].busy_until <= range.start);
        let track = match free.max_by_key(|&track| self.tracks[track].busy_until) {
            Some(tightest) => tightest,
            None => {
                known.push(self.tracks.len());
                let word = ["stalls", "pool", "spans", "requests"][side as usize];
                let suffix = format!(": {word} {}", known.len());
                self.add_track(loop_index, suffix.strip_suffix(" 1").unwrap_or(&suffix))?
            }
        };
        self.tracks[track].busy_until = range.end;
        Ok(track)
    }

    fn add_track(&mut self, loop_index: usize, suffix: &str) -> io::Result<usize> {
        let info = &self.profile.loops[loop_index].info;
        let place =
            format!(r#""pid":{},"tid":{}"#, self.processes[loop_index], self.tracks.len() + 1);
        let name = json!({ "name": format!("{}{suffix}", printable(&info.thread)) });
        let order = json!({ "sort_index": 2 * loop_index + usize::from(!suffix.is_empty()) });
        write!(self.out, ",\n{}", metadata(&place, "thread_name", name))?;
        write!(self.out, ",\n{}", metadata(&place, "thread_sort_index", order))?;
        self.tracks.push(Track { place, busy_until: 0, held: Vec::new(), held_range: 0..0 });
        Ok(self.tracks.len() - 1)
    }

    pub fn bar(&mut self, bar: Bar, name: &Name) -> io::Result<()> {
        let range = self.open_bar(bar, name);
        if let Some(late) = bar.late {
            self.line.extend(br#","args":{"late_ms":"#);
            push_decimal(&mut self.line, late / 1_000);
            self.line.push(b'}');
        }
        self.line.push(b'}');
        let track = &mut self.tracks[bar.track];
        if range.is_empty() && range.start <= track.held_range.end {
            return self.out.write_all(&self.line);
        }
        if track.held_range == range {
            self.line.extend(&track.held);
        } else {
            self.out.write_all(&track.held)?;
        }
        track.held_range = range;
        std::mem::swap(&mut track.held, &mut self.line);
        Ok(())
    }

    pub fn bar_with(&mut self, bar: Bar, name: &Name, details: &impl Serialize) -> io::Result<()> {
        self.open_bar(bar, name);
        self.line.extend(br#","args":"#);
        serde_json::to_writer(&mut self.line, details)?;
        self.line.push(b'}');
        self.out.write_all(&self.line)
    }

    pub fn arrow(&mut self, from: Bar, to: Bar, name: &Name) -> io::Result<()> {
        self.arrows += 1;
        for (bar, kind) in [(from, r#""ph":"s","#), (to, r#""ph":"f","bp":"e","#)] {
            // An arrow's end binds to the slice that was given before it.
            self.out.write_all(&std::mem::take(&mut self.tracks[bar.track].held))?;
            self.open(kind, bar, name);
            write!(self.line, r#","id":{}}}"#, self.arrows)?;
            self.out.write_all(&self.line)?;
        }
        Ok(())
    }

    pub fn end(self) -> io::Result<()> {
        self.tracks.iter().try_for_each(|track| self.out.write_all(&track.held))?;
        writeln!(self.out, "\n]}}")
    }

    fn open_bar(&mut self, bar: Bar, name: &Name) -> Range<u64> {
        self.open(r#""ph":"X","#, bar, name);
        let range = self.time(bar.start)..self.time(bar.end);
        self.line.extend(br#","dur":"#);
        push_decimal(&mut self.line, range.end - range.start);
        range
    }

    /// Begins a new `line` with what all events have.
    fn open(&mut self, kind: &str, bar: Bar, name: &Name) {
        self.line.clear();
        for part in [",\n{", kind, &name.0, ",", &self.tracks[bar.track].place, r#","ts":"#] {
            self.line.extend(part.as_bytes());
        }
        let time = self.time(bar.start);
        push_decimal(&mut self.line, time);
    }

    fn time(&self, moment: u64) -> u64 {
        moment.max(self.from).saturating_add(FIRST_TIME) / GRID * GRID
    }
}

/// For each loop, its process id, or a number of its own where another process had that id too.
fn process_ids(profile: &Profile) -> Vec<u32> {
    let (mut ids, mut taken) = (FxHashMap::default(), FxHashSet::default());
    let mut spare = profile.loops.iter().map(|on| on.info.pid).max().unwrap_or(0);
    let id_of = |on: &LoopProfile| {
        *ids.entry(on.info.process()).or_insert_with(|| {
            if taken.insert(on.info.pid) {
                return on.info.pid;
            }
            spare = spare.wrapping_add(1);
            spare
        })
    };
    profile.loops.iter().map(id_of).collect()
}

fn metadata(place: &str, name: &str, args: Value) -> String {
    format!(r#"{{"ph":"M","cat":"__metadata","name":"{name}",{place},"ts":0,"args":{args}}}"#)
}

/// Appends a number of thousandths. It is called three times for each callback, so it avoids `write!`.
fn push_decimal(line: &mut Vec<u8>, thousandths: u64) {
    let mut digits = itoa::Buffer::new();
    line.extend(digits.format(thousandths / 1_000).as_bytes());
    if !thousandths.is_multiple_of(1_000) {
        line.push(b'.');
        line.extend(&digits.format(1_000 + thousandths % 1_000).as_bytes()[1..]);
    }
}
