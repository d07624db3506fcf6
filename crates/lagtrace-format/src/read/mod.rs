//! Reads a trace in order of time, in constant memory, whether it is finished or still growing.

mod bytes;
mod clocks;
mod decode;
mod head;
mod lane;
mod segment;
mod survey;

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::folder::is_locked;
use crate::{Error, Event, Folder, Lane, LoopInfo, Names, Record, SegmentFile};
pub use clocks::Clocks;
use decode::out_of_line;
use head::Preamble;
use lane::LaneReader;
pub use lane::Losses;
use segment::{SegmentReader, Unopened};

/// Reads the loops of a trace.
pub struct Reader {
    /// In the order they were found. A later [`refresh`](Self::refresh) only appends.
    pub loops: Vec<LoopReader>,
    folder: Folder,
    clocks: Clocks,
    index_of: FxHashMap<String, usize>,
    unreadable: usize,
}

impl Reader {
    /// Finds the loops that the trace has now.
    pub fn open(folder: Folder) -> Result<Self, Error> {
        Self::resume(folder, |_| Clocks::default())
    }

    /// Like [`open`](Self::open), with the clocks of an earlier reading. `earlier` is called once the
    /// segments have been listed, so a digest that it loads covers any that are dropped meanwhile.
    pub fn resume(folder: Folder, earlier: impl FnOnce(&Folder) -> Clocks) -> Result<Self, Error> {
        let segments = folder.segments()?;
        let (clocks, index_of) = (earlier(&folder), FxHashMap::default());
        let mut reader = Self { loops: Vec::new(), folder, clocks, index_of, unreadable: 0 };
        reader.take_in(&segments)?;
        Ok(reader)
    }

    /// How the clocks of its loops relate.
    pub fn clocks(&self) -> &Clocks {
        &self.clocks
    }

    /// Each time at which the wall clock was read, with what it showed. It reads only the notes.
    pub fn into_wall_clock_readings(self) -> Vec<(u64, u64)> {
        let (mut readings, mut names) = (Vec::new(), Names::default());
        for mut reader in self.loops {
            readings.push((reader.info.started, reader.info.started_unix));
            reader.lanes[Lane::Notes as usize].read_until(
                u64::MAX,
                &mut names,
                &mut |record, _| {
                    if let Event::WallClock(time) = record.event {
                        readings.push((record.at, time));
                    }
                },
            );
        }
        readings
    }

    /// The time of the last record. It reads only the end of each lane.
    pub fn into_last_time(self) -> Option<u64> {
        let last_of = |mut lane: LaneReader| {
            let mut last = None;
            lane.skip_to_last_segments();
            lane.read_until(u64::MAX, &mut Names::default(), &mut |record, _| {
                last = Some(record.at)
            });
            last
        };
        let loops = self.loops.into_iter().map(|reader| {
            let [main, notes, ..] = reader.lanes;
            Some(reader.info.started).max(last_of(main)).max(last_of(notes))
        });
        loops.flatten().max()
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
        let lanes = self.loops.iter_mut().flat_map(|reader| &mut reader.lanes);
        lanes.for_each(|lane| lane.caught_up = false);
        self.take_in(&self.folder.segments()?)
    }

    fn take_in(&mut self, segments: &[SegmentFile]) -> Result<(), Error> {
        let mut found = self.new_loops(segments)?;
        found.sort_by_key(|(_, preamble)| preamble.info.started_unix);
        let mut readers = Vec::new();
        for (file, preamble) in found {
            let shift = self.clocks.admit(&preamble.info);
            let reader = LoopReader::new(&self.folder, file, preamble.shifted(shift).info, shift);
            readers.push((file, reader));
        }
        readers.sort_by_key(|(file, reader)| (reader.info.started, *file));
        for (file, reader) in readers {
            self.index_of.insert(file.loop_id.clone(), self.loops.len());
            self.loops.push(reader);
        }
        for file in segments {
            if let Some(&index) = self.index_of.get(&file.loop_id) {
                self.loops[index].lanes[file.lane as usize].offer(file.sequence);
            }
        }
        Ok(())
    }

