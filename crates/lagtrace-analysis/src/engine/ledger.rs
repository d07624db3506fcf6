//! Splits the victims' lateness among those who held the loop, or the pool, meanwhile.

use std::cmp::Reverse;
use std::ops::Range;

use lagtrace_format::Names;
use rustc_hash::FxHashMap;

use super::blame::{self, Part};
use super::history::History;
use super::shares::{AccountId, Shares};
use super::tree::{Key, Tree};
use crate::{Delay, MAX_DELAYS_PER_SITE, MILLISECOND, OTHER, UNRECORDED};

/// A victim that is less late counts in the histograms and the flamegraph, but is not listed.
const MIN_LISTED_LATENESS: u64 = MILLISECOND;
/// The victims of this many sites are followed on each loop.
const MAX_VICTIM_SITES: usize = 200;
/// Further parts of one blame are lumped together.
const MAX_PARTS: usize = 32;

struct Victim {
    ran: u64,
    late: u64,
    scheduled: Option<u64>,
    /// Worked out as late as possible, since most victims are soon pushed out by worse ones.
    parts: Option<Vec<Part>>,
}

pub struct Ledger {
    pub history: History,
    /// Each site's worst, longest first.
    victims: FxHashMap<AccountId, Vec<Victim>>,
    /// A site that is not yet followed needs a victim this late.
    entry_lateness: u64,
    /// The account of many small parts taken together.
    pub others: AccountId,
}

impl Ledger {
    pub fn new(base_key: Key, tree: &mut Tree, names: &mut Names) -> Self {
        let [unrecorded, others] =
            [UNRECORDED, OTHER].map(|kind| tree.siteless(base_key, kind, names));
        let history = History::new(tree[unrecorded].root, tree[others].root);
        Self { history, victims: FxHashMap::default(), entry_lateness: 0, others }
    }

    #[inline]
    pub fn add_victim(&mut self, account: AccountId, ready: u64, ran: u64, scheduled: Option<u64>) {
        let late = ran.saturating_sub(ready);
        if late > 0 {
            self.history.charge(ready, ran);
        }
        if late >= MIN_LISTED_LATENESS {
            self.consider(account, ran, late, scheduled);
        }
    }

    fn consider(&mut self, account: AccountId, ran: u64, late: u64, scheduled: Option<u64>) {
        let victim = || Victim { ran, late, scheduled, parts: None };
        if let Some(worst) = self.victims.get_mut(&account) {
            if worst.get(MAX_DELAYS_PER_SITE - 1).is_none_or(|mildest| mildest.late < late) {
                worst.truncate(MAX_DELAYS_PER_SITE - 1);
                worst.insert(worst.partition_point(|other| other.late >= late), victim());
            }
        } else if late > self.entry_lateness {
            self.victims.insert(account, vec![victim()]);
            if self.victims.len() >= 2 * MAX_VICTIM_SITES {
                self.drop_mildest_sites();
            }
        }
    }

    pub fn worst_waits(&self) -> impl Iterator<Item = Range<u64>> {
        self.victims.values().flatten().map(|victim| victim.ran - victim.late..victim.ran)
    }

    fn drop_mildest_sites(&mut self) {
        if self.victims.len() <= MAX_VICTIM_SITES {
            return;
        }
        let rank = |account: AccountId, worst: &[Victim]| (Reverse(worst[0].late), account);
        let mut ranks: Vec<_> =
            self.victims.iter().map(|(&account, worst)| rank(account, worst)).collect();
        let first_dropped = *ranks.select_nth_unstable(MAX_VICTIM_SITES).1;
        self.victims.retain(|&account, worst| rank(account, worst) < first_dropped);
        self.entry_lateness = first_dropped.0.0;
    }

    /// Keeps the history near `exact` exact pieces, working out the blame that needs the older ones.
    #[inline]
    pub fn trim(&mut self, exact: usize, tree: &mut Tree) {
        if let Some(cut) = self.history.overflow(exact) {
            self.work_out_blame(cut, tree);
            self.history.coarsen(cut, tree);
        }
    }

    fn work_out_blame(&mut self, ran_before: u64, tree: &Tree) {
        self.drop_mildest_sites();
        for victim in self.victims.values_mut().flatten().filter(|victim| victim.ran <= ran_before)
        {
            victim.parts.get_or_insert_with(|| {
                let shares =
                    self.history.sampled_shares(victim.ran - victim.late, victim.ran, tree);
                parts_of(&shares, self.others, tree)
            });
        }
    }

    /// Hands over the victims since the last call.
    pub fn drain_into(
        &mut self,
        delays: &mut Vec<Delay>,
        origin: u64,
        tree: &mut Tree,
        names: &Names,
    ) {
        self.history.settle(tree);
        self.work_out_blame(u64::MAX, tree);
        self.entry_lateness = 0;
        let blame = |part: Part| part.blame(tree, names);
        for (account, worst) in self.victims.drain() {
            let key = tree[account].key;
            delays.extend(worst.into_iter().map(|victim| Delay {
                loop_index: key.loop_index as usize,
                victim: names[key.work].clone(),
                ran: victim.ran.saturating_sub(origin),
                late: victim.late,
                scheduled: victim.scheduled,
                in_pool: key.in_pool,
                blame: victim.parts.into_iter().flatten().map(blame).collect(),
            }));
        }
    }
}

/// The largest parts of some shares, and the others as one.
pub fn parts_of(shares: &Shares, others: AccountId, tree: &Tree) -> Vec<Part> {
    let mut parts = blame::parts(shares, tree);
    if parts.len() > MAX_PARTS {
        let mut time = parts.drain(MAX_PARTS..).map(|part| part.time).sum();
        time +=
            parts.extract_if(.., |part| part.account == others).map(|part| part.time).sum::<u64>();
        let lump =
            Part { account: others, culprit: None, time, line: None, node: tree[others].root };
        parts.insert(parts.partition_point(|part| part.time >= time), lump);
    }
    parts.shrink_to_fit();
    parts
}
