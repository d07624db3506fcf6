//! A recorder that is always switched off.
#![allow(missing_docs, dead_code)]

use std::sync::LazyLock;
use std::time::Instant;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct WorkId(pub u32);

#[derive(Clone, Copy, Debug)]
pub enum Ready {
    Unknown,
    Since(u64),
    Timer { deadline: u64, period: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Main,
    Timers,
    Pending,
    Idle,
    Prepare,
    Poll,
    Check,
    Close,
}

#[derive(Clone, Default)]
pub struct Recorder;

pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

impl Recorder {
    pub fn now(&self) -> u64 {
        now()
    }
}
