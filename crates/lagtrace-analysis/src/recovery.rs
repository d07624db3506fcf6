//! Makes up for segments that the size cap dropped before a follower read them.

use lagtrace_format::Folder;

use crate::{Analyzer, Error, Options, Profile, SiteNames};

/// An analyzer is replaced after this many, by one in which the old ones are folded.
const MAX_NEW_LOOPS: usize = 512;

/// Opens the analyzers that follow one live trace. A new one starts from the digest, and so has what
/// an old one missed.
pub struct Recovery {
    threshold: u64,
    /// Missing time that has been looked for already.
    accepted_loss: u128,
    /// How many loops there were at that look.
    accepted_loops: usize,
}

impl Recovery {
    /// A stall is longer than `threshold`.
    pub fn new(threshold: u64) -> Self {
        Self { threshold, accepted_loss: 0, accepted_loops: 0 }
    }

    /// An analyzer that has read nothing but the digest.
    pub fn open(&self, folder: Folder) -> Result<Analyzer<'static>, Error> {
        let (threshold, names) = (self.threshold, SiteNames::of(&folder).names());
        Analyzer::open(folder, Options { threshold, names, ..Options::default() })
    }

    /// A successor for an analyzer that has just missed something, if one can do better. `now` is the
    /// time on the monotonic clock.
    pub fn replace(
        &mut self,
        old: &Analyzer,
        now: u64,
    ) -> Result<Option<Analyzer<'static>>, Error> {
        let loss = missing_time(old.profile());
        // Only the digest folds the loops that have ended.
        let has_grown = old.profile().loops.len() > self.accepted_loops + MAX_NEW_LOOPS;
        if loss <= self.accepted_loss && !has_grown {
            return Ok(None);
        }
        let mut fresh = self.open(old.folder().clone())?;
        fresh.follow(now)?;
        // A trace that was begun anew has forgotten the loops of the recordings before.
        let is_better = fresh.origin() == old.origin()
            && (missing_time(fresh.profile()) < loss
                || fresh.profile().loops.len() < old.profile().loops.len());
        let kept = if is_better { fresh.profile() } else { old.profile() };
        (self.accepted_loss, self.accepted_loops) = (missing_time(kept), kept.loops.len());
        Ok(is_better.then_some(fresh))
    }
}

fn missing_time(profile: &Profile) -> u128 {
    profile.loops.iter().map(|on| u128::from(on.missing)).sum()
}
