//! What happens inside a callback without ending it: collections, spans, samples and pauses.
//!
//! These marks are held back until the callback ends, because a sample speaks for the time before it.

use std::collections::VecDeque;

use lagtrace_format::{Names, SiteId, StackId, kind};

use super::samples::{REACH, Unplaced};
use super::shares::{AccountId, NodeId};
use super::tree::{Key, Label, Tree};
use super::{Activity, Context, Slice};

/// Spans nested deeper are left out.
const MAX_SPAN_DEPTH: usize = 256;
const MAX_HELD_MARKS: usize = 4096;

#[derive(Clone, Copy)]
pub enum Mark {
    GcStart,
    GcEnd,
    SpanEnter(SiteId),
    SpanExit,
    Sample(Sample),
    Paused { until: u64 },
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub stack: Option<StackId>,
    pub churning: bool,
    /// The busy time before it that it stands for. With 0 it speaks for the time after it instead.
    pub weight: u64,
}

/// The time in a sample's own callback that it speaks for.
#[derive(Clone, Copy)]
struct Cover {
    from: u64,
    until: u64,
    sample: Sample,
}

struct OpenSpan {
    site: SiteId,
    since: u64,
    node: NodeId,
}

/// The stretch of one state that is to be cut into pieces.
pub struct Stretch {
    pub from: u64,
    pub to: u64,
    /// The last part, from here on, was spent waiting for a CPU.
    pub descheduled_from: u64,
    pub account: AccountId,
    pub base: NodeId,
}

#[derive(Default)]
pub struct Overlay {
    marks: Vec<(u64, Mark)>,
    gc_since: Option<u64>,
    spans: Vec<OpenSpan>,
    spans_left_out: usize,
    /// In order of time, without those that have passed.
    covers: VecDeque<Cover>,
    paused_until: u64,
    /// Known as soon as it is marked.
    last_pause: (u64, u64),
    /// Whether anything above could change who holds the loop.
    pub is_active: bool,
    /// Time that samples showed to be a self-refilling queue, for the caller to take.
    pub churning: u64,
    /// For the caller to take as well.
    pub unplaced: Vec<Unplaced>,
}

impl Overlay {
    /// Says whether the marks have to be [replayed](Self::replay) now, to bound their memory.
    #[inline]
    pub fn mark(&mut self, at: u64, mark: Mark) -> bool {
        if let Mark::Paused { until } = mark {
            self.last_pause = (at, until);
        }
        self.marks.push((at, mark));
        self.is_active = true;
        self.marks.len() >= MAX_HELD_MARKS
    }

    /// Drops the samples that have not been replayed.
    pub fn forget_samples(&mut self) {
        self.marks.retain(|(_, mark)| !matches!(mark, Mark::Sample(_)));
    }

    /// A sample says nothing of the next callback.
    pub fn end_state(&mut self, at: u64) {
        self.covers.clear();
        self.is_active =
            self.gc_since.is_some() || !self.spans.is_empty() || self.paused_until > at;
    }

    /// How much of a stretch that ends now the process's last pause took.
    pub fn paused_between(&self, from: u64, to: u64) -> u64 {
        let (start, end) = self.last_pause;
        end.min(to).saturating_sub(start.max(from))
    }

    /// Cuts a stretch at the marks, and gives each piece with its holder to `emit`.
    pub fn replay(
        &mut self,
        stretch: Stretch,
        context: &mut Context,
        names: &mut Names,
        mut emit: impl FnMut(u64, u64, NodeId, &mut Tree, &mut Names),
    ) {
        let mut parent = stretch.base;
        for span in &mut self.spans {
            span.node = context.tree.child(parent, Label::Span(span.site), names);
            parent = span.node;
        }
        let mut marks = std::mem::take(&mut self.marks);
        self.cover(&mut marks, stretch.from);
        let mut now = stretch.from;
        for (at, mark) in
            marks.drain(..).map(|(at, mark)| (at, Some(mark))).chain([(stretch.to, None)])
        {
            while now < at {
                let (node, until) = self.holder(now, at, &stretch, &mut context.tree, names);
                emit(now, until, node, &mut context.tree, names);
                now = until;
            }
            if let Some(mark) = mark {
                self.apply(at, mark, &stretch, context, names);
            }
        }
        self.marks = marks;
    }

