//! Finds the code that has filled the heap, once collections have become long.
//!
//! An isolate has one heap profiler. So the probe leaves it to the program until there is a reason
//! to take it, and never takes it from a program that is using it.

use std::sync::Arc;

use lagtrace_recorder::{MILLISECOND, Notes, Origin, Site, thread_cpu_time, thread_number};
use rustc_hash::FxHashMap;

use crate::sites::site_of;
use crate::sys::v8::Isolate;
use crate::sys::v8::heap_profiler::HeapProfiler;

/// A collection that takes this long is such a reason.
const LONG_COLLECTION: u64 = 15 * MILLISECOND;
const BETWEEN_READINGS: u64 = 250 * MILLISECOND;
/// Readings take at most one part in this many of the loop's time.
const COST_SHARE: u64 = 200;
/// What was allocated before the profiler started is unknown. Unless the rest is one part in this
/// many of the heap, it is not what makes collections long.
const TELLING_SHARE: u64 = 4;
/// V8 names only the function that allocates. A line with this many percent of that function's
/// samples stands for it.
const DOMINANT_PERCENT: u64 = 75;
const MAX_FUNCTIONS: usize = 20_000;

/// A function's file, and the line and column at which it begins.
type Function = (Option<Arc<str>>, Option<(u32, u32)>);

/// The time that samples have found at each line of each function.
#[derive(Default)]
pub struct HotLines(FxHashMap<Function, Lines>);

type Lines = FxHashMap<Option<u32>, (Option<u32>, u64)>;

impl HotLines {
    pub fn add(&mut self, frames: &[Site], weight: u64) {
        if self.0.len() >= MAX_FUNCTIONS {
            self.0.clear();
        }
        for site in frames.iter().filter(|site| site.origin < Origin::Runtime) {
            let lines = self.0.entry((site.file.clone(), site.defined)).or_default();
            lines.entry(site.line).or_insert((site.column, 0)).1 += weight;
        }
    }

    /// Moves the site of a function to its dominant line, if it has one.
    fn refine(&self, site: Site) -> Site {
        let Some(lines) = self.0.get(&(site.file.clone(), site.defined)) else { return site };
        let total: u64 = lines.values().map(|&(_, time)| time).sum();
        match lines.iter().find(|(_, (_, time))| time * 100 >= total * DOMINANT_PERCENT) {
            Some((&line, &(column, _))) => Site { line, column, ..site },
            None => site,
        }
    }
}

/// Belongs to the loop's thread.
#[derive(Default)]
pub struct Allocations {
    profiler: Option<HeapProfiler>,
    is_wanted: bool,
    next_reading: u64,
    /// The most bytes that have been recorded for each stack.
    recorded: FxHashMap<Vec<Site>, u64>,
}

/// Stacks, innermost function first, with the bytes that have been added to each.
pub struct Growth(Vec<(Vec<Site>, u64)>);

impl Allocations {
    /// Says whether [`read`](Self::read) should be called.
    pub fn collected(&mut self, began: u64, ended: u64) -> bool {
        self.is_wanted |= ended - began >= LONG_COLLECTION && ended >= self.next_reading;
        self.is_wanted
    }

    /// Only for a point at which V8 may be called. The first call starts the profiler.
    pub fn read(&mut self, isolate: Isolate) -> Option<Growth> {
        if !std::mem::take(&mut self.is_wanted) {
            return None;
        }
        // A wait for a CPU is no cost of a reading, and must not put off the next.
        let cpu_time = || thread_cpu_time(thread_number());
        let began = cpu_time();
        let Some(profiler) = &self.profiler else {
            self.profiler = HeapProfiler::start(isolate);
            return Some(Growth(Vec::new()));
        };
        let mut alive = FxHashMap::<Vec<Site>, u64>::default();
        profiler.visit(|places, bytes| {
            if bytes > 0 {
                let sites = places.iter().rev().map(site_of).filter(|site| site.file.is_some());
                let function = |site: Site| Site { defined: site.line.zip(site.column), ..site };
                *alive.entry(sites.map(function).collect()).or_default() += bytes;
            }
        });
        let is_telling = alive.values().sum::<u64>() * TELLING_SHARE >= profiler.used_bytes();
        let mut growth = Vec::new();
        for (stack, bytes) in alive.into_iter().filter(|_| is_telling) {
            let recorded = self.recorded.entry(stack.clone()).or_default();
            if bytes > *recorded {
                growth.push((stack, bytes - std::mem::replace(recorded, bytes)));
            }
        }
        let pause = BETWEEN_READINGS.max((cpu_time() - began) * COST_SHARE);
        self.next_reading = lagtrace_recorder::monotonic() + pause;
        Some(Growth(growth))
    }
}

impl Growth {
    pub fn write(self, notes: &Notes, hot_lines: &HotLines) {
        for (stack, bytes) in self.0 {
            let stack: Vec<_> = stack.into_iter().map(|site| hot_lines.refine(site)).collect();
            notes.allocation(&stack, bytes);
        }
    }
}
