//! Reads one lane across its segments, and notices what is missing.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::Losses;
use super::segment::{SegmentReader, Stop, Unopened};
use crate::folder::is_locked;
use crate::layout::{TICK, state};
use crate::{Event, Names, Record};

#[derive(Default)]
pub struct LaneReader {
    /// Segments not yet opened, with their sequence numbers.
    queue: VecDeque<(u64, PathBuf)>,
    /// The sequence number after the last that was queued.
    next_unseen: u64,
    /// The sequence number that would go on from the events read so far.
    next_unbroken: u64,
    current: Option<SegmentReader>,
    /// A record that was decoded but is not yet due.
    held: Option<Record>,
    /// The last segment read says that another follows.
    expects_more: bool,
    /// Nothing more has been written, as of the last look.
    pub caught_up: bool,
    /// Segments read to their end, with the time by which they had ended.
    pub spent: VecDeque<(u64, PathBuf)>,
    pub losses: Losses,
}

impl LaneReader {
    pub fn offer(&mut self, sequence: u64, path: PathBuf) {
        if sequence >= self.next_unseen {
            self.next_unseen = sequence.saturating_add(1);
            self.queue.push_back((sequence, path));
        }
    }

    /// The time of the next record, if one has been written.
    pub fn next_time(&mut self, names: &mut Names) -> Option<u64> {
        if self.held.is_none() {
            self.read_until(0, names, &mut |_, _| {});
        }
        self.held.map(|record| record.at)
    }

    pub fn take_held(&mut self) -> Option<Record> {
        self.held.take()
    }

    pub fn has_writer(&self) -> bool {
        let newest = self.queue.back().map(|(_, path)| path);
        newest.or(self.current.as_ref().map(|it| &it.path)).is_some_and(|path| is_locked(path))
    }

    /// The next segment exists, or did once, and the folder has to be listed again to find it.
    pub fn awaits_segment(&self) -> bool {
        self.expects_more && self.queue.is_empty() && self.current.is_none()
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
                visit_out_of_line(visit, record, names);
            } else if self.held.is_some() || self.caught_up {
                return;
            } else if let Some(segment) = &mut self.current {
                let stop = segment.read_until(limit, names, visit);
                self.caught_up = !self.go_on_after(stop);
            } else {
                self.caught_up = !self.open_next();
            }
        }
    }

    fn go_on_after(&mut self, stop: Stop) -> bool {
        let Some(segment) = &self.current else { return false };
        let header = segment.header;
        match stop {
            Stop::Reached(record) => {
                self.held = Some(record);
                return true;
            }
            Stop::Drained if header.state == state::FAILED => {
                self.losses.out_of_room = true;
                self.losses.dropped_events = header.dropped;
                return false;
            }
            // The writer may be at work, or have died as it began the next segment.
            Stop::Drained if header.state == 0 => return false,
            Stop::Drained => self.next_unbroken = self.next_unbroken.saturating_add(1),
            Stop::Damaged => self.losses.damaged = true,
            Stop::Gone => {}
        }
        self.expects_more = header.state != state::SEALED;
        self.spent.push_back((segment.time(), segment.path.clone()));
        self.current = None;
        true
    }

    fn open_next(&mut self) -> bool {
        let Some((sequence, path)) = self.queue.pop_front() else { return false };
        match SegmentReader::open(path.clone()) {
            Ok((segment, preamble)) => {
                if sequence != self.next_unbroken {
                    let event = Event::Gap(preamble.phase);
                    self.held = Some(Record { at: preamble.time * TICK, turn: false, event });
                }
                self.next_unbroken = sequence;
                self.current = Some(segment);
            }
            Err(Unopened::Blank) if self.queue.is_empty() => {
                self.queue.push_front((sequence, path));
                return false;
            }
            Err(Unopened::Gone) => {}
            Err(_) => self.losses.damaged = true,
        }
        true
    }
}

/// Keeps the visitor inlined in one place only: the decoding loop.
#[inline(never)]
pub fn visit_out_of_line(
    visit: &mut impl FnMut(Record, &mut Names),
    record: Record,
    names: &mut Names,
) {
    visit(record, names);
}
