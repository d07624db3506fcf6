//! Keeps the longest stalls, and totals for all of them.

use std::cmp::Reverse;
use std::ops::Range;

use lagtrace_format::{Names, Phase, SiteId, Work, kind};
use rustc_hash::FxHashMap;

use super::blame;
use super::shares::NodeId;
use super::tree::{Key, Tree};
use crate::{Cause, Culprit, Dist, MAX_STALLS, Profile, Stall, is_start_up};

/// A stall's cause and culprit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Blamed {
    pub cause: Cause,
    pub key: Key,
    /// The function that samples found at work, if the key's own site is not the user's.
    pub culprit: Option<SiteId>,
    pub is_start_up: bool,
}

impl Blamed {
    /// A loader may run the entry script from any callback, in any phase.
    fn phase_and_work(&self, names: &Names) -> (Phase, Work) {
        let mut work = blame::named(&names[self.key.work], self.culprit, names);
        if !self.is_start_up {
            return (self.key.phase, work);
        }
        if !is_start_up(Phase::Main, &work) {
            work.kind = kind::SCRIPT.into();
        }
        (Phase::Main, work)
    }
}

/// A [`Stall`] whose names are still ids.
#[derive(Clone, Copy)]
pub struct Found {
    pub start: u64,
    pub duration: u64,
    pub blamed: Blamed,
    /// Where in the culprit most of the time went.
    pub node: Option<NodeId>,
    pub callbacks: u64,
    pub cpu: Option<u64>,
    pub runnable: u64,
    pub cpu_limit: Option<u32>,
    pub gc: u64,
    pub unfinished: bool,
}

impl Found {
    /// A stall in which the loop itself ran nothing.
    pub fn while_idle(start: u64, duration: u64, cause: Cause, key: Key) -> Self {
        Self {
            start,
            duration,
            blamed: Blamed { cause, key, culprit: None, is_start_up: false },
            node: None,
            callbacks: 0,
            cpu: None,
            runnable: 0,
            cpu_limit: None,
            gc: 0,
            unfinished: false,
        }
    }

    /// `origin` is the start of the trace.
    pub fn describe(&self, origin: u64, tree: &Tree, names: &Names) -> Stall {
        let site = |id: SiteId| names[id].clone();
        let spans = self.node.map(|node| tree.spans_around(node)).unwrap_or_default();
        let Blamed { cause, key, .. } = self.blamed;
        let (phase, culprit) = self.blamed.phase_and_work(names);
        let allocations = match cause {
            Cause::Gc => tree.largest_allocations(key.loop_index),
            _ => Vec::new(),
        };
        Stall {
            loop_index: key.loop_index as usize,
            start: self.start.saturating_sub(origin),
            duration: self.duration,
            phase,
            cause,
            culprit,
            line: self.node.and_then(|node| tree[node].line).map(site),
            allocations: allocations.into_iter().map(|(line, bytes)| (site(line), bytes)).collect(),
            stack: names
                .frames(self.node.and_then(|node| tree[node].stack))
                .map(|frame| names.shared_site(frame))
                .collect(),
            spans: spans.into_iter().map(site).collect(),
            callbacks: self.callbacks,
            cpu: self.cpu,
            runnable: self.runnable,
            cpu_limit: self.cpu_limit,
            gc: self.gc,
            unfinished: self.unfinished,
        }
    }
}

#[derive(Default)]
pub struct StallLog {
    longest: Vec<Found>,
    totals: FxHashMap<Blamed, (Dist, FxHashMap<NodeId, u64>)>,
}

impl StallLog {
    pub fn add(&mut self, found: Found) {
        let (durations, by_node) = self.totals.entry(found.blamed).or_default();
        durations.record(found.duration);
        if let Some(node) = found.node {
            let time = by_node.entry(node).or_default();
            *time = time.saturating_add(found.duration);
        }
        self.longest.push(found);
        if self.longest.len() >= 2 * MAX_STALLS {
            self.keep_longest();
        }
    }

    /// The pause of a loop that was idle is logged at its start, before its reason is known.
    pub fn throttled(&mut self, loop_index: u32, at: u64, millicpus: u32) {
        let mut own =
            self.longest.iter_mut().rev().filter(|found| found.blamed.key.loop_index == loop_index);
        if let Some(found) = own.next().filter(|found| at < found.start + found.duration) {
            found.cpu_limit = Some(millicpus);
        }
    }

    /// Those of the longest stalls so far, with their loops.
    pub fn stretches(&self) -> impl Iterator<Item = (usize, Range<u64>)> {
        self.longest.iter().map(|found| {
            (found.blamed.key.loop_index as usize, found.start..found.start + found.duration)
        })
    }

    fn keep_longest(&mut self) {
        self.longest.sort_by_key(|found| Reverse(found.duration));
        self.longest.truncate(MAX_STALLS);
    }

    /// Moves the stalls since the last call into `profile`.
    pub fn drain_into(&mut self, profile: &mut Profile, origin: u64, tree: &Tree, names: &Names) {
        let mut log = std::mem::take(self);
        log.keep_longest();
        profile.stalls =
            log.longest.iter().map(|found| found.describe(origin, tree, names)).collect();
        for (blamed, (duration, by_node)) in log.totals {
            let (phase, work) = blamed.phase_and_work(names);
            let functions = Default::default();
            let mut culprit = Culprit { cause: blamed.cause, phase, work, duration, functions };
            for (node, time) in by_node.into_iter().filter(|_| phase == Phase::Run) {
                let line = tree[node].line;
                if let Some(function) = line.and_then(|line| names[line].function.as_deref()) {
                    culprit.add_time_in(function.to_owned(), time);
                }
            }
            profile.loops[blamed.key.loop_index as usize].culprits.push(culprit);
        }
    }
}
