//! What is known of a loop when it starts.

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
}

impl Runtime {
    pub(crate) const ALL: [Self; 3] = [Self::Builtin, Self::Node, Self::Tokio];

    /// The name that reports use.
    pub fn name(self) -> &'static str {
        ["builtin", "node", "tokio"][self as usize]
    }

    /// The phases that its loops have. A loop starts in the first.
    pub fn phases(self) -> &'static [Phase] {
        match self {
            Self::Builtin | Self::Node => &Phase::ALL[..Phase::Run as usize],
            Self::Tokio => &[Phase::Run],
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
    /// Tells the loops of one process apart.
    pub number: u32,
    /// Loops of one process that share their work have the same group. 0 is no group.
    pub group: u32,
    /// When it started, on the monotonic clock.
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
        use std::sync::atomic::{AtomicU32, Ordering};
        static NEXT_NUMBER: AtomicU32 = AtomicU32::new(0);
        Self {
            runtime,
            pid: std::process::id(),
            number: NEXT_NUMBER.fetch_add(1, Ordering::Relaxed),
            group: 0,
            started: 0,
            started_unix: 0,
            thread: thread.to_owned(),
            program: String::new(),
            directory: String::new(),
            host: String::new(),
        }
    }

    /// Names the loop's files. Ids sort by starting time.
    pub fn id(&self) -> String {
        format!("{:016x}-{}-{}", self.started, self.pid, self.number)
    }
}
