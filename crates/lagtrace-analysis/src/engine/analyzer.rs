//! Turns a trace into a profile, to its end or as it is written.

use std::path::PathBuf;

use lagtrace_format::{Clocks, Folder, LoopReader, Reader};

use super::sweep::{Purpose, Sweep};
use super::{Observer, Options};
use crate::digest::{Digest, Unusable, Window};
use crate::{Error, MILLISECOND, Profile, Stall, Status};

/// A live trace is read this far behind the clock, as notes arrive after what they describe.
const LIVE_LAG: u64 = 200 * MILLISECOND;

/// Streams a trace into a [`Profile`]. Its memory grows with the number of loops and distinct
/// sites, not with the trace's length.
pub struct Analyzer {
    sweep: Sweep,
    profile: Profile,
    /// The digest's, for the one who is to add to them.
    windows: Vec<Window>,
    /// On the trace's clock, if the trace was live when it was opened.
    opened_at: Option<u64>,
    was_live: bool,
}

impl Analyzer {
    /// Opens a trace and takes in its digest, if it has one.
    pub fn open(folder: Folder, mut options: Options) -> Result<Self, Error> {
        let was_live = folder.is_live();
        let mut loaded = Ok(None);
        let reader = Reader::resume(folder, |folder| {
            loaded = Digest::load(folder);
            loaded.iter().flatten().map(|digest| digest.clocks.clone()).next().unwrap_or_default()
        })?;
        let opened_at = options.now.filter(|_| was_live).map(|now| reader.clocks().trace_time(now));
        let (origin, mut profile, windows) = match loaded {
            Ok(Some(Digest { origin, profile, windows, .. })) => (Some(origin), profile, windows),
            Ok(None) => (None, Profile::default(), Vec::new()),
            Err(Unusable::Damaged) => {
                (None, Profile { unreadable_files: 1, ..Profile::default() }, Vec::new())
            }
            Err(Unusable::NewerVersion(version)) => {
                return Err(lagtrace_format::Error::NewerVersion(
                    reader.folder().path().to_owned(),
                    version,
                )
                .into());
            }
        };
        let is_damaged = reader.unreadable_segments() + profile.unreadable_files > 0;
        if is_damaged && reader.loops.is_empty() && profile.loops.is_empty() {
            return Err(Error::Unreadable(reader.folder().path().to_owned()));
        }
        profile.threshold = options.threshold;
        profile.caveats = reader.folder().caveats().into_iter().collect();
        if options.from > 0 || options.to.is_some_and(|to| to < profile.detail_from) {
            profile.narrow_digest(&windows, options.from..options.to.unwrap_or(u64::MAX));
        }
        profile.stalls.retain(|stall| stall.duration > options.threshold);
        profile.from = options.from;
        options.from = options.from.max(profile.detail_from);
        let sweep = Sweep::new(reader, origin, &profile.loops, options);
        Ok(Self { sweep, profile, windows, opened_at, was_live })
    }

    /// Into how many parts the loops can be split, each to be read on a thread of its own.
    pub(crate) fn most_parts(&self) -> usize {
        // Two readers of a live trace may find different loops.
        if self.was_live { 1 } else { self.sweep.team_count().max(1) }
    }

    /// Reads only one of `count` parts of the loops. The first part has the digest, and the profiles
    /// of the others [extend](Profile::extend) its profile.
    pub(crate) fn keep_to_part(mut self, part: usize, count: usize) -> Self {
        self.sweep.keep_to_part(part, count);
        if part > 0 {
            self.profile = Profile { detail_from: self.profile.detail_from, ..Profile::default() };
        }
        self
    }

    /// Reads the rest of the trace.
    pub fn finish(self) -> Profile {
        let has_timeline = self.sweep.options.timeline.is_some();
        let mut profile = self.read_rest(None, |_| {});
        if has_timeline {
            profile.finish_timeline();
        }
        profile
    }

