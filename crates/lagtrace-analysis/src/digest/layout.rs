//! The fields that a digest stores, under the names that `docs/trace-format.md` gives them.
//!
//! The types of a [`Profile`] are free to change, and this is not: the compiler points here when one
//! does. A new field needs `#[serde(default)]` and a line in that page. A reader skips fields that it
//! does not know, so nothing else is needed until one changes its meaning.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lagtrace_format::{LoopInfo, Outcome, Phase, Site, Work};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::*;

/// Makes each layout the way in which its type is stored.
macro_rules! stored_as {
    ($($type:ident: $layout:ident),* $(,)?) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                $layout::serialize(self, out)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                $layout::deserialize(input)
            }
        }
    )*};
}

stored_as! {
    Profile: StoredProfile,
    LoopProfile: StoredLoop,
    Status: StoredStatus,
    Callback: StoredCallback,
    Job: StoredJob,
    Culprit: StoredCulprit,
    Stall: StoredStall,
    Delay: StoredDelay,
    Blame: StoredBlame,
    Route: StoredRoute,
    SlowRequest: StoredRequest,
    Flame: StoredFlame,
    FlameNode: StoredNode,
    Frame: StoredFrame,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Profile")]
struct StoredProfile {
    #[serde(skip)]
    coverage: crate::Coverage,
    #[serde(skip)]
    sources: crate::Sources,
    threshold: u64,
    #[serde(skip)]
    from: u64,
    detail_from: u64,
    #[serde(skip)]
    widened: Option<(u64, u64)>,
    unreadable_files: usize,
    #[serde(skip)]
    caveats: Vec<String>,
    loops: Vec<LoopProfile>,
    stalls: Vec<Stall>,
    delays: Vec<Delay>,
    #[serde(skip)]
    routes: Vec<Route>,
    #[serde(skip)]
    heat: HeatMaps,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "LoopProfile")]
struct StoredLoop {
    info: LoopInfo,
    #[serde(default)]
    folded: u64,
    start: u64,
    end: u64,
    #[serde(default)]
    clock_steps: Vec<(u64, u64)>,
    idle: u64,
    phases: BTreeMap<Phase, Dist>,
    turns: Dist,
    #[serde(default)]
    start_up: u64,
    #[serde(default)]
    start_up_end: u64,
    #[serde(default)]
    saturated: u64,
    timer_lateness: Dist,
    callbacks: Vec<Callback>,
    jobs: Vec<Job>,
    culprits: Vec<Culprit>,
    #[serde(default)]
    routes: Vec<Route>,
    flame: Flame,
    #[serde(skip)]
    tracks: Tracks,
    caveats: BTreeSet<String>,
    status: Status,
    dropped_events: u64,
    missing: u64,
    damaged: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Status", rename_all = "snake_case")]
enum StoredStatus {
    Running,
    Finished,
    OutOfRoom,
    #[serde(other)]
    CutOff,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Callback")]
struct StoredCallback {
    work: Arc<Work>,
    phase: Phase,
    duration: Dist,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Job")]
struct StoredJob {
    work: Arc<Work>,
    queue: Dist,
    duration: Dist,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Culprit")]
struct StoredCulprit {
    cause: Cause,
    phase: Phase,
    work: Work,
    duration: Dist,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    functions: BTreeMap<String, u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Stall")]
struct StoredStall {
    loop_index: usize,
    start: u64,
    duration: u64,
    phase: Phase,
    cause: Cause,
    culprit: Work,
    #[serde(default)]
    line: Option<Site>,
    #[serde(default)]
    allocations: Vec<(Site, u64)>,
    stack: Vec<Arc<Site>>,
    spans: Vec<Site>,
    callbacks: u64,
    cpu: Option<u64>,
    runnable: u64,
    #[serde(default)]
    cpu_limit: Option<u32>,
    gc: u64,
    unfinished: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Delay")]
struct StoredDelay {
    loop_index: usize,
    victim: Work,
    ran: u64,
    late: u64,
    scheduled: Option<u64>,
    in_pool: bool,
    blame: Vec<Blame>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Blame")]
struct StoredBlame {
    #[serde(default)]
    loop_index: usize,
    work: Arc<Work>,
    phase: Phase,
    time: u64,
    line: Option<Arc<Site>>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Route")]
struct StoredRoute {
    name: Arc<str>,
    latency: Dist,
    running: Dist,
    loop_wait: Dist,
    waiting: Dist,
    delayed_by: Vec<Blame>,
    caused: u64,
    aborted: u64,
    opened: u64,
    jobs: u64,
    slowest: Vec<SlowRequest>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "SlowRequest")]
struct StoredRequest {
    #[serde(skip)]
    loop_index: usize,
    start: u64,
    latency: u64,
    running: u64,
    loop_wait: u64,
    status: Option<u16>,
    #[serde(with = "StoredOutcome")]
    outcome: Outcome,
    trace_id: Option<String>,
    blame: Vec<Blame>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Outcome", rename_all = "snake_case")]
enum StoredOutcome {
    Aborted,
    Opened,
    Job,
    #[serde(other)]
    Answered,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Flame")]
struct StoredFlame {
    frames: Vec<Frame>,
    nodes: Vec<FlameNode>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FlameNode")]
struct StoredNode {
    parent: Parent,
    frame: u32,
    time: u64,
    delay: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Frame", rename_all = "lowercase")]
enum StoredFrame {
    Phase(Phase),
    Pool,
    Work(Arc<Work>),
    Span(Arc<Site>),
    Code(Arc<Site>),
}

#[derive(Serialize, Deserialize)]
struct StoredDist {
    total: u64,
    max: u64,
    precision: Precision,
    /// Each value with how often it occurs.
    values: Vec<(u64, u64)>,
}

impl Serialize for Dist {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (total, max) = (self.total(), self.max().unwrap_or(0));
        StoredDist { total, max, precision: self.precision(), values: self.values() }.serialize(out)
    }
}

impl<'de> Deserialize<'de> for Dist {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let StoredDist { total, max, precision, values } = StoredDist::deserialize(input)?;
        Ok(Self::from_values(precision, values, total, max))
    }
}
