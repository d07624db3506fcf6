//! Analyses the part of some traces that was asked for, and merges the results.

use std::path::PathBuf;

use lagtrace_format::{Folder, Names, Phase};

use crate::{
    Analyzer, DEFAULT_THRESHOLD, Error, Observer, Options, Profile, SiteNames, Slice, Subjects,
    WallClock, is_among,
};

/// An error lists this many of the routes that there are.
const MAX_SUGGESTED: usize = 10;

/// A smaller trace is read before a second thread would be of use.
const MIN_BYTES_TO_SHARE: u64 = 2 << 20;
/// Each has its own copy of the names.
const MAX_THREADS: usize = 4;

/// One end of a range of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// Nanoseconds from the start of the trace.
    Elapsed(u64),
    /// Nanoseconds since 1970.
    WallClock(u64),
}

impl Bound {
    /// In nanoseconds from the start of this trace.
    fn moment_in(self, folder: &Folder) -> Result<u64, Error> {
        let time = match self {
            Self::Elapsed(moment) => return Ok(moment),
            Self::WallClock(time) => time,
        };
        match WallClock::of(folder)?.moments_at(time)[..] {
            [] => Err(Error::NoWallClock),
            [moment] => Ok(moment),
            [first, second, ..] => {
                Err(Error::AmbiguousTime([first, second].map(|moment| moment as f64 / 1e9)))
            }
        }
    }
}

/// The part of a trace to look at.
#[derive(Clone, Debug)]
pub struct Scope {
    /// A stall is longer than this.
    pub threshold: u64,
    /// Leaves out what ended before this moment.
    pub from: Option<Bound>,
    /// Stops at this moment.
    pub to: Option<Bound>,
    /// Only the loops at these indexes, if there are any.
    pub loops: Vec<usize>,
    /// Only these phases, if there are any.
    pub phases: Vec<Phase>,
    /// Only [these routes](Profile::retain_routes), if there are any.
    pub routes: Vec<String>,
}

impl Default for Scope {
    fn default() -> Self {
        let threshold = DEFAULT_THRESHOLD;
        Self {
            threshold,
            from: None,
            to: None,
            loops: Vec::new(),
            phases: Vec::new(),
            routes: Vec::new(),
        }
    }
}

/// What a reading gives beside the usual profile.
enum Extra<'a> {
    Nothing,
    Timeline,
    Observer(&'a mut dyn Observer),
}

/// Traces that are to be read as one.
pub struct Traces {
    /// Their loops are numbered in this order.
    pub folders: Vec<Folder>,
    /// The part of them to look at.
    pub scope: Scope,
    /// The time on the monotonic clock. A trace that is still being written is read up to it.
    pub now: Option<u64>,
    /// A folder with the programs' code, to [quote from](crate::Sources::checkout).
    pub checkout: Option<PathBuf>,
    /// Is told from time to time which share of a reading is done, and 1 at its end.
    pub progress: Box<dyn Fn(f64)>,
}

impl Traces {
    /// All of these traces.
    pub fn new(folders: Vec<Folder>) -> Self {
        Self {
            folders,
            scope: Scope::default(),
            now: None,
            checkout: None,
            progress: Box::new(|_| {}),
        }
    }

    /// The moments of one of them between which the scope lies.
    pub fn range_in(&self, folder: &Folder) -> Result<(u64, Option<u64>), Error> {
        let [from, to] = [self.scope.from, self.scope.to]
            .map(|bound| bound.map(|bound| bound.moment_in(folder)));
        Ok((from.transpose()?.unwrap_or(0), to.transpose()?))
    }