    /// Works out what each sample covers, and takes that off its weight.
    fn cover(&mut self, marks: &mut [(u64, Mark)], mut covered_to: u64) {
        for (at, mark) in marks {
            let (at, Mark::Sample(sample)) = (*at, mark) else { continue };
            let is_first = self.covers.is_empty();
            if let Some(last) = self.covers.back_mut() {
                last.until = last.until.min(at);
            }
            let (from, until) = match sample.weight {
                // Such samples start only after some milliseconds, and the first speaks for those too.
                0 if is_first && at - covered_to <= REACH => (covered_to, at + REACH),
                0 => (at, at + REACH),
                weight => (covered_to.max(at.saturating_sub(weight.max(REACH))), at),
            };
            self.covers.push_back(Cover { from, until, sample: *sample });
            sample.weight = sample.weight.saturating_sub(at - from);
            covered_to = at;
        }
    }

    /// Who holds the loop from `now` on, and until when at the most.
    #[inline]
    fn holder(
        &mut self,
        now: u64,
        mut until: u64,
        stretch: &Stretch,
        tree: &mut Tree,
        names: &mut Names,
    ) -> (NodeId, u64) {
        while self.covers.pop_front_if(|cover| cover.until <= now).is_some() {}
        let (sample, next_cover_edge) = match self.covers.front() {
            Some(cover) if cover.from <= now => (Some(cover.sample), cover.until),
            Some(cover) => (None, cover.from),
            None => (None, 0),
        };
        let changes = [self.paused_until, stretch.descheduled_from, next_cover_edge];
        until = changes.into_iter().filter(|&change| change > now).fold(until, u64::min);

        let key = tree[stretch.account].key;
        if now < self.paused_until || now >= stretch.descheduled_from {
            let descheduled = tree.siteless(key, kind::DESCHEDULED, names);
            return (tree[descheduled].root, until);
        }
        if tree[stretch.base].label == Label::Waiting {
            return (stretch.base, until);
        }
        let mut node = self.spans.last().map_or(stretch.base, |span| span.node);
        if let Some(stack) = sample.and_then(|sample| sample.stack) {
            node = tree.leaf(node, stack, names);
        }
        if self.gc_since.is_some() {
            let gc = tree.siteless(key, kind::GC, names);
            node = tree.child(node, Label::Account(gc), names);
        } else if sample.is_some_and(|sample| sample.churning) {
            self.churning += until - now;
        }
        (node, until)
    }

    #[inline]
    fn apply(
        &mut self,
        at: u64,
        mark: Mark,
        stretch: &Stretch,
        context: &mut Context,
        names: &mut Names,
    ) {
        let key @ Key { loop_index, phase, .. } = context.tree[stretch.account].key;
        let slice = |start, activity| Slice {
            loop_index: loop_index as usize,
            start,
            end: at,
            phase,
            activity,
        };
        match mark {
            Mark::GcStart => self.gc_since = self.gc_since.or(Some(at)),
            Mark::GcEnd => {
                let Some(since) = self.gc_since.take() else { return };
                let gc = context.tree.siteless(key, kind::GC, names);
                context.tree[gc].duration.record(at - since);
                context.observe(|| slice(since, Activity::Gc));
            }
            Mark::SpanEnter(_) if self.spans.len() == MAX_SPAN_DEPTH => self.spans_left_out += 1,
            Mark::SpanEnter(site) => {
                let parent = self.spans.last().map_or(stretch.base, |span| span.node);
                let node = context.tree.child(parent, Label::Span(site), names);
                self.spans.push(OpenSpan { site, since: at, node });
            }
            Mark::SpanExit if self.spans_left_out > 0 => self.spans_left_out -= 1,
            Mark::SpanExit => {
                let Some(span) = self.spans.pop() else { return };
                context.observe(|| slice(span.since, Activity::Span(span.site)));
            }
            // A collection's time is known exactly, and needs no sample to stand for it.
            Mark::Sample(sample) if sample.weight == 0 || self.gc_since.is_some() => {}
            Mark::Sample(Sample { stack, weight, .. }) => {
                let base = self.spans.last().map_or(stretch.base, |span| span.node);
                let leaf = stack.map_or(base, |stack| context.tree.leaf(base, stack, names));
                self.unplaced.push(Unplaced { at, base, leaf, weight });
            }
            Mark::Paused { until } => self.paused_until = until,
        }
    }
}
