//! Reads a trace in order of time, in constant memory, whether it is finished or still growing.

mod decode;
mod lane;
mod segment;

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::{Error, Event, Folder, Lane, LoopInfo, Names, Record};
use lane::{LaneReader, visit_out_of_line};
use segment::{SegmentReader, Unopened};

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

/// Reads the loops of a trace.
pub struct Reader {
    /// In the order they were found. A later [`refresh`](Self::refresh) only appends.
    pub loops: Vec<LoopReader>,
    folder: Folder,
    index_of: FxHashMap<String, usize>,
    unreadable: usize,
}

impl Reader {
    /// Finds the loops that the trace has now.
    pub fn open(folder: Folder) -> Result<Self, Error> {
        let mut reader =
            Self { loops: Vec::new(), folder, index_of: FxHashMap::default(), unreadable: 0 };
        reader.refresh()?;
        Ok(reader)
    }

    /// The trace's folder.
    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// How many segments are too damaged to say which loop they belong to.
    pub fn unreadable_segments(&self) -> usize {
        self.unreadable
    }

    /// Finds the loops and segments that have appeared since the last look.
    pub fn refresh(&mut self) -> Result<(), Error> {
        self.unreadable = 0;
        for file in self.folder.segments()? {
            let path = self.folder.path_of(&file);
            if !self.index_of.contains_key(&file.loop_id) {
                match SegmentReader::open(path.clone()) {
                    Ok((_, preamble)) => {
                        self.index_of.insert(file.loop_id.clone(), self.loops.len());
                        let (main, notes) = Default::default();
                        self.loops.push(LoopReader { info: preamble.info, main, notes });
                    }
                    Err(Unopened::NewerVersion(version)) => {
                        return Err(Error::NewerVersion(self.folder.path().to_owned(), version));
                    }
                    Err(Unopened::Damaged) => self.unreadable += 1,
                    Err(Unopened::Blank | Unopened::Gone) => {}
                }
            }
            if let Some(&index) = self.index_of.get(&file.loop_id) {
                let LoopReader { main, notes, .. } = &mut self.loops[index];
                if file.lane == Lane::Main { main } else { notes }.offer(file.sequence, path);
            }
        }
        Ok(())
    }
}

/// Reads both lanes of one loop as one stream.
pub struct LoopReader {
    /// Which loop it is.
    pub info: LoopInfo,
    main: LaneReader,
    notes: LaneReader,
}

impl LoopReader {
    /// Visits the records before `limit` that have not been visited yet, in order of time.
    #[inline]
    pub fn read_until(
        &mut self,
        limit: u64,
        names: &mut Names,
        mut visit: impl FnMut(Record, &mut Names),
    ) {
        loop {
            let note_at = self.notes.next_time(names).filter(|&at| at < limit);
            self.main.read_until(note_at.map_or(limit, |at| at + 1), names, &mut visit);
            match note_at.and_then(|_| self.notes.take_held()) {
                // Notes only add detail, so the timeline is whole without them.
                Some(Record { event: Event::Gap(_), .. }) => {}
                Some(note) => visit_out_of_line(&mut visit, note, names),
                None => return,
            }
        }
    }

    /// The time of the next record, if one has been written.
    pub fn next_time(&mut self, names: &mut Names) -> Option<u64> {
        [self.main.next_time(names), self.notes.next_time(names)].into_iter().flatten().min()
    }

    /// The time of the next record that the loop's own thread wrote.
    pub fn next_main_time(&mut self, names: &mut Names) -> Option<u64> {
        self.main.next_time(names)
    }

    /// Whether the loop's process is still recording.
    pub fn is_live(&self) -> bool {
        self.main.has_writer()
    }

    /// Whether the loop goes on in a segment that the [`Reader`] has not found.
    pub fn awaits_segment(&self) -> bool {
        self.main.awaits_segment()
    }

    /// What was missing from the part read so far.
    pub fn losses(&self) -> Losses {
        let (main, notes) = (self.main.losses, self.notes.losses);
        Losses {
            out_of_room: main.out_of_room || notes.out_of_room,
            dropped_events: main.dropped_events.saturating_add(notes.dropped_events),
            damaged: main.damaged || notes.damaged,
        }
    }

    /// Hands over the segments that have been read and hold nothing at or after `time`.
    pub fn take_spent(&mut self, time: u64) -> Vec<PathBuf> {
        let take = |lane: &mut LaneReader| {
            let count = lane.spent.iter().take_while(|(end, _)| *end < time).count();
            lane.spent.drain(..count).map(|(_, path)| path).collect::<Vec<_>>()
        };
        [take(&mut self.main), take(&mut self.notes)].concat()
    }
}
