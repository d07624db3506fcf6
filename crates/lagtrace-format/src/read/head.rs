//! What a segment says before its first record.

use super::bytes::{Bytes, MAX_TIME};
use crate::layout::*;
use crate::{LoopInfo, Phase, Runtime};

#[derive(Clone, Copy)]
pub struct Header {
    pub version: u32,
    pub state: u32,
    pub committed: u64,
    pub dropped: u64,
}

impl Header {
    pub fn parse(bytes: &[u8; HEADER_BYTES]) -> Option<Self> {
        let half = |at: usize| bytes[at..].first_chunk().map(|&half| u32::from_le_bytes(half));
        let word = |at: usize| bytes[at..].first_chunk().map(|&word| u64::from_le_bytes(word));
        bytes.starts_with(MAGIC).then_some(Self {
            version: half(VERSION_AT)?,
            state: half(STATE_AT)?,
            committed: word(COMMITTED_AT)?,
            dropped: word(DROPPED_AT)?,
        })
    }
}

pub struct Preamble {
    pub info: LoopInfo,
    /// In ticks.
    pub time: u64,
    pub phase: Phase,
}

impl Preamble {
    pub const MAX_BYTES: usize = 5 * MAX_TEXT_BYTES + 2 * MAX_RECORD_BYTES;

    pub fn parse(bytes: &mut Bytes, version: u32) -> Option<Self> {
        let runtime = Runtime::numbered(bytes.number()?);
        let (pid, number, group) = (bytes.small()?, bytes.small()?, bytes.small()?);
        let started = bytes.number().filter(|&time| time / TICK < MAX_TIME)?;
        let (started_unix, time) = (bytes.number()?, bytes.ticks()?);
        let phase = Phase::numbered(bytes.number()?);
        let (thread, program) = (bytes.text()?.into(), bytes.text()?.into());
        let (directory, host) = (bytes.text()?.into(), bytes.text()?.into());
        let mut extras = if version == 1 { Bytes(&[0, 0]) } else { bytes.sized()? };
        let (instance, clock) = (extras.small()?, extras.small()?);
        let info = LoopInfo {
            runtime,
            pid,
            instance,
            number,
            group,
            clock,
            started,
            started_unix,
            thread,
            program,
            directory,
            host,
        };
        Some(Self { info, time, phase })
    }

    /// Moves its times onto the trace's clock. All of a segment's times count from them.
    pub fn shifted(mut self, nanoseconds: i64) -> Self {
        let shift = |ticks: u64| ticks.saturating_add_signed(nanoseconds / TICK as i64);
        self.time = shift(self.time).min(MAX_TIME - 1);
        let started = self.info.started;
        self.info.started = shift(started / TICK).min(MAX_TIME - 1) * TICK + started % TICK;
        self
    }
}
