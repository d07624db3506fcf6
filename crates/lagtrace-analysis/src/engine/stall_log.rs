//! Keeps the longest stalls, and totals for all of them.

use std::cmp::Reverse;

use lagtrace_format::{Names, SiteId};
use rustc_hash::FxHashMap;

use super::Context;
use super::tree::{Key, NodeId};
use crate::{Cause, Culprit, Dist, MAX_STALLS, Profile, Stall};

/// A [`Stall`] whose names are still ids.
#[derive(Clone, Copy)]
pub struct Found {
    pub start: u64,
    pub duration: u64,
    pub cause: Cause,
    /// The culprit.
    pub key: Key,
    /// Where in the culprit most of the time went.
    pub node: Option<NodeId>,
    pub callbacks: u64,
    pub cpu: Option<u64>,
    pub runnable: u64,
    pub gc: u64,
    pub unfinished: bool,
}

impl Found {
    /// A stall in which the loop itself ran nothing.
    pub fn while_idle(start: u64, duration: u64, cause: Cause, key: Key) -> Self {
        Self {
            start,
            duration,
            cause,
            key,
            node: None,
            callbacks: 0,
            cpu: None,
            runnable: 0,
            gc: 0,
            unfinished: false,
        }
    }
}

#[derive(Default)]
pub struct StallLog {
    longest: Vec<Found>,
    totals: FxHashMap<(Cause, Key), Dist>,
}

impl StallLog {
    pub fn add(&mut self, found: Found) {
        self.totals.entry((found.cause, found.key)).or_default().record(found.duration);
        self.longest.push(found);
        if self.longest.len() >= 2 * MAX_STALLS {
            self.keep_longest();
        }
    }

    fn keep_longest(&mut self) {
        self.longest.sort_by_key(|found| Reverse(found.duration));
        self.longest.truncate(MAX_STALLS);
    }
}

impl Context<'_> {
    /// Moves the stalls since the last call into `profile`.
    pub(super) fn drain_stalls(&mut self, profile: &mut Profile, names: &Names) {
        let mut log = std::mem::take(&mut self.stalls);
        log.keep_longest();
        profile.stalls = log.longest.iter().map(|found| self.describe(found, names)).collect();
        for ((cause, key), duration) in log.totals {
            let culprit =
                Culprit { cause, phase: key.phase, work: names[key.work].clone(), duration };
            profile.loops[key.loop_index as usize].culprits.push(culprit);
        }
    }

    pub(super) fn describe(&self, found: &Found, names: &Names) -> Stall {
        let site = |id: SiteId| names[id].clone();
        let spans = found.node.map(|node| self.tree.spans_around(node)).unwrap_or_default();
        Stall {
            loop_index: found.key.loop_index as usize,
            start: found.start.saturating_sub(self.origin),
            duration: found.duration,
            phase: found.key.phase,
            cause: found.cause,
            culprit: names[found.key.work].clone(),
            stack: names
                .frames(found.node.and_then(|node| self.tree[node].stack))
                .map(site)
                .collect(),
            spans: spans.into_iter().map(site).collect(),
            callbacks: found.callbacks,
            cpu: found.cpu,
            runnable: found.runnable,
            gc: found.gc,
            unfinished: found.unfinished,
        }
    }
}
