//! Reads all loops of a trace, one team at a time, and lets go of each team that has ended.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lagtrace_format::{Folder, LoopReader, Reader};
use rustc_hash::FxHashMap;

use super::team::{Member, Reading, Team, group_of};
use super::{Observer, Options};
use crate::{LoopProfile, MILLISECOND, Profile, Stall, Status};

/// For an observer, no loop is read further ahead of the others than this.
pub const ROUND: u64 = 500 * MILLISECOND;

/// The timeline is thinned again once teams have added this much to it.
const MAX_NEW_BLOCKS: usize = 50_000;

/// What a reading is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It is the last.
    Finish,
    Follow,
    /// Like `Follow`, but each loop keeps its own routes.
    Digest,
}

pub struct Sweep {
    pub reader: Reader,
    /// Its `from` is where the analysis begins, which may be later than was asked for.
    pub options: Options,
    /// The start of the trace on the monotonic clock.
    pub origin: u64,
    /// Those that have not ended.
    teams: Vec<Team>,
    /// How many of the reader's loops have been given a team.
    enrolled: usize,
    /// Every loop of the profile, with nothing counted.
    blanks: Vec<LoopProfile>,
    /// Where each loop of the digest that has no team yet stands among them.
    digested: FxHashMap<String, usize>,
}

impl Sweep {
    /// `origin` and `known` are the digest's.
    pub fn new(
        reader: Reader,
        origin: Option<u64>,
        known: &[LoopProfile],
        options: Options,
    ) -> Self {
        let mut sweep = Self {
            reader,
            options,
            origin: origin.unwrap_or(0),
            teams: Vec::new(),
            enrolled: 0,
            blanks: known.iter().map(LoopProfile::emptied).collect(),
            digested: known.iter().map(|on| on.info.id()).zip(0..).collect(),
        };
        sweep.enrol_new_loops();
        sweep
    }

    /// Looks for what a live trace has gained.
    pub fn refresh(&mut self) -> Result<(), lagtrace_format::Error> {
        self.reader.refresh()?;
        for member in self.teams.iter_mut().flat_map(|team| &mut team.members) {
            member.was_live = is_live(&self.reader.loops[member.reader], self.reader.folder());
        }
        self.enrol_new_loops();
        Ok(())
    }

    fn enrol_new_loops(&mut self) {
        let readers = &self.reader.loops;
        if self.blanks.is_empty() {
            self.origin = readers.iter().map(|reader| reader.info.started).min().unwrap_or(0);
        }
        for (number, reader) in readers.iter().enumerate().skip(self.enrolled) {
            let index = self.digested.remove(&reader.info.id()).unwrap_or_else(|| {
                let start = reader.info.started.saturating_sub(self.origin);
                self.blanks.push(LoopProfile::new(reader.info.clone(), start));
                self.blanks.len() - 1
            });
            let group = group_of(&reader.info);
            let own = group.and_then(|_| self.teams.iter().rposition(|team| team.group == group));
            let own = own.unwrap_or_else(|| {
                self.teams.push(Team::new(group, self.origin, self.options.threshold));
                self.teams.len() - 1
            });
            let was_live = is_live(reader, self.reader.folder());
            self.teams[own].members.push(Member { reader: number, index, was_live });
        }
        self.enrolled = readers.len();
    }

    pub fn team_count(&self) -> usize {
        self.teams.len()
    }

    /// Reads only one of `count` parts of the teams, which are about equally large. The loops of the
    /// others stay as they began.
    pub fn keep_to_part(&mut self, part: usize, count: usize) {
        let readers = &self.reader.loops;
        let size = |team: &Team| -> usize {
            team.members.iter().map(|member| readers[member.reader].unopened_count()).sum()
        };
        self.teams.sort_by_key(|team| Reverse(size(team)));
        let mut loads = vec![0; count];
        self.teams.retain(|team| {
            let lightest = (0..count).min_by_key(|&part| loads[part]).unwrap_or(0);
            loads[lightest] += size(team);
            lightest == part
        });
    }

