//! Turns what a tree has counted into the rows and the flamegraphs of a profile.

use lagtrace_format::{Names, Site};
use rustc_hash::FxHashMap;

use super::{Account, Key, Label, Role, Tree};
use crate::engine::samples::proportion;
use crate::{Callback, Frame, Job, LoopProfile};

impl Tree {
    /// Moves what was counted since the last call into the profiles of the loops.
    pub fn drain_into(&mut self, loops: &mut [LoopProfile], names: &Names) {
        self.count_backlogs();
        for account in self.accounts.iter_mut().filter(|account| account.duration.count() > 0) {
            let Key { loop_index, phase, work, .. } = account.key;
            let (work, duration) = (names.shared_work(work), account.duration.take());
            let profile = &mut loops[loop_index as usize];
            match &mut account.queue {
                Some(queue) => profile.jobs.push(Job { work, queue: queue.take(), duration }),
                None => profile.callbacks.push(Callback { work, phase, duration }),
            }
        }
        self.share_out_uncovered();
        self.drain_flames(loops, names);
        for on in loops {
            on.callbacks.shrink_to_fit();
            on.flame.shrink_to_fit();
        }
    }

    /// A base that no sample hit since the last drain goes by the samples from before.
    fn share_out_uncovered(&mut self) {
        for (base, (weights, is_stale)) in &mut self.unplaced {
            *is_stale = true;
            let (time, delay) = (self.nodes[base.index()].time, self.delays[base.index()]);
            let reached = weights.reach(time);
            for (leaf, part) in weights.share_out(reached) {
                self.nodes[base.index()].time -= part;
                self.nodes[leaf.index()].time += part;
            }
            for (leaf, part) in weights.share_out(proportion(delay, reached, time)) {
                self.delays[base.index()] -= part;
                self.delays[leaf.index()] = self.delays[leaf.index()].saturating_add(part);
            }
        }
    }

    fn drain_flames(&mut self, loops: &mut [LoopProfile], names: &Names) {
        let weights = self.nodes.iter().zip(&self.delays);
        let mut has_weight: Vec<_> =
            weights.map(|(node, &delay)| node.time > 0 || delay > 0).collect();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let (true, Some(parent)) = (has_weight[index], node.parent) {
                has_weight[parent.index()] = true;
            }
        }
        let (mut tops, mut frames) = (FxHashMap::default(), FxHashMap::default());
        let mut placed = vec![0; self.nodes.len()];
        for (index, node) in
            self.nodes.iter_mut().enumerate().filter(|(index, _)| has_weight[*index])
        {
            let Account { key, role, .. } = self.accounts[node.account.0 as usize];
            let flame = &mut loops[key.loop_index as usize].flame;
            let parent = node.parent.map(|parent| placed[parent.index()]).unwrap_or_else(|| {
                *tops.entry((key.loop_index, key.phase, key.in_pool)).or_insert_with(|| {
                    let top = if key.in_pool { Frame::Pool } else { Frame::Phase(key.phase) };
                    let top = flame.add_frame(top);
                    flame.add_node(None, top, 0, 0)
                })
            });
            let mut add_frame = || {
                flame.add_frame(match node.label {
                    Label::Account(_) => Frame::Work(names.shared_work(key.work)),
                    Label::Waiting => Frame::Code(Site::default().named("waking up").into()),
                    Label::Span(site) => Frame::Span(names.shared_site(site)),
                    Label::Code(site) => Frame::Code(names.shared_site(site)),
                })
            };
            // Only a collection's account is the label of more than its root.
            let frame = match node.label {
                Label::Account(_) if role != Role::Gc => add_frame(),
                label => *frames.entry((key.loop_index, label)).or_insert_with(add_frame),
            };
            let [time, delay] = [&mut node.time, &mut self.delays[index]].map(std::mem::take);
            placed[index] = flame.add_node(Some(parent), frame, time, delay);
        }
    }
}