    /// The first readable segment of each loop that has no reader yet.
    fn new_loops<'a>(
        &mut self,
        segments: &'a [SegmentFile],
    ) -> Result<Vec<(&'a SegmentFile, Preamble)>, Error> {
        self.unreadable = 0;
        let mut found = Vec::new();
        let loops = segments.chunk_by(|a, b| a.loop_id == b.loop_id);
        for files in loops.filter(|files| !self.index_of.contains_key(&files[0].loop_id)) {
            for file in files {
                let path = self.folder.path_of(file);
                match SegmentReader::open(path.clone(), 0) {
                    Ok((_, preamble)) => {
                        found.push((file, preamble));
                        break;
                    }
                    Err(Unopened::NewerVersion(version)) => {
                        return Err(Error::NewerVersion(self.folder.path().to_owned(), version));
                    }
                    Err(Unopened::Blank) if file.sequence > 0 || is_locked(&path) => {}
                    Err(Unopened::Blank | Unopened::Damaged) => self.unreadable += 1,
                    Err(Unopened::Gone) => {}
                }
            }
        }
        Ok(found)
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
    fn new(folder: &Folder, found: &SegmentFile, info: LoopInfo, shift: i64) -> Self {
        let first = |lane| SegmentFile { lane, sequence: 0, ..found.clone() };
        let mut lanes = Lane::ALL.map(|lane| LaneReader::new(folder.clone(), first(lane), shift));
        if found.lane != Lane::Main {
            lanes[Lane::Main as usize].announce_gap(None);
        }
        Self { info, lanes }
    }

    /// Visits the records before `limit` that have not been visited yet, in order of time. Those of
    /// [`Lane::Requests`] come from [`next_of_requests`](Self::next_of_requests) instead.
    #[inline]
    pub fn read_until(
        &mut self,
        limit: u64,
        names: &mut Names,
        mut visit: impl FnMut(Record, &mut Names),
    ) {
        let [main, others @ .., _requests] = &mut self.lanes;
        loop {
            let due = others
                .iter_mut()
                .filter_map(|lane| Some((lane.next_time(names).filter(|&at| at < limit)?, lane)))
                .min_by_key(|&(at, _)| at);
            main.read_until(due.as_ref().map_or(limit, |(at, _)| at + 1), names, &mut visit);
            match due.and_then(|(_, lane)| lane.take_held()) {
                // Notes only add detail, so the timeline is whole without them.
                Some(Record { event: Event::Gap(_), .. }) => {}
                Some(note) => out_of_line(&mut visit)(note, names),
                None => return,
            }
        }
    }

    /// The time of the next record, if one has been written.
    pub fn next_time(&mut self, names: &mut Names) -> Option<u64> {
        let [merged @ .., _requests] = &mut self.lanes;
        merged.iter_mut().filter_map(|lane| lane.next_time(names)).min()
    }

    /// The next record of [`Lane::Requests`], if it is before `limit`. This lane can be read ahead
    /// of the others.
    #[inline]
    pub fn next_of_requests(&mut self, limit: u64, names: &mut Names) -> Option<Record> {
        let lane = &mut self.lanes[Lane::Requests as usize];
        if lane.next_time(names)? < limit { lane.take_held() } else { None }
    }

    /// Whether the loop's process is still recording.
    pub fn is_live(&self) -> bool {
        self.lanes[Lane::Main as usize].has_writer()
    }

    /// Whether all that it will ever write has been read.
    pub fn is_spent(&mut self, names: &mut Names) -> bool {
        self.lanes.iter_mut().all(|lane| lane.next_time(names).is_none() && !lane.has_writer())
    }

    /// Frees its buffers. It cannot be read any further.
    pub fn close(&mut self) {
        self.lanes.iter_mut().for_each(LaneReader::close);
    }

    /// How many of its segments it has yet to open.
    pub fn unopened_count(&self) -> usize {
        self.lanes.iter().map(LaneReader::unopened_count).sum()
    }

    /// Whether one of these goes on from the loop's events that the reader knows of.
    pub fn goes_on_in(&self, segments: &[SegmentFile]) -> bool {
        segments.iter().any(|file| self.lanes[Lane::Main as usize].has_not_seen(file))
    }

    /// What was missing from the part read so far.
    pub fn losses(&self) -> Losses {
        let losses = || self.lanes.iter().map(|lane| lane.losses);
        Losses {
            out_of_room: losses().any(|lane| lane.out_of_room),
            dropped_events: losses().map(|lane| lane.dropped_events).fold(0, u64::saturating_add),
            damaged: losses().any(|lane| lane.damaged),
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
