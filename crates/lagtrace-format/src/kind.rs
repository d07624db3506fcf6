//! The kinds of work that mean the same on every runtime. A recorder may add its own, such as
//! `fs.readFile`.

/// The entry script.
pub const SCRIPT: &str = "script";
/// A timer that fires once.
pub const TIMEOUT: &str = "timeout";
/// A timer that repeats.
pub const INTERVAL: &str = "interval";
/// A callback of the check phase.
pub const IMMEDIATE: &str = "immediate";
/// A `process.nextTick` callback. It belongs to the drain of the callback before it.
pub const TICK: &str = "tick";
/// A promise job, or a whole drain whose jobs were not told apart.
pub const MICROTASK: &str = "microtask";
/// One poll of an asynchronous task, or a stretch of polls that were not told apart.
pub const TASK: &str = "task";
/// A callback for bytes that a socket has received.
pub const NET_READ: &str = "net.read";
/// A poll of the future that was given to Tokio's `block_on`.
pub const BLOCK_ON: &str = "block_on";
/// A job of Tokio's blocking pool.
pub const BLOCKING: &str = "spawn_blocking";
/// The same for a pipe or a Unix socket.
pub const PIPE: &str = "pipe";
/// Garbage collection.
pub const GC: &str = "gc";
/// The loop's own code, and the time it takes to wake up.
pub const LOOP: &str = "loop";
/// The operating system did not run the thread.
pub const DESCHEDULED: &str = "descheduled";
