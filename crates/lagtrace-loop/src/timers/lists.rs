//! Timers in Node's order: one first-in-first-out list for each duration, and lists by expiry.
//!
//! Node's clock ticks in milliseconds, so timers of one duration that are set close together come
//! due together, with no other phase between them. Here such timers share a [`Batch`].

use std::cell::Cell;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use slotmap::{Key, SlotMap};

use super::{MILLISECOND, Timer};

/// The timers set within one millisecond, with no wait in between.
struct Batch {
    /// Orders the batch's timers against those of other batches.
    first: u64,
    /// They count from here, so that none is early.
    last: Cell<u64>,
}

/// When a timer began to count.
pub(super) struct Start {
    pub at: u64,
    batch: Rc<Batch>,
}

pub(super) struct Node<T> {
    pub value: T,
    pub duration: u64,
    /// `None` while the timer is in no list.
    start: Option<Start>,
    previous: Timer,
    next: Timer,
}

/// Lists of equal expiry go in the order in which they got it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    expiry: u64,
    sequence: u64,
}

/// Never empty.
struct List {
    head: Timer,
    tail: Timer,
    /// As in Node, it stays behind when the head is cleared, until the timers phase gets to it.
    rank: Rank,
}

pub(super) struct Lists<T> {
    pub nodes: SlotMap<Timer, Node<T>>,
    by_duration: FxHashMap<u64, List>,
    durations_by_rank: BTreeMap<Rank, u64>,
    ranks_given: u64,
    open_batch: Option<Rc<Batch>>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self {
            nodes: SlotMap::with_key(),
            by_duration: FxHashMap::default(),
            durations_by_rank: BTreeMap::new(),
            ranks_given: 0,
            open_batch: None,
        }
    }
}

impl<T> Lists<T> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_duration.is_empty()
    }

    /// Adds a timer that is in no list yet.
    pub fn insert(&mut self, value: T, duration: u64) -> Timer {
        self.nodes.insert(Node {
            value,
            duration,
            start: None,
            previous: Timer::null(),
            next: Timer::null(),
        })
    }

    pub fn remove(&mut self, timer: Timer) -> Option<T> {
        self.unlink(timer);
        self.nodes.remove(timer).map(|node| node.value)
    }

    pub fn start_at(&mut self, now: u64) -> Start {
        let batch = match &self.open_batch {
            Some(batch) if now < batch.first + MILLISECOND => batch,
            _ => self.open_batch.insert(Rc::new(Batch { first: now, last: Cell::new(now) })),
        };
        batch.last.set(now);
        Start { at: now, batch: batch.clone() }
    }

    pub fn close_batch(&mut self) {
        self.open_batch = None;
    }

    /// Moves the timer to the end of its list. Returns false if there is no such timer.
    pub fn arm(&mut self, timer: Timer, start: Start) -> bool {
        let Some(node) = self.nodes.get(timer) else { return false };
        let (duration, armed) = (node.duration, node.start.is_some());
        // The last of its list stays where it is, so a list of one keeps its rank, as in Node.
        if armed && node.next.is_null() {
            self.nodes[timer].start = Some(start);
            return true;
        }
        if armed {
            self.unlink(timer);
        }
        let previous = match self.by_duration.entry(duration) {
            Entry::Occupied(mut list) => {
                let tail = std::mem::replace(&mut list.get_mut().tail, timer);
                self.nodes[tail].next = timer;
                tail
            }
            Entry::Vacant(slot) => {
                self.ranks_given += 1;
                let rank =
                    Rank { expiry: start.batch.first + duration, sequence: self.ranks_given };
                slot.insert(List { head: timer, tail: timer, rank });
                self.durations_by_rank.insert(rank, duration);
                Timer::null()
            }
        };
        let node = &mut self.nodes[timer];
        (node.start, node.previous, node.next) = (Some(start), previous, Timer::null());
        true
    }

    /// Takes the next timer that is due by `now` out of its list, and says when it began to count.
    pub fn pop_due(&mut self, now: u64) -> Option<(Timer, u64)> {
        loop {
            let (rank, duration, head, batch) =
                self.first().filter(|(rank, ..)| rank.expiry <= now)?;
            if batch.last.get() + duration <= now {
                return self.unlink(head).map(|start| (head, start.at));
            }
            let expiry = batch.first + duration;
            if rank.expiry == expiry {
                return None;
            }
            self.rerank(duration, expiry);
        }
    }

    /// When the timers phase next has something to do.
    pub fn next_deadline(&self) -> Option<u64> {
        let (rank, duration, _, batch) = self.first()?;
        let is_current = rank.expiry == batch.first + duration;
        Some(if is_current { batch.last.get() + duration } else { rank.expiry })
    }

    /// When the timers that wait for `duration` next come due.
    pub fn deadline_of_list(&self, duration: u64) -> Option<u64> {
        let start = self.nodes[self.by_duration.get(&duration)?.head].start.as_ref()?;
        Some(start.batch.last.get() + duration)
    }

    fn first(&self) -> Option<(Rank, u64, Timer, &Batch)> {
        let (&rank, &duration) = self.durations_by_rank.first_key_value()?;
        let head = self.by_duration[&duration].head;
        Some((rank, duration, head, &self.nodes[head].start.as_ref()?.batch))
    }

    fn rerank(&mut self, duration: u64, expiry: u64) {
        let Some(list) = self.by_duration.get_mut(&duration) else { return };
        self.durations_by_rank.remove(&list.rank);
        self.ranks_given += 1;
        list.rank = Rank { expiry, sequence: self.ranks_given };
        self.durations_by_rank.insert(list.rank, duration);
    }

    fn unlink(&mut self, timer: Timer) -> Option<Start> {
        let node = self.nodes.get_mut(timer)?;
        let start = node.start.take()?;
        let (duration, previous, next) = (node.duration, node.previous, node.next);
        let list = self.by_duration.get_mut(&duration)?;
        if previous.is_null() && next.is_null() {
            self.durations_by_rank.remove(&list.rank);
            self.by_duration.remove(&duration);
            return Some(start);
        }
        if previous.is_null() {
            list.head = next
        } else {
            self.nodes[previous].next = next
        }
        if next.is_null() {
            list.tail = previous
        } else {
            self.nodes[next].previous = previous
        }
        Some(start)
    }
}