    /// Shows `observer` each slice of time, and tells `progress` now and then which share of the
    /// trace, from 0 to 1, has been read. The timeline is left to be [finished](Profile::finish_timeline).
    pub(crate) fn read_rest(
        mut self,
        observer: Option<&mut dyn Observer>,
        mut progress: impl FnMut(f64),
    ) -> Profile {
        self.windows = Vec::new();
        self.pool_digested_routes();
        let (to, detail_from) = (self.sweep.options.to, self.profile.detail_from);
        if to.is_some_and(|to| to <= detail_from) && detail_from > 0 {
            // The digest was made while the loops ran, and the range ends before they did.
            if !self.was_live {
                let running =
                    self.profile.loops.iter_mut().filter(|on| on.status == Status::Running);
                running.for_each(|on| on.status = Status::Finished);
            }
            return self.profile;
        }
        let segments =
            self.sweep.reader.loops.iter().map(LoopReader::unopened_count).sum::<usize>();
        let mut spent = 0;
        let to = to.map(|to| self.origin().saturating_add(to));
        let limit = to.into_iter().chain(self.opened_at).min().unwrap_or(u64::MAX);
        let stretch = self.sweep.read(limit, Purpose::Finish, observer, &mut |count| {
            spent += count;
            progress(spent as f64 / segments.max(1) as f64);
        });
        self.profile.extend(stretch);
        self.profile.unreadable_files += self.sweep.reader.unreadable_segments();
        self.profile
    }

    /// Reads what a live trace has gained, up to shortly before `now` on the monotonic clock. Gives
    /// the stalls that have ended in that.
    ///
    /// [`profile`](Self::profile) then has all that has ended by then, and the time of what has not.
    /// Its counts and totals never go back.
    pub fn follow(&mut self, now: u64) -> Result<Vec<Stall>, Error> {
        self.follow_with(now, |stretch| stretch.stalls.clone())
    }

    /// Like [`follow`](Self::follow), and lets `take` see all that the profile gains.
    pub(crate) fn follow_with<T>(
        &mut self,
        now: u64,
        take: impl FnOnce(&Profile) -> T,
    ) -> Result<T, Error> {
        let limit = self.live_limit(now);
        self.sweep.refresh()?;
        self.windows = Vec::new();
        self.pool_digested_routes();
        let stretch = self.sweep.read(limit, Purpose::Follow, None, &mut |_| {});
        let taken = take(&stretch);
        self.profile.extend(stretch);
        Ok(taken)
    }

    /// Reads up to a time on the trace's clock, and gives what the profile has gained by it.
    pub(crate) fn advance_to(&mut self, limit: u64) -> Profile {
        let stretch = self.sweep.read(limit, Purpose::Digest, None, &mut |_| {});
        self.profile.extend(stretch.clone());
        stretch
    }

    fn pool_digested_routes(&mut self) {
        self.profile.pool_routes(|index| self.sweep.options.wants_loop(index));
    }

    /// A finished trace may be from another boot or host, where this clock says nothing.
    fn live_limit(&self, now: u64) -> u64 {
        if self.folder().is_live() {
            self.clocks().trace_time(now).saturating_sub(LIVE_LAG)
        } else {
            u64::MAX
        }
    }

    /// What has been [followed](Self::follow) so far.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The stalls that were going on at the end of the last [`follow`](Self::follow). The profile
    /// gets them when they end.
    pub fn ongoing_stalls(&self) -> Vec<Stall> {
        self.sweep.ongoing_stalls()
    }

    /// The trace's folder.
    pub fn folder(&self) -> &Folder {
        self.sweep.reader.folder()
    }

    /// The start of the trace, on the trace's clock.
    pub(crate) fn origin(&self) -> u64 {
        self.sweep.origin
    }

    pub(crate) fn clocks(&self) -> &Clocks {
        self.sweep.reader.clocks()
    }

    pub(crate) fn take_windows(&mut self) -> Vec<Window> {
        std::mem::take(&mut self.windows)
    }

    /// All that was read up to `limit`, the segments that it can stand in for, and the indexes of
    /// its loops that had no segment left before.
    pub(crate) fn into_digested(mut self, limit: u64) -> (Profile, Vec<PathBuf>, Vec<usize>) {
        self.profile.detail_from = limit.saturating_sub(self.origin());
        let loops = self.sweep.reader.loops.iter_mut();
        let spent = loops.flat_map(|reader| reader.take_spent(limit)).collect();
        (self.profile, spent, self.sweep.gone())
    }

    /// Each moment at which the wall clock was read, with what it showed.
    pub(crate) fn into_clock_readings(self) -> Vec<(u64, u64)> {
        let origin = self.origin();
        let recorded = self.sweep.reader.into_wall_clock_readings().into_iter();
        let digested = self.profile.loops.into_iter().flat_map(|each| {
            each.clock_steps.into_iter().chain([(each.start, each.info.started_unix)])
        });
        recorded.map(|(at, time)| (at.saturating_sub(origin), time)).chain(digested).collect()
    }

    /// The last moment of the trace, found without analysing it.
    pub(crate) fn into_end(self) -> u64 {
        let origin = self.origin();
        let last = self.sweep.reader.into_last_time().unwrap_or(0);
        self.profile.end().max(last.saturating_sub(origin))
    }
}
