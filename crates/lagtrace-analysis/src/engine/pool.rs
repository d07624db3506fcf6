//! Blames the wait for a thread of the worker pool.
//!
//! The time up to a job's end is that job's, since its end is what freed a thread for the next.

use lagtrace_format::{Names, WorkId, kind};

use super::Context;
use super::ledger::Ledger;
use super::shares::NodeId;
use super::stall_log::Found;
use super::tree::{Key, Role};
use crate::Cause;

/// Jobs that waited above the threshold, one overlapping the next. They make one stall.
#[derive(Clone, Copy)]
struct Backlog {
    /// Of the job that waited longest.
    queued: u64,
    waited: u64,
    /// When the last of them got a thread.
    until: u64,
}

pub struct Pool {
    pub ledger: Ledger,
    base_key: Key,
    /// Holds the pool while no job is known to.
    nobody: NodeId,
    last_finish: u64,
    backlog: Option<Backlog>,
}

impl Pool {
    pub fn new(base_key: Key, context: &mut Context, names: &mut Names) -> Self {
        let base_key = Key { in_pool: true, ..base_key };
        let nobody = context.tree.siteless(base_key, kind::LOOP, names);
        let ledger = Ledger::new(base_key, &mut context.tree, names);
        Self { ledger, base_key, nobody: context.tree[nobody].root, last_finish: 0, backlog: None }
    }

    pub fn add_job(
        &mut self,
        work: WorkId,
        [queued, started, finished]: [u64; 3],
        context: &mut Context,
        names: &Names,
    ) {
        let id = context.tree.account(Key { work, ..self.base_key }, names);
        let account = &mut context.tree[id];
        let waited = started - queued;
        account.duration.record(finished - started);
        account.queue.iter_mut().for_each(|queue| queue.record(waited));

        if started > self.last_finish {
            self.ledger.history.push(self.last_finish, self.nobody);
        }
        if finished > self.last_finish {
            self.ledger.history.push(started.max(self.last_finish), account.root);
            self.last_finish = finished;
        }
        self.ledger.add_victim(id, queued, started, None);

        if waited > context.threshold {
            if self.backlog.is_some_and(|backlog| queued > backlog.until) {
                self.end_backlog(context);
            }
            let backlog = self.backlog.get_or_insert(Backlog { queued, waited, until: started });
            backlog.until = backlog.until.max(started);
            if waited > backlog.waited {
                (backlog.queued, backlog.waited) = (queued, waited);
            }
        }
    }

    pub fn end_backlog(&mut self, context: &mut Context) {
        let Some(Backlog { queued, waited, .. }) = self.backlog.take() else { return };
        let shares = self.ledger.history.shares(queued, queued + waited);
        let holders = || shares.iter().map(|&(node, _)| &context.tree[context.tree[node].account]);
        if let Some(holder) =
            holders().find(|account| account.role != Role::Nobody).or(holders().next())
        {
            context.stalls.add(Found::while_idle(queued, waited, Cause::Pool, holder.key));
        }
    }
}
