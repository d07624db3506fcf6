//! Writes one lane, as a series of segments.

mod bus_errors;
mod encode;
mod mapping;
mod segment;
mod upkeep;

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::layout::{MAX_RECORD_BYTES, TICK, state};
use crate::{Error, Event, Folder, Lane, LoopInfo, Names, Phase, SegmentFile};
use mapping::Mapping;
use segment::{Dictionary, Segment};
pub use upkeep::Upkeep;
use upkeep::{FIRST_BYTES, Order, largest_segment};

/// With an [`Upkeep`], each segment is this many times the one before, up to the usual size.
const GROWTH: usize = 4;
/// A segment is full when it has less room than this, so that a definition seldom outgrows it.
const SPARE_ROOM: usize = 1024;

static SEGMENTS_STARTED: AtomicU64 = AtomicU64::new(0);

/// How many segments this process has started. The size cap needs a look only when this changes.
pub fn segments_started() -> u64 {
    SEGMENTS_STARTED.load(Ordering::Relaxed)
}

/// Appends events to one lane of one loop.
///
/// An event is in the file as soon as [`write`](Self::write) returns, even if the process is then
/// killed. When the disk is full or the trace is gone, events are counted and dropped.
pub struct Writer {
    /// `None` once closed.
    segment: Option<Segment>,
    /// Once the segment has used this much, the next event takes the slow path.
    limit: usize,
    upkeep: Option<Upkeep>,
    has_ordered: bool,
    dictionary: Dictionary,
    turned: bool,
    phase: Phase,
    dropped: u64,
    folder: Folder,
    file: SegmentFile,
    info: LoopInfo,
}

impl Writer {
    /// Starts a lane that creates and grows its files itself, as it needs them.
    pub fn create(folder: &Folder, info: &LoopInfo, lane: Lane) -> Result<Self, Error> {
        Self::start(folder, info, lane, None)
    }

    /// Starts a lane for a thread that should do no file I/O, and leaves that to `upkeep`.
    pub fn with_upkeep(
        folder: &Folder,
        info: &LoopInfo,
        lane: Lane,
        upkeep: &Upkeep,
    ) -> Result<Self, Error> {
        Self::start(folder, info, lane, Some(upkeep.clone()))
    }

    fn start(
        folder: &Folder,
        info: &LoopInfo,
        lane: Lane,
        upkeep: Option<Upkeep>,
    ) -> Result<Self, Error> {
        let mut writer = Self {
            segment: None,
            limit: 0,
            upkeep,
            has_ordered: false,
            dictionary: Dictionary::default(),
            turned: false,
            phase: info.runtime.phases()[0],
            dropped: 0,
            folder: folder.clone(),
            file: SegmentFile { loop_id: info.id(), lane, sequence: 0 },
            info: info.clone(),
        };
        let order = writer.order(0, FIRST_BYTES);
        let first = match &writer.upkeep {
            Some(upkeep) => upkeep.take(order),
            None => order.carry_out(),
        };
        first
            .and_then(|mapping| writer.begin_segment(mapping, info.started / TICK))
            .map_err(Error::at(folder.path()))?;
        Ok(writer)
    }

    /// The names that this writer's events refer to.
    pub fn names(&mut self) -> &mut Names {
        &mut self.dictionary.names
    }

    /// Frees the names. Ids from before must not be used again.
    pub fn forget_names(&mut self) {
        self.dictionary = Dictionary::default();
        self.segment.iter_mut().for_each(Segment::forget_names);
    }

    /// Marks the next event as the first of a new turn.
    #[inline]
    pub fn turn(&mut self) {
        self.turned = true;
    }

    /// Appends an event. A time before the last event's counts as that time.
    #[inline(always)]
    pub fn write(&mut self, at: u64, event: Event) {
        let turn = std::mem::take(&mut self.turned);
        if let Some(segment) = &mut self.segment
            && let Some(name) = segment.name_in(event)
            && segment.mapping.used() < self.limit
        {
            segment.append(at, turn, event, name);
        } else {
            self.write_slowly(at, turn, event);
        }
        if let Event::Enter(phase) = event {
            self.phase = phase;
        }
    }

