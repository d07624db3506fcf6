//! The bytes of a segment. `docs/trace-format.md` describes them in full.
//!
//! ```text
//! header    "LAGTRACE"  version: u32  state: u32  committed: u64  dropped: u64   (little-endian)
//! preamble  the LoopInfo, the time that deltas start from, the current phase, sized extras
//! records   1 t rr wwww   Start: turn, readiness, work (15: the id follows)
//!           01 t z pppp   Enter: turn, no time has passed, phase
//!           00 t xxxxx    turn, one of the tags below
//! ```
//!
//! Numbers are LEB128. An event's tag is followed by the ticks since the event before it.
//!
//! Tags 15 to 27 are *sized*: their fields follow a count of bytes. A reader skips such a record if
//! it does not know the tag, and any fields after those it knows. So new ones need no new version.

/// The version of the format that this release writes.
pub const VERSION: u32 = 2;
/// A stack keeps this many of its innermost frames.
pub const MAX_STACK_DEPTH: usize = 1024;

pub const MAGIC: &[u8; 8] = b"LAGTRACE";
pub const VERSION_AT: usize = 8;
pub const STATE_AT: usize = 12;
pub const COMMITTED_AT: usize = 16;
pub const DROPPED_AT: usize = 24;
pub const HEADER_BYTES: usize = 32;

/// Nanoseconds in a tick, the unit of time on disk.
pub const TICK: u64 = 10;
pub const MICROSECOND: u64 = 1_000;
/// A millisecond in nanoseconds, the unit of every time in lagtrace's crates.
pub const MILLISECOND: u64 = 1_000_000;
/// Longer text is cut.
pub const MAX_TEXT_BYTES: usize = 1024;
/// No record is longer, apart from the text in it.
pub const MAX_RECORD_BYTES: usize = 64;

/// The values of the header's `state`. It is 0 while the segment is being written.
pub mod state {
    /// The writer has left the segment.
    pub const SEALED: u32 = 1;
    /// The lane goes on in the next segment.
    pub const CONTINUED: u32 = 2;
    /// The writer could get no more room.
    pub const FAILED: u32 = 3;
}

pub mod tag {
    pub const START: u8 = 0x80;
    pub const START_TURN: u8 = 0x40;
    pub const READY_MASK: u8 = 0x30;
    pub const READY_SINCE: u8 = 0x10;
    pub const READY_SAME_TIMER: u8 = 0x20;
    pub const READY_TIMER: u8 = 0x30;
    pub const WORK_FOLLOWS: u8 = 0x0f;

    pub const ENTER: u8 = 0x40;
    pub const TURN: u8 = 0x20;
    pub const SAME_TIME: u8 = 0x10;
    pub const PHASE_MASK: u8 = 0x0f;

    pub const WAIT: u8 = 1;
    pub const END: u8 = 2;
    pub const FINISH: u8 = 3;
    pub const GC_START: u8 = 4;
    pub const GC_END: u8 = 5;
    pub const SPAN_ENTER: u8 = 6;
    pub const SPAN_EXIT: u8 = 7;
    pub const JOB: u8 = 8;
    pub const USAGE: u8 = 9;
    pub const SAMPLE: u8 = 10;
    pub const PAUSED: u8 = 11;
    pub const CAVEAT: u8 = 12;
    pub const ALIVE: u8 = 13;
    /// Has no time of its own, and makes the `Start` after it a `Resumed`.
    pub const RESUMED: u8 = 14;

    /// The first sized tag. Those before [`SITE_DETAIL`] are events, and have a time.
    pub const WEIGHTED_SAMPLE: u8 = 15;
    pub const SERVING: u8 = 16;
    pub const SEEN: u8 = 17;
    pub const REQUEST: u8 = 18;
    /// Its first field is one of [`rare`](super::rare).
    pub const RARE: u8 = 25;
    /// Adds to the next `SITE`.
    pub const SITE_DETAIL: u8 = 26;

    // Definitions have no time. Each sort is numbered from 0 within its segment.
    pub const TEXT: u8 = 28;
    pub const SITE: u8 = 29;
    pub const WORK: u8 = 30;
    pub const FRAME: u8 = 31;
}

/// Events that are too seldom to deserve a tag of their own.
pub mod rare {
    pub const ALLOCATION: u64 = 0;
    pub const ROUTED: u64 = 1;
    pub const TRACE_ID: u64 = 2;
    pub const WALL_CLOCK: u64 = 3;
    pub const SAMPLED_JOB: u64 = 4;
    pub const THROTTLED: u64 = 5;
}

/// A request's outcome takes this many bits below its status.
pub const OUTCOME_BITS: u32 = 3;

/// What the next record's deltas are taken from. Writer and reader keep it in step.
#[derive(Clone, Copy, Default)]
pub struct Bases {
    /// In ticks.
    pub time: u64,
    /// In ticks.
    pub ready: u64,
    /// In nanoseconds.
    pub period: u64,
    /// In microseconds.
    pub cpu: u64,
    /// In microseconds.
    pub runnable: u64,
    /// The last request that was named.
    pub request: u64,
}

impl Bases {
    pub fn at(time: u64) -> Self {
        Self { time, ready: time, ..Self::default() }
    }
}

/// Maps a small difference of either sign to a small number.
#[inline]
pub fn zigzag(from: u64, to: u64) -> u64 {
    let difference = to.wrapping_sub(from) as i64;
    ((difference << 1) ^ (difference >> 63)) as u64
}

/// The inverse of [`zigzag`].
#[inline]
pub fn unzigzag(from: u64, number: u64) -> u64 {
    from.wrapping_add((number >> 1) ^ (number & 1).wrapping_neg())
}

/// Most timers are set for whole milliseconds, which the lowest bit says.
pub fn pack_period(period: u64) -> u64 {
    if period.is_multiple_of(MILLISECOND) { (period / MILLISECOND) << 1 } else { period << 1 | 1 }
}

/// The inverse of [`pack_period`].
pub fn unpack_period(number: u64) -> u64 {
    if number & 1 == 0 { (number >> 1).saturating_mul(MILLISECOND) } else { number >> 1 }
}
