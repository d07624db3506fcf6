//! Reads a trace in order of time, in constant memory, whether it is finished or still growing.

mod decode;
mod lane;
mod segment;
mod survey;

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::folder::is_locked;
use crate::{Error, Event, Folder, Lane, LoopInfo, Names, Record, SegmentFile};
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

    /// Finds the loops, segments and events that have appeared since the last look.
    pub fn refresh(&mut self) -> Result<(), Error> {
        self.unreadable = 0;
        self.loops.iter_mut().flat_map(|it| &mut it.lanes).for_each(|lane| lane.caught_up = false);
        for file in self.folder.segments()? {
            if !self.index_of.contains_key(&file.loop_id) {
                match SegmentReader::open(self.folder.path_of(&file)) {
                    Ok((_, preamble)) => {
                        self.index_of.insert(file.loop_id.clone(), self.loops.len());
                        self.loops.push(LoopReader::new(&self.folder, &file, preamble.info));
                    }
                    Err(Unopened::NewerVersion(version)) => {
                        return Err(Error::NewerVersion(self.folder.path().to_owned(), version));
                    }
                    Err(Unopened::Blank) if is_locked(&self.folder.path_of(&file)) => {}
                    Err(Unopened::Blank | Unopened::Damaged) => self.unreadable += 1,
                    Err(Unopened::Gone) => {}
                }
            }
            if let Some(&index) = self.index_of.get(&file.loop_id) {
                self.loops[index].lanes[file.lane as usize].offer(file.sequence);
            }
        }
        Ok(())
    }
}

/// Reads the lanes of one loop as one stream.
pub struct LoopReader {
    /// Which loop it is.
    pub info: LoopInfo,
    lanes: [LaneReader; Lane::ALL.len()],
}

impl LoopReader {
    /// `found` is the first readable segment of the loop.
    fn new(folder: &Folder, found: &SegmentFile, info: LoopInfo) -> Self {
        let first = |lane| SegmentFile { lane, sequence: 0, ..found.clone() };
        let mut lanes = Lane::ALL.map(|lane| LaneReader::new(folder.clone(), first(lane)));
        if found.lane != Lane::Main {
            lanes[Lane::Main as usize].announce_gap(None);
        }
        Self { info, lanes }
    }

    /// Visits the records before `limit` that have not been visited yet, in order of time.
    #[inline]
    pub fn read_until(
        &mut self,
        limit: u64,
        names: &mut Names,
        mut visit: impl FnMut(Record, &mut Names),
    ) {
        let [main, others @ ..] = &mut self.lanes;
        loop {
            let due = others
                .iter_mut()
                .filter_map(|lane| Some((lane.next_time(names).filter(|&at| at < limit)?, lane)))
                .min_by_key(|&(at, _)| at);
            main.read_until(due.as_ref().map_or(limit, |(at, _)| at + 1), names, &mut visit);
            match due.and_then(|(_, lane)| lane.take_held()) {
                // Notes only add detail, so the timeline is whole without them.
                Some(Record { event: Event::Gap(_), .. }) => {}
                Some(note) => visit_out_of_line(&mut visit, note, names),
                None => return,
            }
        }
    }

    /// The time of the next record, if one has been written.
    pub fn next_time(&mut self, names: &mut Names) -> Option<u64> {
        self.lanes.iter_mut().filter_map(|lane| lane.next_time(names)).min()
    }

    /// Whether the loop's process is still recording.
    pub fn is_live(&self) -> bool {
        self.lanes[Lane::Main as usize].has_writer()
    }

    /// What was missing from the part read so far.
    pub fn losses(&self) -> Losses {
        let losses = || self.lanes.iter().map(|lane| lane.losses);
        Losses {
            out_of_room: losses().any(|it| it.out_of_room),
            dropped_events: losses().map(|it| it.dropped_events).fold(0, u64::saturating_add),
            damaged: losses().any(|it| it.damaged),
        }
    }

    /// How many segments have been read to their end and not [taken](Self::take_spent).
    pub fn spent_count(&self) -> usize {
        self.lanes.iter().map(LaneReader::spent_count).sum()
    }

    /// Hands over the segments that a reader starting at `time` does not need. Each lane keeps one
    /// from before, which says what the loop was doing then.
    pub fn take_spent(&mut self, time: u64) -> Vec<PathBuf> {
        self.lanes.iter_mut().flat_map(|lane| lane.take_spent(time)).collect()
    }
}
