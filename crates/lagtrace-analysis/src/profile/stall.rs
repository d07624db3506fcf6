//! Stalls, singly and in totals.

use std::collections::BTreeMap;
use std::sync::Arc;

use lagtrace_format::{Origin, Phase, Site, Work, kind};
use serde::{Deserialize, Serialize};

use super::Dist;

/// Why a loop stalled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// One long callback.
    Callback,
    /// A drain of ticks or promise jobs that kept refilling itself.
    Microtasks,
    /// Many short callbacks in one turn.
    Burst,
    /// Garbage collection.
    Gc,
    /// A job waited for a thread of a full pool.
    Pool,
    /// The operating system did not run the thread.
    Descheduled,
}

impl Cause {
    /// The name that reports use.
    pub fn name(self) -> &'static str {
        ["callback", "microtasks", "burst", "gc", "pool", "descheduled"][self as usize]
    }
}

/// A stretch above the threshold in which a loop could not turn to new work.
#[derive(Clone, Debug)]
pub struct Stall {
    /// Index into [`Profile::loops`](super::Profile::loops).
    pub loop_index: usize,
    /// When it began.
    pub start: u64,
    /// How long it lasted.
    pub duration: u64,
    /// The culprit's phase.
    pub phase: Phase,
    /// Why it happened.
    pub cause: Cause,
    /// The work that took most of it.
    pub culprit: Work,
    /// The line in the culprit at which most samples were taken.
    pub line: Option<Site>,
    /// For a collection, the lines that allocated most of what survived, with their bytes.
    pub allocations: Vec<(Site, u64)>,
    /// The stack sampled most often, innermost first.
    pub stack: Vec<Arc<Site>>,
    /// The program's own spans around that stack, outermost first.
    pub spans: Vec<Site>,
    /// How many callbacks ran in it.
    pub callbacks: u64,
    /// Time on the CPU, if it was measured. The rest was off it.
    pub cpu: Option<u64>,
    /// Of the time off the CPU, the part in which the thread could have run.
    pub runnable: u64,
    /// If the process's cgroup was throttled during it, its limit in thousandths of a CPU.
    pub cpu_limit: Option<u32>,
    /// Time in garbage collection.
    pub gc: u64,
    /// It was still going on when the recording, or the part analysed, ended.
    pub unfinished: bool,
}

impl Stall {
    /// How many callbacks ran in it. The polls of tasks may have been recorded many at a time.
    pub fn counted_callbacks(&self) -> Option<u64> {
        (&*self.culprit.kind != lagtrace_format::kind::TASK).then_some(self.callbacks)
    }

    /// The line to change: the one that filled the heap, or the one sampled most, or else the
    /// culprit's site, or else the call into the runtime in which the samples end.
    pub fn place(&self) -> &Site {
        let allocator = self.allocations.first().map(|(site, _)| site);
        let frames = || self.stack.iter().map(Arc::as_ref);
        let users_frame = frames().find(|site| site.origin == Origin::User);
        if let Some(line) = allocator.or(self.line.as_ref()).or(users_frame) {
            return line;
        }
        // One of the many calls in a burst says nothing of the others.
        if self.culprit.site.file.is_some() || self.cause == Cause::Burst {
            return &self.culprit.site;
        }
        // Native frames have no file, and their outer end is the same in every stack.
        let callees = frames().take_while(|site| site.origin == Origin::Runtime);
        let call = callees.filter(|site| site.file.is_some()).last();
        let innermost =
            frames().next().filter(|site| site.file.is_some() || self.cause == Cause::Callback);
        call.or(innermost).unwrap_or(&self.culprit.site)
    }

    /// When it ended.
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.duration)
    }

    /// Whether the program was still [starting](is_start_up).
    pub fn is_start_up(&self) -> bool {
        is_start_up(self.phase, &self.culprit)
    }

    /// Whether the thread was blocked for longer than it computed, if that was measured. Waiting for
    /// a CPU is neither.
    pub fn was_blocked(&self) -> Option<bool> {
        Some(self.off_cpu()?.saturating_sub(self.runnable) > self.cpu?)
    }

    /// Time off the CPU, if it was measured.
    pub fn off_cpu(&self) -> Option<u64> {
        self.cpu.map(|cpu| self.duration.saturating_sub(cpu))
    }
}

/// The stalls of one cause and culprit.
#[derive(Clone, Debug)]
pub struct Culprit {
    /// Their cause.
    pub cause: Cause,
    /// Their phase.
    pub phase: Phase,
    /// Their culprit.
    pub work: Work,
    /// How long each lasted.
    pub duration: Dist,
    /// For tasks, their time by the function that they were sampled in: one task may call many handlers.
    pub functions: BTreeMap<String, u64>,
}

impl Culprit {
    /// Time in further functions stays the culprit's own.
    const MAX_FUNCTIONS: usize = 32;

    pub(crate) fn add_time_in(&mut self, function: String, time: u64) {
        if self.functions.len() < Self::MAX_FUNCTIONS || self.functions.contains_key(&function) {
            let total = self.functions.entry(function).or_default();
            *total = total.saturating_add(time);
        }
    }
}

/// Whether work in this phase is the entry script, or came with it.
pub fn is_start_up(phase: Phase, work: &Work) -> bool {
    let kinds =
        [kind::SCRIPT, kind::TICK, kind::MICROTASK, kind::GC, kind::LOOP, kind::DESCHEDULED];
    phase == Phase::Main && kinds.contains(&&*work.kind)
}
