//! Looks up a trace's names while its files are at hand, and keeps the results in it.
//!
//! So the trace reads the same after a rebuild and on another machine, even if it is copied while it
//! is being written, or its recording is killed.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lagtrace_format::{Error, Event, Folder, LoopInfo, Names, Origin, Reader, SiteId, StackId};
use rustc_hash::FxHashSet;

use crate::{SiteNames, Sources};

const PAUSE: Duration = Duration::from_secs(3);
/// All names are written again for each new one, so many of them are kept less often.
const REST_PER_KEEPING: u32 = 100;

/// Follows one trace.
pub struct NameKeeper {
    site_names: SiteNames,
    names: Names,
    reader: Reader,
    sources: Sources,
    seen_stacks: FxHashSet<StackId>,
    seen_sites: FxHashSet<SiteId>,
    kept_names: usize,
    last_look: Instant,
    next_keeping: Instant,
}

impl NameKeeper {
    /// Starts from the results that the trace has kept.
    pub fn new(folder: &Folder) -> Result<Self, Error> {
        let (site_names, mut sources) = (SiteNames::of(folder), Sources::default());
        sources.add(folder);
        let (names, reader) = (site_names.names(), Reader::open(folder.clone())?);
        let (seen_stacks, seen_sites) = Default::default();
        Ok(Self {
            site_names,
            names,
            reader,
            sources,
            seen_stacks,
            seen_sites,
            kept_names: 0,
            last_look: Instant::now(),
            next_keeping: Instant::now(),
        })
    }

    /// Looks up what the trace has gained, unless it has just done so.
    pub fn catch_up_now_and_then(&mut self) -> Result<(), Error> {
        if self.last_look.elapsed() < PAUSE {
            return Ok(());
        }
        self.last_look = Instant::now();
        self.catch_up()
    }

    fn catch_up(&mut self) -> Result<(), Error> {
        self.reader.refresh()?;
        let mut has_learnt = false;
        for index in 0..self.reader.loops.len() {
            let sites = self.read_new_sites(index);
            let info = self.reader.loops[index].info.clone();
            has_learnt |= self.learn(&sites, &info);
        }
        if has_learnt {
            self.sources.keep(self.reader.folder())?;
        }
        let now = Instant::now();
        if now >= self.next_keeping && self.kept_names != self.names.count() {
            self.kept_names = self.names.count();
            self.site_names.keep()?;
            self.next_keeping = now + now.elapsed() * REST_PER_KEEPING;
        }
        Ok(())
    }

    /// Catches up with a finished trace, and removes the source maps that its recorders left in it.
    pub fn finish(mut self) -> Result<(), Error> {
        self.next_keeping = Instant::now();
        let caught_up = self.catch_up();
        // A map holds source code, which does not belong in a trace.
        self.reader.folder().discard_kept(lagtrace_format::source_maps::INLINE_MAP).and(caught_up)
    }

    /// The sites that a report may quote, or take advice from.
    fn read_new_sites(&mut self, index: usize) -> Vec<SiteId> {
        let (mut stacks, mut is_started) = (Vec::new(), Vec::<bool>::new());
        let mut works = Vec::new();
        let reader = &mut self.reader.loops[index];
        reader.read_until(
            u64::MAX,
            &mut self.names,
            #[inline(always)]
            |record, _| match record.event {
                Event::Start { work, .. } | Event::Job { work, .. } => {
                    if is_started.len() <= work.index() {
                        is_started.resize(work.index() + 1, false);
                    }
                    if !std::mem::replace(&mut is_started[work.index()], true) {
                        works.push(work);
                    }
                }
                Event::Sample { stack: Some(stack), .. } | Event::Allocation { stack, .. } => {
                    stacks.extend(self.seen_stacks.insert(stack).then_some(stack));
                }
                _ => {}
            },
        );
        while reader.next_of_requests(u64::MAX, &mut self.names).is_some() {}
        reader.take_spent(u64::MAX);

        let names = &mut self.names;
        let mut sites: Vec<_> =
            works.into_iter().map(|work| names.site(&names[work].site.clone())).collect();
        for stack in stacks {
            // Packages by the thousand are only ever seen being loaded, and are not worth reading.
            let is_loading =
                names.frames(Some(stack)).any(|site| names[site].origin == Origin::Loader);
            sites.extend(
                names
                    .frames(Some(stack))
                    .filter(|&site| !is_loading || names[site].origin == Origin::User),
            );
        }
        sites.retain(|&site| {
            matches!(names[site].origin, Origin::User | Origin::Library)
                && self.seen_sites.insert(site)
        });
        sites
    }

    fn learn(&mut self, sites: &[SiteId], info: &LoopInfo) -> bool {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for site in sites.iter().map(|&site| &self.names[site]) {
            by_file.entry((&site.file, site.stamp)).or_default().push(site);
        }
        let mut has_learnt = false;
        for sites in by_file.values() {
            has_learnt |=
                self.sources.learn(sites, info, |file| self.site_names.mapped_source(file));
        }
        has_learnt
    }
}
