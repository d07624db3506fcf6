//! The widest frames of a flamegraph. Loops with the same label add up, as in the SVG.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lagtrace_analysis::{Frame, Profile, Weight};
use lagtrace_format::Origin;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::works::clip;
use crate::text::{Naming, counted, route_before};

const MAX_NODES: usize = 6_000;
/// Of a longer run of frames that are all equally wide, only the two ends are drawn.
const MAX_RUN: usize = 40;

/// The first is the root, and a parent comes before its children.
#[derive(Serialize)]
pub struct Node {
    parent: Option<usize>,
    label: String,
    /// What decides its colour.
    class: &'static str,
    total: u64,
}

struct Branch {
    /// Index into the labels.
    label: usize,
    class: &'static str,
    total: u64,
    parent: usize,
    children: Vec<usize>,
}

#[derive(Default)]
struct Tree {
    labels: Vec<String>,
    label_ids: FxHashMap<String, usize>,
    branches: Vec<Branch>,
    branch_ids: FxHashMap<(usize, usize), usize>,
}

pub fn graph(profile: &Profile, weight: Weight) -> Vec<Node> {
    let tree = Tree::of(profile, weight);
    let mut nodes = Vec::new();
    let mut widest = BinaryHeap::from([(tree.branches[0].total, Reverse(0), None)]);
    while let Some((total, Reverse(first), mut parent)) = widest.pop()
        && total > 0
        && nodes.len() < MAX_NODES
    {
        let run = tree.run_from(first);
        let left_out =
            if run.len() > MAX_RUN { MAX_RUN / 3..run.len() - MAX_RUN / 3 } else { 0..0 };
        for (depth, branch) in run.iter().enumerate() {
            let (label, class) = match left_out.contains(&depth) {
                false => (tree.labels[branch.label].clone(), branch.class),
                true if depth > left_out.start => continue,
                true => (format!("… {} …", counted(left_out.len() as u64, "frame")), "runtime"),
            };
            nodes.push(Node { parent, label, class, total });
            parent = Some(nodes.len() - 1);
        }
        let children = run.last().into_iter().flat_map(|last| &last.children);
        widest.extend(children.map(|&child| (tree.branches[child].total, Reverse(child), parent)));
    }
    nodes
}

impl Tree {
    fn of(profile: &Profile, weight: Weight) -> Self {
        let mut tree = Self::default();
        let label = tree.label("all".to_owned());
        tree.branches.push(Branch {
            label,
            class: "loop",
            total: 0,
            parent: 0,
            children: Vec::new(),
        });
        for on in &profile.loops {
            let label = tree.label(on.label());
            let top = tree.child(0, label, "loop");
            let mut labels = FxHashMap::<*const Frame, usize>::default();
            let mut placed = Vec::new();
            for (parent, frame, own) in on.flame.nodes(weight) {
                let label =
                    *labels.entry(frame).or_insert_with(|| tree.label(on.frame_label(frame)));
                let (mut parent, depth) = parent.map_or((top, 0), |parent| placed[parent]);
                if let Some(route) = route_before(frame, depth) {
                    let route = tree.label(route.into_owned());
                    parent = tree.child(parent, route, "request");
                }
                let branch = tree.child(parent, label, class_of(frame));
                tree.add(branch, own);
                placed.push((branch, depth + 1));
            }
        }
        for index in (1..tree.branches.len()).rev() {
            let Branch { parent, total, .. } = tree.branches[index];
            if total > 0 {
                tree.add(parent, total);
                tree.branches[parent].children.push(index);
            }
        }
        tree
    }

    fn label(&mut self, text: String) -> usize {
        *self.label_ids.entry(clip(text)).or_insert_with_key(|text| {
            self.labels.push(text.clone());
            self.labels.len() - 1
        })
    }

    fn child(&mut self, parent: usize, label: usize, class: &'static str) -> usize {
        *self.branch_ids.entry((parent, label)).or_insert_with(|| {
            self.branches.push(Branch { label, class, total: 0, parent, children: Vec::new() });
            self.branches.len() - 1
        })
    }

    fn add(&mut self, branch: usize, weight: u64) {
        self.branches[branch].total = self.branches[branch].total.saturating_add(weight);
    }

    /// A branch, and below it each only child that is as wide.
    fn run_from(&self, first: usize) -> Vec<&Branch> {
        let only_child = |branch: &&Branch| match branch.children[..] {
            [child] => Some(&self.branches[child]).filter(|child| child.total == branch.total),
            _ => None,
        };
        std::iter::successors(Some(&self.branches[first]), only_child).collect()
    }
}

fn class_of(frame: &Frame) -> &'static str {
    match frame {
        Frame::Phase(phase) => phase.name(),
        Frame::Pool => "pool",
        Frame::Work(_) => "work",
        Frame::Span(_) => "span",
        Frame::Code(site) if site.origin == Origin::User => "user",
        Frame::Code(site) if site.origin == Origin::Library => "library",
        Frame::Code(_) => "runtime",
    }
}
