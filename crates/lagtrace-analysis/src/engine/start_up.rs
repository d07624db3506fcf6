//! Tells a program's start from its work.
//!
//! Start-up is the entry script and the loading of modules. Loaders wait for files and threads, so it
//! can take many turns. It is over once a callback of the user's runs, a client connects, or the loop
//! has gone a while without it.

use lagtrace_format::{Names, Phase, Ready};

use super::history::History;
use super::shares::NodeId;
use super::tree::{Account, Tree};
use crate::MILLISECOND;

const LONGEST_PAUSE: u64 = 500 * MILLISECOND;
/// The kind of callback that takes a new connection.
const ACCEPT: &str = "net.accept";

pub struct StartUp {
    /// False once the turn in which it ended has been counted.
    pub is_open: bool,
    /// When the last of its work ended.
    pub end: u64,
    over_at: u64,
    has_delayed_a_timer: bool,
}

/// How much of a stretch was start-up.
#[derive(Default)]
pub struct Split {
    pub loading: u64,
    /// The entry script's own work.
    pub script: u64,
}

impl StartUp {
    pub fn new(start: u64) -> Self {
        Self { is_open: true, end: start, over_at: u64::MAX, has_delayed_a_timer: false }
    }

    /// Takes note of a callback that starts.
    #[cold]
    pub fn see(&mut self, at: u64, account: &Account, ready: Ready, threshold: u64, names: &Names) {
        let is_users = !account.is_anonymous && account.key.phase != Phase::Main;
        if is_users || &*names[account.key.work].kind == ACCEPT {
            self.over_at = self.over_at.min(at);
        }
        if let Ready::Timer { deadline, .. } = ready {
            self.has_delayed_a_timer |= is_users && at.saturating_sub(deadline) > threshold;
        }
    }

    /// Splits the shares of a stretch that begins at `from`.
    pub fn split(
        &self,
        from: u64,
        shares: impl Iterator<Item = (NodeId, u64)>,
        tree: &Tree,
    ) -> Split {
        let mut split = Split::default();
        for (node, time) in shares {
            let node = &tree[node];
            let is_early_import = node.is_under_loader && from < self.over_at;
            if tree[node.account].is_start_up || is_early_import {
                *(if node.is_loading { &mut split.loading } else { &mut split.script }) += time;
            }
        }
        split
    }

    /// How much of a turn that has just ended is set apart from the loop's delay.
    #[cold]
    pub fn end_turn(
        &mut self,
        began: u64,
        at: u64,
        is_last: bool,
        history: &History,
        tree: &Tree,
    ) -> u64 {
        let pieces = history.between(began, at.min(self.over_at));
        let Split { loading, script } =
            self.split(began, pieces.map(|(start, end, node)| (node, end - start)), tree);
        if loading + script > 0 {
            self.end = at.min(self.over_at);
        } else if at - self.end > LONGEST_PAUSE {
            self.over_at = self.over_at.min(at);
        }
        self.is_open = self.over_at == u64::MAX;
        // A script that is the whole program, or that holds up the program's timers, is its work.
        let is_whole_program = is_last && self.is_open;
        if is_whole_program || self.has_delayed_a_timer { loading } else { loading + script }
    }

    /// Takes note of a wait that has just ended.
    pub fn end_wait(&mut self, at: u64) {
        if at - self.end > LONGEST_PAUSE {
            (self.over_at, self.is_open) = (self.over_at.min(at), false);
        }
    }
}
