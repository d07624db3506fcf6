//! Writes one lane, as a series of segments.

mod mapping;
mod segment;

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::layout::{TICK, state};
use crate::{Error, Event, Folder, Lane, LoopInfo, Names, Phase, SegmentFile};
use segment::{Dictionary, Segment};

/// Room beyond a segment's nominal size, enough for the definitions of the deepest stack.
const HEADROOM_BYTES: usize = 3 << 20;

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
    dictionary: Dictionary,
    turned: bool,
    phase: Phase,
    dropped: u64,
    folder: Folder,
    file: SegmentFile,
    info: LoopInfo,
}

impl Writer {
    /// Starts a lane.
    pub fn create(folder: &Folder, info: &LoopInfo, lane: Lane) -> Result<Self, Error> {
        let mut writer = Self {
            segment: None,
            dictionary: Dictionary::default(),
            turned: false,
            phase: info.runtime.phases()[0],
            dropped: 0,
            folder: folder.clone(),
            file: SegmentFile { loop_id: info.id(), lane, sequence: 0 },
            info: info.clone(),
        };
        writer.start_segment(info.started / TICK).map_err(Error::at(folder.path()))?;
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
            && segment.mapping.has_room()
            && self.dropped == 0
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
        if let Some(segment) = self.segment.take() {
            segment.mapping.seal(if self.dropped == 0 { state::SEALED } else { state::FAILED });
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
        self.dropped += 1;
        if let Some(segment) = &mut self.segment {
            segment.mapping.set_state(state::FAILED);
            segment.mapping.set_dropped(self.dropped);
        }
    }

    fn make_room_and_append(&mut self, at: u64, turn: bool, event: Event) -> io::Result<()> {
        if let Some(segment) = &self.segment
            && segment.mapping.used() + 1024 >= self.segment_bytes(segment.definition_bytes)
        {
            self.file.sequence += 1;
            self.start_segment(segment.bases.time)?;
        }
        if let Some(segment) = &mut self.segment {
            let name = segment.prepare(event, &mut self.dictionary)?;
            segment.append(at, turn, event, name);
        }
        Ok(())
    }

    fn start_segment(&mut self, time: u64) -> io::Result<()> {
        let path = self.folder.path_of(&self.file);
        let capacity = self.segment_bytes(usize::MAX) + HEADROOM_BYTES;
        let next = Segment::create(&path, capacity, &self.info, time, self.phase)?;
        if let Some(full) = self.segment.replace(next) {
            full.mapping.seal(state::CONTINUED);
        }
        SEGMENTS_STARTED.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// Small, so that dropping one segment loses little of the trace. But the next has to define
    /// its names again, so a program with very many gets larger ones.
    fn segment_bytes(&self, definition_bytes: usize) -> usize {
        let usual = (self.folder.max_bytes() / 256).clamp(16 << 10, 1 << 20) as usize;
        let largest = (self.folder.max_bytes() / 8).clamp(16 << 10, 32 << 20) as usize;
        definition_bytes.saturating_mul(8).clamp(usual, largest)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.close();
    }
}
