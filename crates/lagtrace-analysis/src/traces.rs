//! Analyses the part of some traces that was asked for, and merges the results.

use lagtrace_format::{Folder, Names, Phase};

use crate::{Analyzer, DEFAULT_THRESHOLD, Error, Observer, Options, Profile, SiteNames, Slice};

/// The part of a trace to look at. Moments count from the start of the trace.
#[derive(Clone, Debug)]
pub struct Scope {
    /// A stall is longer than this.
    pub threshold: u64,
    /// Leaves out what ended before this moment.
    pub from: Option<u64>,
    /// Stops at this moment.
    pub to: Option<u64>,
    /// Only the loops at these indexes, if there are any.
    pub loops: Vec<usize>,
    /// Only these phases, if there are any.
    pub phases: Vec<Phase>,
}

impl Default for Scope {
    fn default() -> Self {
        let threshold = DEFAULT_THRESHOLD;
        Self { threshold, from: None, to: None, loops: Vec::new(), phases: Vec::new() }
    }
}

/// Traces that are to be read as one.
pub struct Traces {
    /// Their loops are numbered in this order.
    pub folders: Vec<Folder>,
    /// The part of them to look at.
    pub scope: Scope,
    /// The time on the monotonic clock. A trace that is still being written is read up to it.
    pub now: Option<u64>,
    /// Is told from time to time which share of a reading is done, and 1 at its end.
    pub progress: Box<dyn Fn(f64)>,
}

impl Traces {
    /// All of these traces.
    pub fn new(folders: Vec<Folder>) -> Self {
        Self { folders, scope: Scope::default(), now: None, progress: Box::new(|_| {}) }
    }

    /// Reads them.
    pub fn analyse(&self) -> Result<Profile, Error> {
        self.read(None)
    }

    /// Also shows `observer` the slices in scope, with the loop indexes that the profile has.
    pub fn observe(&self, observer: &mut dyn Observer) -> Result<Profile, Error> {
        self.read(Some(observer))
    }

    fn read(&self, observer: Option<&mut dyn Observer>) -> Result<Profile, Error> {
        let mut loops = self.scope.loops.clone();
        loops.sort_unstable();
        loops.dedup();
        let merged = self.merge(&loops, observer);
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
        Ok(merged)
    }

    fn merge(
        &self,
        loops: &[usize],
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<Profile, Error> {
        let Scope { threshold, from, to, ref phases, .. } = self.scope;
        let mut merged = Profile::default();
        for (done, folder) in self.folders.iter().enumerate() {
            let site_names = SiteNames::of(folder);
            let (from, names) = (from.unwrap_or(0), site_names.names());
            let options = Options { threshold, from, to, now: self.now, names };
            let is_observed = observer.is_some();
            let mut in_scope = |mut slice: Slice, names: &Names| {
                slice.loop_index += merged.loops.len();
                if !loops.is_empty() {
                    let Ok(index) = loops.binary_search(&slice.loop_index) else { return };
                    slice.loop_index = index;
                }
                if let Some(observer) = &mut observer
                    && (phases.is_empty() || phases.contains(&slice.phase))
                {
                    observer.observe(slice, names);
                }
            };
            let mut analyzer = Analyzer::open(folder.clone(), options)?;
            if is_observed {
                analyzer = analyzer.observed_by(&mut in_scope);
            }
            let count = self.folders.len() as f64;
            let progress = |share: f64| (self.progress)((done as f64 + share.min(0.999)) / count);
            let mut profile = analyzer.finish_with_progress(progress);
            site_names.add_caveats(&mut profile);
            let is_whole = from == 0 && to.is_none();
            merged.coverage.add(folder.unrecorded(), &profile.loops, is_whole);
            merged.append(profile);
        }
        Ok(merged)
    }
}
