//! Makes up for segments that the size cap dropped before a follower read them.

use lagtrace_format::Folder;

use crate::{Analyzer, Error, Options, Profile, SiteNames};

/// Opens the analyzers that follow one live trace. A new one starts from the digest, and so has what
/// an old one missed.
pub struct Recovery {
    threshold: u64,
    /// Missing time that has been looked for already.
    accepted_loss: u128,
}

impl Recovery {
    /// A stall is longer than `threshold`.
    pub fn new(threshold: u64) -> Self {
        Self { threshold, accepted_loss: 0 }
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
        if loss <= self.accepted_loss {
            return Ok(None);
        }
        let mut fresh = self.open(old.folder().clone())?;
        fresh.follow(now)?;
        // A trace that was begun anew has forgotten the loops of the recordings before.
        let is_better = loop_ids(fresh.profile()).starts_with(&loop_ids(old.profile()))
            && missing_time(fresh.profile()) < loss;
        self.accepted_loss = if is_better { 0 } else { loss };
        Ok(is_better.then_some(fresh))
    }
}

fn missing_time(profile: &Profile) -> u128 {
    profile.loops.iter().map(|on| u128::from(on.missing)).sum()
}

fn loop_ids(profile: &Profile) -> Vec<String> {
    profile.loops.iter().map(|on| on.info.id()).collect()
}
