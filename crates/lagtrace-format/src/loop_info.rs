//! What is known of a loop when it starts.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::Phase;

/// What runs a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Runtime {
    /// lagtrace's own loop.
    Builtin,
    /// Node.js.
    Node,
    /// Tokio.
    Tokio,
    /// A runtime that a later release has added.
    #[cfg_attr(feature = "serde", serde(other))]
    Other,
}

impl Runtime {
    /// The runtime with this number in a trace.
    pub(crate) fn numbered(number: u64) -> Self {
        let known = [Self::Builtin, Self::Node, Self::Tokio];
        known.get(number as usize).copied().unwrap_or(Self::Other)
    }

    /// The name that reports use.
    pub fn name(self) -> &'static str {
        ["builtin", "node", "tokio", "other"][self as usize]
    }

    /// The phases that its loops have. A loop starts in the first.
    pub fn phases(self) -> &'static [Phase] {
        match self {
            Self::Builtin | Self::Node => &Phase::ALL[..Phase::Run as usize],
            Self::Tokio => &[Phase::Run],
            Self::Other => &[Phase::Other],
        }
    }
}

/// Describes one loop. It stands at the head of each of the loop's segments.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LoopInfo {
    /// What runs it.
    pub runtime: Runtime,
    /// Its process.
    pub pid: u32,
    /// A random number for that process. Containers and restarts use the same `pid` again.
    #[cfg_attr(feature = "serde", serde(default))]
    pub instance: u32,
    /// Tells the loops of one process apart.
    pub number: u32,
    /// Loops of one process that share their work have the same group. 0 is no group.
    pub group: u32,
    /// Its monotonic clock, which differs between boots and time namespaces. 0 if it is unknown.
    #[cfg_attr(feature = "serde", serde(default))]
    pub clock: u32,
    /// When it started. A reader gives this, like all times, on the clock of the trace's first loop.
    pub started: u64,
    /// The same moment in nanoseconds since 1970.
    pub started_unix: u64,
    /// Its thread's name.
    pub thread: String,
    /// The script or executable, without arguments.
    pub program: String,
    /// The working directory.
    pub directory: String,
    /// The machine's name.
    pub host: String,
}

impl LoopInfo {
    /// A loop of this process that started at time 0.
    pub fn new(runtime: Runtime, thread: &str) -> Self {
        static INSTANCE: LazyLock<u32> = LazyLock::new(|| RandomState::new().hash_one(0) as u32);
        static NEXT_NUMBER: AtomicU32 = AtomicU32::new(0);
        Self {
            runtime,
            pid: std::process::id(),
            instance: *INSTANCE,
            number: NEXT_NUMBER.fetch_add(1, Ordering::Relaxed),
            group: 0,
            clock: 0,
            started: 0,
            started_unix: 0,
            thread: thread.to_owned(),
            program: String::new(),
            directory: String::new(),
            host: String::new(),
        }
    }

    /// The same for the loops of one process, and for no others on its host.
    pub fn process(&self) -> (u32, u32) {
        (self.pid, self.instance)
    }

    /// Names the loop's files. Ids sort by starting time.
    pub fn id(&self) -> String {
        format!("{:016x}-{}-{}", self.started, self.pid, self.number)
    }
}
