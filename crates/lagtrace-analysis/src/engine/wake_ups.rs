//! Explains why a loop slept on while one of its victims was ready.
//!
//! Among loops that share their work, one that is blocked may be the one that should have woken the
//! others. When no such loop was busy, the operating system did not run the thread.

use lagtrace_format::{Names, kind};

use super::Context;
use super::oversleep::NORMAL_OVERSLEEP;
use super::shares::{NodeId, largest_first};
use super::tracker::Tracker;
use super::tree::{Label, Role};

/// Rewrites the history of the loop at `index`. All loops must have been read as far as that one.
pub fn explain(trackers: &mut [Tracker], index: usize, context: &mut Context, names: &mut Names) {
    let waiting = trackers[index].waiting;
    for (from, to) in std::mem::take(&mut trackers[index].oversleep.stretches) {
        let asleep: Vec<_> = (trackers[index].ledger.history.between(from, to))
            .filter(|&(start, end, node)| node == waiting && end - start > NORMAL_OVERSLEEP)
            .collect();
        for (start, end, _) in asleep {
            let holders = match busiest_peer(trackers, index, (start, end), context, names) {
                Some(peer) => (trackers[peer].ledger.history.between(start, end))
                    .map(|(at, _, node)| {
                        (
                            at,
                            if context.tree[node].label == Label::Waiting { waiting } else { node },
                        )
                    })
                    .collect(),
                None => {
                    let base_key = context.tree[context.tree[waiting].account].key;
                    let descheduled = context.tree.siteless(base_key, kind::DESCHEDULED, names);
                    vec![(start, context.tree[descheduled].root)]
                }
            };
            trackers[index].ledger.history.rewrite(end, &holders);
        }
    }
}

/// The loop of the same group on which one kind of work took most of the stretch.
fn busiest_peer(
    trackers: &mut [Tracker],
    index: usize,
    (start, end): (u64, u64),
    context: &mut Context,
    names: &mut Names,
) -> Option<usize> {
    let mut busiest = None;
    for (peer, tracker) in trackers.iter_mut().enumerate() {
        if peer == index {
            continue;
        }
        tracker.catch_up(end, context, names);
        let tree = &context.tree;
        let pieces = tracker.ledger.history.between(start, end);
        // What was itself rewritten belongs to another loop, and is counted there.
        let is_own_work = |node: NodeId| {
            let account = &tree[tree[node].account];
            account.key.loop_index as usize == tracker.index() && account.role != Role::Nobody
        };
        let busy = largest_first(
            (pieces.filter(|&(_, _, node)| is_own_work(node)))
                .map(|(start, end, node)| (tree[node].account, end - start)),
        );
        if busy.iter().map(|(_, time)| time).sum::<u64>() >= (end - start) / 4 {
            busiest = busiest.max(busy.first().map(|&(_, time)| (time, peer)));
        }
    }
    busiest.map(|(_, peer)| peer)
}
