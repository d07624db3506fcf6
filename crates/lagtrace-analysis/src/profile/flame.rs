//! The tree behind a flamegraph: phase, callback, spans, sampled frames.

use std::sync::Arc;

use lagtrace_format::{Phase, Site, Work};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// What makes a frame wide.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Weight {
    /// The loop's time that it took.
    #[default]
    Time,
    /// The waiting it caused: its time multiplied by the victims that waited meanwhile.
    Delay,
}

/// One box of a flamegraph.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Frame {
    /// A phase of the loop.
    Phase(Phase),
    /// The worker pool, beside the phases. It has delay only, as it takes none of the loop's time.
    Pool,
    /// A callback, a pool job, garbage collection, or the like.
    Work(Arc<Work>),
    /// One of the program's own spans.
    Span(Arc<Site>),
    /// A sampled stack frame.
    Code(Arc<Site>),
}

/// An `Option<u32>` in half the room, since a profile may have a million nodes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "Option<u32>", into = "Option<u32>")]
pub(crate) struct Parent(u32);

impl From<Option<u32>> for Parent {
    fn from(index: Option<u32>) -> Self {
        Self(index.unwrap_or(u32::MAX))
    }
}

impl From<Parent> for Option<u32> {
    fn from(Parent(index): Parent) -> Self {
        (index != u32::MAX).then_some(index)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FlameNode {
    /// Always an earlier node.
    pub parent: Parent,
    pub frame: u32,
    /// Its own, without its children's.
    pub time: u64,
    pub delay: u64,
}

impl FlameNode {
    fn parent(&self) -> Option<u32> {
        self.parent.into()
    }
}

/// One loop's frames, with their time and the delay they caused.
#[derive(Clone, Debug, Default)]
pub struct Flame {
    pub(crate) frames: Vec<Frame>,
    pub(crate) nodes: Vec<FlameNode>,
}

impl Flame {
    /// Visits each stack that has weight of its own: outermost frame first, then time and delay.
    pub fn for_each_stack<'a>(&'a self, mut visit: impl FnMut(&[&'a Frame], u64, u64)) {
        let mut stack = Vec::new();
        for node in self.nodes.iter().filter(|node| node.time > 0 || node.delay > 0) {
            let path = std::iter::successors(Some(node), |node| {
                Some(&self.nodes[node.parent()? as usize])
            });
            stack.clear();
            stack.extend(path.map(|node| &self.frames[node.frame as usize]));
            stack.reverse();
            visit(&stack, node.time, node.delay);
        }
    }

    /// Each node's parent, which is an earlier node, its frame and its own weight.
    pub fn nodes(&self, weight: Weight) -> impl Iterator<Item = (Option<usize>, &Frame, u64)> {
        self.nodes.iter().map(move |node| {
            let own = if weight == Weight::Time { node.time } else { node.delay };
            (node.parent().map(|parent| parent as usize), &self.frames[node.frame as usize], own)
        })
    }

    /// Adds a frame without looking for its twin.
    pub(crate) fn add_frame(&mut self, frame: Frame) -> u32 {
        self.frames.push(frame);
        self.frames.len() as u32 - 1
    }

    /// Adds a node without looking for its twin.
    pub(crate) fn add_node(
        &mut self,
        parent: Option<u32>,
        frame: u32,
        time: u64,
        delay: u64,
    ) -> u32 {
        self.nodes.push(FlameNode { parent: parent.into(), frame, time, delay });
        self.nodes.len() as u32 - 1
    }

    /// Gives up the room for further nodes.
    pub(crate) fn shrink_to_fit(&mut self) {
        self.frames.shrink_to_fit();
        self.nodes.shrink_to_fit();
    }

    pub(crate) fn merge(&mut self, other: Self) {
        if self.nodes.is_empty() {
            *self = other;
        } else if !other.nodes.is_empty() {
            self.merge_all([other]);
        }
    }

    pub(crate) fn merge_all(&mut self, others: impl IntoIterator<Item = Self>) {
        let mut frame_ids: FxHashMap<_, _> = self.frames.iter().cloned().zip(0..).collect();
        let mut node_ids: FxHashMap<_, _> =
            self.nodes.iter().map(|node| (node.parent(), node.frame)).zip(0..).collect();
        for other in others {
            let frame_id = |frame| {
                *frame_ids.entry(frame).or_insert_with_key(|frame| self.add_frame(frame.clone()))
            };
            let frames: Vec<u32> = other.frames.into_iter().map(frame_id).collect();
            let mut nodes: Vec<u32> = Vec::with_capacity(other.nodes.len());
            for node in other.nodes {
                let parent = node.parent().map(|parent| nodes[parent as usize]);
                let frame = frames[node.frame as usize];
                let id = *node_ids
                    .entry((parent, frame))
                    .or_insert_with(|| self.add_node(parent, frame, 0, 0));
                let ours = &mut self.nodes[id as usize];
                ours.time = ours.time.saturating_add(node.time);
                ours.delay = ours.delay.saturating_add(node.delay);
                nodes.push(id);
            }
        }
    }

    /// How many nodes it has.
    pub(crate) fn size(&self) -> usize {
        self.nodes.len()
    }

    /// Keeps about `count` nodes, and gives the weight of each other one to its nearest kept caller.
    pub(crate) fn keep_widest(&mut self, count: usize) {
        if self.nodes.len() <= count {
            return;
        }
        let totals = self.nodes.iter().fold([1.0; 2], |[time, delay], node| {
            [time + node.time as f64, delay + node.delay as f64]
        });
        let mut widths: Vec<_> = self
            .nodes
            .iter()
            .map(|node| node.time as f64 / totals[0] + node.delay as f64 / totals[1])
            .collect();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent() {
                widths[parent as usize] += widths[index];
            }
        }
        let narrowest = *widths.clone().select_nth_unstable_by(count, |a, b| b.total_cmp(a)).1;
        let old = std::mem::take(self);
        let (mut frames, mut places) = (FxHashMap::default(), Vec::<u32>::new());
        for (node, width) in old.nodes.iter().zip(widths) {
            let parent = node.parent().map(|parent| places[parent as usize]);
            let place = parent.filter(|_| width <= narrowest).unwrap_or_else(|| {
                let frame = *frames
                    .entry(node.frame)
                    .or_insert_with(|| self.add_frame(old.frames[node.frame as usize].clone()));
                self.add_node(parent, frame, 0, 0)
            });
            let kept = &mut self.nodes[place as usize];
            (kept.time, kept.delay) =
                (kept.time.saturating_add(node.time), kept.delay.saturating_add(node.delay));
            places.push(place);
        }
    }

    /// Keeps the weight of the stacks that have a wanted frame.
    pub(crate) fn retain_below(&mut self, is_wanted: impl Fn(&Frame) -> bool) {
        let mut kept: Vec<bool> = Vec::with_capacity(self.nodes.len());
        for node in &mut self.nodes {
            let is_below = node.parent().is_some_and(|parent| kept[parent as usize]);
            kept.push(is_below || is_wanted(&self.frames[node.frame as usize]));
            if kept.last() == Some(&false) {
                (node.time, node.delay) = (0, 0);
            }
        }
    }

    /// Whether a flame that was read from a file can be walked.
    pub(crate) fn is_sound(&self) -> bool {
        self.nodes.iter().zip(0..).all(|(node, index)| {
            node.parent().is_none_or(|parent| parent < index)
                && (node.frame as usize) < self.frames.len()
        })
    }
}
