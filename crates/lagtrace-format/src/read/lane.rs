//! Reads one lane across its segments, and notices what is missing.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::decode::out_of_line;
use super::segment::{SegmentReader, Stop, Unopened};
use crate::folder::is_locked;
use crate::layout::state;
use crate::{Event, Folder, Names, Phase, Record, SegmentFile};

/// What a loop's recording lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    /// The writer ran out of room, or could not create its next file.
    pub out_of_room: bool,
    /// The events it then had to drop.
    pub dropped_events: u64,
    /// A segment is cut short or corrupt. Its intact part was read.
    pub damaged: bool,
}

pub struct LaneReader {
    folder: Folder,
    /// From the loop's clock to the trace's.
    shift: i64,
    /// The segment that would go on from the events read so far.
    next: SegmentFile,
    /// The sequence numbers of the segments that are known but not yet opened.
    queue: VecDeque<u64>,
    /// The sequence number after the last that was queued.
    next_unseen: u64,
    current: Option<Box<SegmentReader>>,
    /// The last segment that was read does not say that the lane ends with it.
    is_continued: bool,
    /// A record that was decoded but is not yet due.
    held: Option<Record>,
    /// Nothing more has been written, as of the last look.
    pub caught_up: bool,
    /// Segments read to their end, with the time of their last record.
    spent: VecDeque<(u64, PathBuf)>,
    pub losses: Losses,
}

impl LaneReader {
    /// `first` need not exist.
    pub fn new(folder: Folder, first: SegmentFile, shift: i64) -> Self {
        let (queue, spent, losses) = Default::default();
        let (current, held) = (None, None);
        Self {
            folder,
            shift,
            next: first,
            queue,
            next_unseen: 0,
            current,
            is_continued: true,
            held,
            caught_up: false,
            spent,
            losses,
        }
    }

    pub fn offer(&mut self, sequence: u64) {
        if sequence >= self.next_unseen {
            self.next_unseen = sequence.saturating_add(1);
            self.queue.push_back(sequence);
        }
    }

    /// The time of the next record, if one has been written.
    #[inline]
    pub fn next_time(&mut self, names: &mut Names) -> Option<u64> {
        if self.held.is_none() && !self.caught_up {
            self.read_until(0, names, &mut |_, _| {});
        }
        self.held.map(|record| record.at)
    }

    pub fn take_held(&mut self) -> Option<Record> {
        self.held.take()
    }

    pub fn has_writer(&self) -> bool {
        // The newest may be a spare that is being made or removed.
        let newest = self.next_unseen.saturating_sub(2)..self.next_unseen;
        newest.rev().any(|sequence| is_locked(&self.path_of(sequence)))
    }

    pub fn has_not_seen(&self, file: &SegmentFile) -> bool {
        file.sequence >= self.next_unseen
            && file.lane == self.next.lane
            && file.loop_id == self.next.loop_id
    }

    fn path_of(&self, sequence: u64) -> PathBuf {
        self.folder.path_of(&SegmentFile { sequence, ..self.next.clone() })
    }

    /// Visits the records before `limit`.
    #[inline(always)]
    pub fn read_until(
        &mut self,
        limit: u64,
        names: &mut Names,
        visit: &mut impl FnMut(Record, &mut Names),
    ) {
        loop {
            if let Some(record) = self.held.take_if(|record| record.at < limit) {
                out_of_line(visit)(record, names);
            } else if self.held.is_some() || self.caught_up {
                return;
            } else if let Some(segment) = &mut self.current {
                match segment.read_until(limit, names, visit) {
                    Stop::Reached(record) => self.held = Some(record),
                    stop => self.leave_segment(stop),
                }
            } else {
                self.open_next();
            }
        }
    }

    fn leave_segment(&mut self, stop: Stop) {
        // Its writer may be at work.
        let is_open = |segment: &mut SegmentReader| {
            matches!(stop, Stop::Drained) && segment.header.state == 0
        };
        let Some(segment) = self.current.take_if(|segment| !is_open(segment)) else {
            return self.caught_up = true;
        };
        let header = segment.header;
        self.spent.push_back((segment.time(), segment.path));
        self.next.sequence = self.next.sequence.saturating_add(1);
        self.is_continued = header.state == state::CONTINUED;
        if self.is_continued {
            self.offer(self.next.sequence);
        }
        if header.state == state::FAILED {
            (self.losses.out_of_room, self.losses.dropped_events) = (true, header.dropped);
        }
        self.losses.damaged |= matches!(stop, Stop::Damaged);
        if header.state == state::FAILED || !matches!(stop, Stop::Drained) {
            self.announce_gap(None);
        }
    }

    fn open_next(&mut self) {
        let Some(sequence) = self.queue.pop_front() else { return self.caught_up = true };
        let file = SegmentFile { sequence, ..self.next.clone() };
        match SegmentReader::open(self.folder.path_of(&file), self.shift) {
            Ok((segment, preamble)) => {
                if file != self.next || self.losses.damaged {
                    self.announce_gap(Some(preamble.phase));
                }
                (self.next, self.current) = (file, Some(Box::new(segment)));
            }
            // A segment is made some time before it is needed, and may never be.
            Err(Unopened::Blank) if self.queue.is_empty() => {
                self.queue.push_front(sequence);
                self.caught_up = true;
            }
            // The size cap drops old segments, but never a lane's last.
            Err(Unopened::Gone) if !self.queue.is_empty() || !self.is_continued => {}
            Err(_) => {
                self.losses.damaged = true;
                self.announce_gap(None);
            }
        }
    }

    /// A gap begins where the records read so far end.
    pub fn announce_gap(&mut self, phase_after: Option<Phase>) {
        let at = self.spent.back().map_or(0, |&(end, _)| end);
        self.held = Some(Record { at, turn: false, event: Event::Gap(phase_after) });
    }

    /// The very last may be a spare, with nothing in it.
    pub fn skip_to_last_segments(&mut self) {
        self.queue.drain(..self.queue.len().saturating_sub(2));
    }

    pub fn close(&mut self) {
        (self.queue, self.current, self.held) = Default::default();
    }

    pub fn unopened_count(&self) -> usize {
        self.queue.len()
    }

    pub fn spent_count(&self) -> usize {
        self.spent.len()
    }

    /// See [`LoopReader::take_spent`](super::LoopReader::take_spent).
    pub fn take_spent(&mut self, time: u64) -> Vec<PathBuf> {
        let has_ended = self.caught_up && self.held.is_none() && !self.has_writer();
        if let Some(last) = self.current.take_if(|_| has_ended) {
            self.spent.push_back((last.time(), last.path));
        }
        let early = self.spent.iter().take_while(|(end, _)| *end < time).count();
        let count =
            if has_ended && early == self.spent.len() { early } else { early.saturating_sub(1) };
        let mut spent: Vec<_> = self.spent.drain(..count).map(|(_, path)| path).collect();
        if has_ended && self.spent.is_empty() {
            let spares = std::mem::take(&mut self.queue);
            spent.extend(spares.into_iter().map(|sequence| self.path_of(sequence)));
        }
        spent
    }
}
