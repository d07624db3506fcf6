//! What the loops of one runtime share.

use std::sync::atomic::{AtomicBool, AtomicU64};

#[derive(Default)]
#[cfg_attr(not(feature = "tower"), allow(dead_code))]
pub(crate) struct Group {
    /// Tells it from the other runtimes of the process.
    pub number: u32,
    pub serves: AtomicBool,
    /// When a thread last looked at the runtime's I/O. It is 0 while one waits for I/O, and until
    /// the runtime serves requests.
    pub looked_at: AtomicU64,
    /// The start and end of the last long stretch in which none did.
    pub blind_from: AtomicU64,
    pub blind_until: AtomicU64,
}