    /// Reads up to `limit`, and gives what was counted since the last call. Tells `on_spent` of the
    /// segments that it has read to their end.
    pub fn read(
        &mut self,
        limit: u64,
        purpose: Purpose,
        observer: Option<&mut dyn Observer>,
        on_spent: &mut dyn FnMut(usize),
    ) -> Profile {
        let Self { reader, options, origin, teams, blanks, .. } = self;
        let (folder, from) = (reader.folder().clone(), origin.saturating_add(options.from));
        let mut ending = ending_in(&folder);
        let mut stretch =
            Profile { from: options.from, loops: blanks.clone(), ..Profile::default() };
        let mut queue = BinaryHeap::new();
        for (number, team) in teams.iter().enumerate() {
            let started = team.started(&reader.loops);
            if started < limit || purpose == Purpose::Finish {
                queue.push(Reverse((started.max(from), number)));
            }
        }
        let crowd = match (purpose, &observer) {
            (Purpose::Finish, None) => 0,
            (Purpose::Follow, _) => teams.iter().filter(|team| team.members[0].was_live).count(),
            _ => queue.len(),
        };
        let round = if observer.is_some() { ROUND } else { u64::MAX };
        let readers = &mut reader.loops;
        let mut reading = Reading { readers, options, observer, on_spent, crowd };
        let mut going_on: Vec<_> = teams.drain(..).map(Some).collect();
        let mut blocks_before = 0;

        while let Some(Reverse((time, number))) = queue.pop() {
            let Some(team) = &mut going_on[number] else { continue };
            if !team.has_begun() {
                if team.started(reading.readers) < from {
                    team.lead_in(from, &mut reading);
                    team.catch_up(from, &mut reading, &mut ending);
                    team.drain(&mut reading);
                }
                team.begin(from, &stretch, &reading);
            }
            let next = team.read_until(limit.min(time.saturating_add(round)), &mut reading);
            if let Some(next) = next.filter(|&next| next < limit) {
                queue.push(Reverse((next, number)));
                continue;
            }

            team.catch_up(limit, &mut reading, &mut ending);
            if purpose == Purpose::Finish {
                team.stop(&mut reading.options.names);
                if queue.is_empty() {
                    reading.options.names.end_reading();
                }
            }
            let (indexes, mut counted) = (team.indexes(), team.drain(&mut reading));
            if purpose == Purpose::Finish {
                team.members.iter().for_each(|member| reading.readers[member.reader].close());
            }
            if purpose == Purpose::Finish || team.is_done(&mut reading) {
                going_on[number] = None;
                for (&index, on) in indexes.iter().zip(&counted.loops) {
                    let &LoopProfile { end, dropped_events, damaged, .. } = on;
                    blanks[index] = LoopProfile { end, dropped_events, damaged, ..on.emptied() };
                }
            }
            if purpose != Purpose::Digest {
                counted.pool_routes(|position| reading.options.wants_loop(indexes[position]));
            }
            if reading.observer.is_some() {
                counted.loops.iter_mut().for_each(LoopProfile::forget_sites);
            }
            stretch.extend_at(&indexes, counted);
            if stretch.block_count() > blocks_before + MAX_NEW_BLOCKS {
                stretch.thin_timeline();
                blocks_before = stretch.block_count();
            }
        }
        teams.extend(going_on.into_iter().flatten());
        stretch
    }

    /// The indexes in the profile of the digest's loops that have no segment left.
    pub fn gone(&self) -> Vec<usize> {
        let mut gone: Vec<_> = self.digested.values().copied().collect();
        gone.sort_unstable();
        gone
    }

    pub fn ongoing_stalls(&self) -> Vec<Stall> {
        self.teams.iter().flat_map(|team| team.ongoing_stalls(&self.options.names)).collect()
    }
}

/// Says how a loop whose records have all been read has ended, unless it turns out to go on.
fn ending_in(folder: &Folder) -> impl FnMut(&mut Member, &LoopReader) -> Option<Status> {
    let segments = LazyCell::new(|| folder.segments().unwrap_or_default());
    let endings = LazyCell::new(|| folder.endings());
    move |member, reader| {
        // The writer may have moved on since the last look, by many segments if this process was held up.
        let is_live = is_live(reader, folder);
        member.was_live = is_live;
        if reader.losses().out_of_room {
            Some(Status::OutOfRoom)
        } else if is_live || reader.goes_on_in(&segments) {
            None
        } else if endings.was_ended(&reader.info) {
            Some(Status::Finished)
        } else {
            Some(Status::CutOff)
        }
    }
}

fn is_live(reader: &LoopReader, folder: &Folder) -> bool {
    reader.is_live() && !folder.has_ended()
}