    /// Their first and last time, in nanoseconds since 1970, if they have a wall clock.
    pub fn span(&self) -> Result<Option<(u64, u64)>, Error> {
        let spans: Vec<_> =
            self.folders.iter().map(WallClock::span_of).collect::<Result<_, _>>()?;
        Ok(spans.into_iter().flatten().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))))
    }

    /// Reads them.
    pub fn analyse(&self) -> Result<Profile, Error> {
        self.read(Extra::Nothing)
    }

    /// Also makes each loop's [tracks](crate::Tracks), and the [heat maps](crate::HeatMaps).
    pub fn analyse_with_timeline(&self) -> Result<Profile, Error> {
        self.read(Extra::Timeline)
    }

    /// Also shows `observer` the slices in scope, with the loop indexes that the profile has. Its
    /// loops [have no sites](crate::LoopProfile::forget_sites), and its routes only their names.
    pub fn observe(&self, observer: &mut dyn Observer) -> Result<Profile, Error> {
        self.read(Extra::Observer(observer))
    }

    fn read(&self, extra: Extra) -> Result<Profile, Error> {
        let mut loops = self.scope.loops.clone();
        loops.sort_unstable();
        loops.dedup();
        let merged = self.merge(&loops, extra);
        (self.progress)(1.0);
        let mut merged = merged?;
        match loops.last() {
            Some(&index) if index >= merged.loops.len() => {
                return Err(Error::NoSuchLoop { index, count: merged.loops.len() });
            }
            Some(_) => merged.retain_loops(&loops),
            None => {}
        }
        if !self.scope.phases.is_empty() {
            merged.retain_phases(&self.scope.phases);
        }
        if !self.scope.routes.is_empty() {
            let known = &merged.routes;
            let is_known = |route: &&String| {
                known.iter().any(|own| is_among(&own.name, std::slice::from_ref(route)))
            };
            if let Some(route) = self.scope.routes.iter().find(|route| !is_known(route)) {
                let known =
                    known.iter().take(MAX_SUGGESTED).map(|route| route.name.to_string()).collect();
                return Err(Error::NoSuchRoute { route: route.clone(), known });
            }
            merged.retain_routes(&self.scope.routes);
        }
        Ok(merged)
    }

    /// `loops` are those in scope, in order, or none for all.
    fn merge(&self, loops: &[usize], mut extra: Extra) -> Result<Profile, Error> {
        let Scope { threshold, phases, routes, .. } = self.scope.clone();
        let (subjects, has_timeline) =
            (Subjects { phases, routes }, matches!(extra, Extra::Timeline));
        let mut merged = Profile::default();
        merged.sources.checkout.clone_from(&self.checkout);
        for (done, folder) in self.folders.iter().enumerate() {
            let (site_names, (from, to)) = (SiteNames::of(folder), self.range_in(folder)?);
            let (now, offset) = (self.now, merged.loops.len());
            let open = || {
                let own_loops = loops.iter().filter_map(|index| index.checked_sub(offset));
                let only_loops = (!loops.is_empty()).then(|| own_loops.collect());
                let (timeline, names) =
                    (has_timeline.then(|| subjects.clone()), site_names.names());
                let options = Options { threshold, from, to, now, only_loops, timeline, names };
                Analyzer::open(folder.clone(), options)
            };
            let count = self.folders.len() as f64;
            let progress = |share: f64| (self.progress)((done as f64 + share.min(0.999)) / count);
            let mut profile = match &mut extra {
                Extra::Observer(observer) => {
                    let mut in_scope = |slice: Slice, names: &Names| {
                        let index = slice.loop_index + offset;
                        let index =
                            if loops.is_empty() { Ok(index) } else { loops.binary_search(&index) };
                        if let (Ok(loop_index), true) = (index, subjects.include(&slice, names)) {
                            observer.observe(Slice { loop_index, ..slice }, names);
                        }
                    };
                    open()?.read_rest(Some(&mut in_scope), progress)
                }
                Extra::Nothing | Extra::Timeline => read_in_parts(&open, progress)?,
            };
            if has_timeline {
                profile.finish_timeline();
            }
            site_names.add_caveats(&mut profile);
            let is_whole = from == 0 && to.is_none();
            merged.coverage.add(folder.unrecorded(), &profile.loops, is_whole);
            merged.append(profile);
            merged.sources.add(folder);
        }
        if self.folders.len() > 1 {
            merged.thin_timeline();
        }
        Ok(merged)
    }
}

/// Shares the loops of a large trace among the cores.
fn read_in_parts(
    open: &(dyn Fn() -> Result<Analyzer, Error> + Sync),
    progress: impl Fn(f64),
) -> Result<Profile, Error> {
    let first = open()?;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let count = match first.folder().bytes() {
        0..MIN_BYTES_TO_SHARE => 1,
        _ => first.most_parts().min(cores).min(MAX_THREADS),
    };
    std::thread::scope(|scope| {
        let read = |part| {
            scope.spawn(move || {
                Ok::<_, Error>(open()?.keep_to_part(part, count).read_rest(None, |_| {}))
            })
        };
        let others: Vec<_> = (1..count).map(read).collect();
        let mut profile =
            first.keep_to_part(0, count).read_rest(None, |share| progress(share * count as f64));
        for other in others {
            profile.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(profile)
    })
}
