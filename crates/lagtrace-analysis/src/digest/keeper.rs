//! Digests and drops a live trace's oldest segments.

use lagtrace_format::{Clocks, Folder};

use super::{Digest, MAX_BYTES, Window, folding, windows};
use crate::{Analyzer, Error, MILLISECOND, Options, SiteNames};

/// Notes on the last moments may be still to come.
const MIN_AGE: u64 = 50 * MILLISECOND;
/// The digest takes this part of the cap at most. While it is replaced there are two.
const CAP_PER_DIGEST: u64 = 8;

/// Keeps one live trace under its size cap. It remembers nothing that grows with the trace.
pub struct Keeper {
    folder: Folder,
    /// Made when the trace first grows too large.
    names: Option<SiteNames>,
    clocks: Option<Clocks>,
    /// On the trace's clock.
    digested_until: u64,
}

impl Keeper {
    /// It reads nothing until there is something to drop.
    pub fn new(folder: Folder) -> Self {
        Self { folder, names: None, clocks: None, digested_until: 0 }
    }

    /// Once the trace fills three quarters of its cap, digests and drops its oldest segments until
    /// it fills about half. `now` is the time on the monotonic clock.
    ///
    /// Gives the bytes that the trace may grow by before there is more to do.
    pub fn tidy(&mut self, now: u64) -> Result<u64, Error> {
        let (cap, load) = (self.folder.max_bytes(), self.folder.load());
        if let Some(room) = (cap / 4 * 3).checked_sub(load) {
            return Ok(room);
        }
        let clocks = match self.clocks.take() {
            Some(clocks) => clocks,
            None => Analyzer::open(self.folder.clone(), Options::default())?.clocks().clone(),
        };
        let now = clocks.trace_time(now);
        let until = self.folder.time_that_frees(load - cap / 2, &clocks).unwrap_or(0);
        self.clocks = Some(clocks);
        let until = until.min(now.saturating_sub(MIN_AGE));
        if until > self.digested_until {
            self.digest(until, now)?;
        }
        Ok(0)
    }

    fn digest(&mut self, until: u64, now: u64) -> Result<(), Error> {
        let names = self.names.get_or_insert_with(|| SiteNames::of(&self.folder)).names();
        let mut analyzer =
            Analyzer::open(self.folder.clone(), Options { names, ..Options::default() })?;
        let (origin, clocks) = (analyzer.origin(), analyzer.clocks().clone());
        let (start, end) = (analyzer.profile().detail_from, until.saturating_sub(origin));
        self.digested_until = until;
        if end <= start {
            return Ok(());
        }
        let mut windows = analyzer.take_windows();
        let mut from = start;
        while from < end {
            let age = now.saturating_sub(origin + from);
            let to = windows::end_of_new(from, end - start, age, analyzer.profile()).min(end);
            let window = Window::of(from, to, analyzer.advance_to(origin + to));
            windows::add(&mut windows, window, analyzer.profile());
            from = to;
        }

        let (mut profile, spent, gone) = analyzer.into_digested(until);
        folding::fold_old_loops(&mut profile, &gone);
        self.clocks = Some(clocks.clone());
        let budget = (self.folder.max_bytes() / CAP_PER_DIGEST).min(MAX_BYTES);
        Digest { origin, clocks, profile, windows }.store(&self.folder, budget)?;
        // A recorder that saw the trace overflow may have dropped some already.
        spent.into_iter().for_each(|segment| _ = std::fs::remove_file(segment));
        Ok(())
    }
}
