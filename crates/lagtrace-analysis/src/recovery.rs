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
    /// How many loops there were at that look, or at the first. An analyzer that has just been opened
    /// has as few as can be.
    accepted_loops: Option<usize>,
}

impl Recovery {
    /// A stall is longer than `threshold`.
    pub fn new(threshold: u64) -> Self {
        Self { threshold, accepted_loss: 0, accepted_loops: None }
    }

    /// An analyzer that has read nothing but the digest.
    pub fn open(&self, folder: Folder) -> Result<Analyzer, Error> {
        let (threshold, names) = (self.threshold, SiteNames::of(&folder).names());
        Analyzer::open(folder, Options { threshold, names, ..Options::default() })
    }

    /// A successor for an analyzer that has just missed something, if one can do better. `now` is the
    /// time on the monotonic clock.
    pub fn replace(&mut self, old: &Analyzer, now: u64) -> Result<Option<Analyzer>, Error> {
        let mut successor = None;
        // A successor can itself miss segments, if they are dropped while it is being opened.
        while let Some(better) = self.improve_on(successor.as_ref().unwrap_or(old), now)? {
            successor = Some(better);
        }
        Ok(successor)
    }

    fn improve_on(&mut self, old: &Analyzer, now: u64) -> Result<Option<Analyzer>, Error> {
        let (loss, loops) = (missing_time(old.profile()), old.profile().loops.len());
        // Only the digest folds the loops that have ended.
        let most_loops = *self.accepted_loops.get_or_insert(loops) + MAX_NEW_LOOPS;
        if loss <= self.accepted_loss && loops <= most_loops {
            return Ok(None);
        }
        let mut fresh = self.open(old.folder().clone())?;
        fresh.follow(now)?;
        let (fresh_loss, fresh_loops) =
            (missing_time(fresh.profile()), fresh.profile().loops.len());
        // A trace that was begun anew has forgotten the loops of the recordings before.
        if fresh.origin() != old.origin() || fresh_loss >= loss && fresh_loops >= loops {
            (self.accepted_loss, self.accepted_loops) = (loss, Some(loops));
            return Ok(None);
        }
        (self.accepted_loss, self.accepted_loops) =
            (self.accepted_loss.min(fresh_loss), Some(fresh_loops));
        Ok(Some(fresh))
    }
}

fn missing_time(profile: &Profile) -> u128 {
    profile.loops.iter().map(|on| u128::from(on.missing)).sum()
}
