//! Follows a trace that is being written, and keeps its last seconds apart from the rest.

use std::cmp::Reverse;

use crate::{Analyzer, Error, Flame, MILLISECOND, Profile, Stall};

/// The recent past is the half that is being filled and the full one before it.
const HALF_WINDOW: u64 = 5_000 * MILLISECOND;
const MAX_LATEST_STALLS: usize = 20;

/// A live trace, with a window on its last five to ten seconds.
pub struct Live {
    analyzer: Analyzer,
    older: Profile,
    newer: Profile,
    /// When `newer` was begun, on the monotonic clock.
    newer_since: u64,
    latest_stalls: Vec<Stall>,
}

impl Live {
    /// Reads all that the trace has by `now`, which is the time on the monotonic clock.
    pub fn new(mut analyzer: Analyzer, now: u64) -> Result<Self, Error> {
        let newer_since = now.saturating_sub(HALF_WINDOW);
        analyzer.follow(newer_since)?;
        let latest_stalls = analyzer.profile().stalls.clone();
        let (older, newer) = Default::default();
        let mut live = Self { analyzer, older, newer, newer_since, latest_stalls };
        live.follow(now)?;
        Ok(live)
    }

    /// Reads what the trace has gained.
    pub fn follow(&mut self, now: u64) -> Result<(), Error> {
        // The window is copied for each view, so it leaves out the bulk that no view needs.
        let stretch = self.analyzer.follow_with(now, |stretch| {
            let mut light = Profile { delays: Vec::new(), ..stretch.clone() };
            light.loops.iter_mut().for_each(|on| on.flame = Flame::default());
            light
        })?;
        self.latest_stalls.extend(stretch.stalls.iter().cloned());
        self.latest_stalls.sort_by_key(|stall| Reverse(stall.start));
        self.latest_stalls.truncate(MAX_LATEST_STALLS);
        self.newer.extend(stretch);
        if now.saturating_sub(self.newer_since) >= HALF_WINDOW {
            (self.older, self.newer_since) = (std::mem::take(&mut self.newer), now);
        }
        Ok(())
    }

    /// Goes on with another analyzer that has followed the same trace up to now. The window starts
    /// anew if that one numbers its loops differently.
    pub fn go_on_with(&mut self, analyzer: Analyzer) {
        let ids = |analyzer: &Analyzer| {
            analyzer.profile().loops.iter().map(|each| each.info.id()).collect::<Vec<_>>()
        };
        if !ids(&analyzer).starts_with(&ids(&self.analyzer)) {
            (self.older, self.newer) = Default::default();
            self.latest_stalls = analyzer.profile().stalls.clone();
        }
        self.analyzer = analyzer;
    }

    /// Has the whole run's profile, and the stalls that are going on.
    pub fn analyzer(&self) -> &Analyzer {
        &self.analyzer
    }

    /// The last five to ten seconds, without flames or delays. Its loops have the indexes of the
    /// whole run's.
    pub fn recent(&self) -> Profile {
        let mut recent = self.older.clone();
        recent.extend(self.newer.clone());
        // A turn counts once it ends, and the delay of a loop that hangs must not read as 0.
        for stall in self.analyzer.ongoing_stalls() {
            if let Some(on) = recent.loops.get_mut(stall.loop_index) {
                on.turns.record(stall.duration);
            }
        }
        recent
    }

    /// The last stalls that have ended, latest first.
    pub fn latest_stalls(&self) -> &[Stall] {
        &self.latest_stalls
    }
}