    /// Ends the lane. Later events are ignored. Dropping the writer does the same.
    pub fn close(&mut self) {
        if let Some(Segment { mut mapping, .. }) = self.segment.take() {
            mapping.set_state(if self.dropped == 0 { state::SEALED } else { state::FAILED });
            mapping.seal();
            self.upkeep.iter().for_each(|upkeep| upkeep.close(self.file.lane));
        }
    }

    /// Lets go of the lane without touching its file, as a forked child must.
    pub fn abandon(&mut self) {
        self.segment = None;
    }

    #[cold]
    fn write_slowly(&mut self, at: u64, turn: bool, event: Event) {
        if self.dropped == 0 && self.make_room_and_append(at, turn, event).is_ok() {
            return;
        }
        (self.dropped, self.limit) = (self.dropped + 1, 0);
        if let Some(segment) = &mut self.segment {
            segment.mapping.set_state(state::FAILED);
            segment.mapping.set_dropped(self.dropped);
        }
    }

    fn make_room_and_append(&mut self, at: u64, turn: bool, event: Event) -> io::Result<()> {
        let Some(segment) = &self.segment else { return Ok(()) };
        let (used, reserved) = (segment.mapping.used(), segment.mapping.reserved());
        let usual = self.segment_bytes(segment.definition_bytes);
        let next = || self.order(self.file.sequence + 1, usual.min(reserved * GROWTH));
        match &self.upkeep {
            None if used + SPARE_ROOM >= usual => {
                self.begin_segment(next().carry_out()?, segment.bases.time)?;
            }
            Some(upkeep) if used + SPARE_ROOM >= reserved => {
                self.begin_segment(upkeep.take(next())?, segment.bases.time)?;
            }
            Some(upkeep) if !self.has_ordered && used >= order_point(reserved) => {
                upkeep.place(next());
                self.has_ordered = true;
            }
            _ => {}
        }
        let Some(segment) = &mut self.segment else { return Ok(()) };
        let name = segment.prepare(event, &mut self.dictionary)?;
        segment.append(at, turn, event, name);
        let reserved = segment.mapping.reserved();
        self.limit = match self.upkeep {
            Some(_) if !self.has_ordered => order_point(reserved),
            Some(_) => reserved - SPARE_ROOM,
            None => reserved - MAX_RECORD_BYTES,
        };
        Ok(())
    }

    /// Without an upkeep, a segment starts empty and grows in steps.
    fn order(&self, sequence: u64, bytes: usize) -> Order {
        Order {
            folder: self.folder.clone(),
            file: SegmentFile { sequence, ..self.file.clone() },
            reserved: if self.upkeep.is_some() { bytes } else { 0 },
        }
    }

    fn begin_segment(&mut self, mapping: Mapping, time: u64) -> io::Result<()> {
        let next = Segment::begin(mapping, &self.info, time, self.phase)?;
        if let Some(Segment { mapping: mut full, .. }) = self.segment.replace(next) {
            self.file.sequence += 1;
            full.set_state(state::CONTINUED);
            match &self.upkeep {
                Some(upkeep) => upkeep.retire(self.file.lane, full),
                None => full.seal(),
            }
        }
        (self.limit, self.has_ordered) = (0, false);
        SEGMENTS_STARTED.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// Small, so that dropping one segment loses little of the trace. But the next has to define
    /// its names again, so a program with very many gets larger ones.
    fn segment_bytes(&self, definition_bytes: usize) -> usize {
        let usual = (self.folder.max_bytes() / 256).clamp(16 << 10, 1 << 20) as usize;
        definition_bytes.saturating_mul(8).clamp(usual, largest_segment(&self.folder))
    }
}

/// Early, so that a fast loop seldom outruns its upkeep, but not at once, which would double the
/// room that a quiet one takes.
fn order_point(reserved: usize) -> usize {
    reserved / 4
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.close();
    }
}
