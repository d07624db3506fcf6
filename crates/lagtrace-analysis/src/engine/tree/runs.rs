//! Counts the runs of callbacks in their accounts.
//!
//! With thousands of accounts, each visit to one misses the cache. So runs wait in lists, and are
//! counted in loops that are tight enough for the processor to wait for many misses at once.

use super::{Brief, MAX_PRECISE_ACCOUNTS, Tree};
use crate::engine::shares::AccountId;

/// Accounts beyond the precise ones share a list with this many neighbours,
const ACCOUNTS_PER_BACKLOG: usize = 512;
/// which is counted once it has this many runs.
const MAX_BACKLOG: usize = 4 << 10;
const MAX_DURATIONS: usize = 256;

/// Runs with their durations.
#[derive(Default)]
pub struct Backlogs {
    /// Those that neither their account nor its root has counted.
    by_neighbours: Vec<Vec<(AccountId, u32)>>,
    /// Those whose time the nodes have.
    durations: Vec<(AccountId, u64)>,
}

impl Backlogs {
    pub fn make_room_for(&mut self, newest: AccountId) {
        self.by_neighbours.resize_with(newest.0 as usize / ACCOUNTS_PER_BACKLOG + 1, Vec::new);
    }
}

impl Tree {
    /// Counts one run of a callback, all of whose time is its own.
    #[inline(always)]
    pub fn count_run(&mut self, brief: Brief, duration: u64) {
        match u32::try_from(duration) {
            Ok(duration) if brief.account.0 as usize >= MAX_PRECISE_ACCOUNTS => {
                let number = brief.account.0 as usize / ACCOUNTS_PER_BACKLOG;
                let backlog = &mut self.backlogs.by_neighbours[number];
                backlog.push((brief.account, duration));
                if backlog.len() == MAX_BACKLOG {
                    self.count_backlog(number);
                }
            }
            _ => {
                self[brief.account].duration.record(duration);
                self[brief.root].time += duration;
            }
        }
    }

    /// Counts one run of a callback whose time has been shared among nodes.
    #[inline]
    pub fn count_duration(&mut self, account: AccountId, duration: u64) {
        self.backlogs.durations.push((account, duration));
        if self.backlogs.durations.len() == MAX_DURATIONS {
            self.count_durations();
        }
    }

    /// Leaves no run uncounted.
    pub(super) fn count_backlogs(&mut self) {
        self.count_durations();
        for number in 0..self.backlogs.by_neighbours.len() {
            if !self.backlogs.by_neighbours[number].is_empty() {
                self.count_backlog(number);
            }
            self.backlogs.by_neighbours[number].shrink_to_fit();
        }
    }

    #[inline(never)]
    fn count_durations(&mut self) {
        for (account, duration) in self.backlogs.durations.drain(..) {
            self.accounts[account.0 as usize].duration.record(duration);
        }
    }

    #[inline(never)]
    fn count_backlog(&mut self, number: usize) {
        let neighbours = self.accounts.iter().skip(number * ACCOUNTS_PER_BACKLOG);
        for account in neighbours.take(ACCOUNTS_PER_BACKLOG) {
            account.duration.prefetch();
            std::hint::black_box(self.nodes[account.root.index()].time);
        }
        for (account, duration) in self.backlogs.by_neighbours[number].drain(..) {
            let account = &mut self.accounts[account.0 as usize];
            account.duration.record(duration.into());
            self.nodes[account.root.index()].time += u64::from(duration);
        }
    }
}
