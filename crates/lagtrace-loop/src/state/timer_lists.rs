//! Timers in Node's order: one first-in-first-out list for each duration, and lists by expiry.
//!
//! Node's clock ticks in milliseconds, so timers of one duration that are set close together come
//! due together, with no other phase between them. Here such timers share a [`Batch`].

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use lagtrace_recorder::MILLISECOND;
use rustc_hash::FxHashMap;
use slab::Slab;

/// A place in the slab. Fresh memory is the main cost of a timer, so links are narrow.
type Index = u32;
const NO_TIMER: Index = Index::MAX;

/// The serial number tells a timer from later ones in the same place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimerKey {
    index: Index,
    serial: u32,
}

impl Default for TimerKey {
    fn default() -> Self {
        Self { index: NO_TIMER, serial: 0 }
    }
}

/// The timers set within one millisecond, with no wait in between.
struct Batch {
    /// Orders the batch's timers against those of other batches.
    first: u64,
    /// They count from here, so that none is early.
    last: Cell<u64>,
}

/// When a timer begins to count.
pub struct Start {
    batch: Rc<Batch>,
    /// Nanoseconds after the batch's first.
    offset: u32,
}

struct Node<T> {
    value: T,
    duration: u64,
    /// `None` while the timer is in no list.
    batch: Option<Rc<Batch>>,
    offset: u32,
    serial: u32,
    previous: Index,
    next: Index,
}

/// A timer that has left its list.
#[derive(Clone, Copy)]
pub struct Due {
    pub key: TimerKey,
    pub deadline: u64,
    pub duration: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Left {
    InThisList(TimerKey),
    AnotherList,
    Nothing,
}

/// Lists of equal expiry go in the order in which they got it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    expiry: u64,
    sequence: u64,
}

/// Never empty.
struct List {
    duration: u64,
    head: Index,
    tail: Index,
    /// As in Node, it stays behind when the head is gone, until the timers phase gets to it.
    rank: Rank,
}

/// The first timer of a list.
struct Head {
    list: usize,
    index: Index,
    duration: u64,
    list_expiry: u64,
    /// What the list's expiry would be if it were ranked now.
    own_expiry: u64,
    deadline: u64,
}

pub struct TimerLists<T> {
    nodes: Slab<Node<T>>,
    lists: Slab<List>,
    by_duration: FxHashMap<u64, usize>,
    by_rank: BTreeMap<Rank, usize>,
    ranks_given: u64,
    serials_given: u32,
    open_batch: Option<Rc<Batch>>,
    /// When a timer was last set or refreshed. Node reads its clock only then.
    pub latest_start: u64,
    /// The earliest expiry of any list since `reset_earliest_expiry`, even of one that is gone.
    pub earliest_expiry: u64,
}

impl<T> TimerLists<T> {
    pub fn new() -> Self {
        Self {
            nodes: Slab::new(),
            lists: Slab::new(),
            by_duration: FxHashMap::default(),
            by_rank: BTreeMap::new(),
            ranks_given: 0,
            serials_given: 0,
            open_batch: None,
            latest_start: 0,
            earliest_expiry: u64::MAX,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_duration.is_empty()
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.nodes.iter().map(|(_, node)| &node.value)
    }

    #[inline]
    pub fn get_mut(&mut self, key: TimerKey) -> Option<&mut T> {
        let node = self.nodes.get_mut(key.index as usize)?;
        (node.serial == key.serial).then_some(&mut node.value)
    }

    #[inline]
    pub fn insert(&mut self, value: T, duration: u64, now: u64) -> TimerKey {
        let Start { batch, offset } = self.start_at(now);
        let index = Index::try_from(self.nodes.vacant_key()).expect("fewer than 2³² timers");
        let previous = self.append(index, duration, &batch);
        self.serials_given = self.serials_given.wrapping_add(1);
        let (batch, serial) = (Some(batch), self.serials_given);
        self.nodes.insert(Node {
            value,
            duration,
            batch,
            offset,
            serial,
            previous,
            next: NO_TIMER,
        });
        TimerKey { index, serial }
    }

    #[inline]
    pub fn remove(&mut self, key: TimerKey) -> Option<T> {
        self.get_mut(key)?;
        if self.node(key.index).batch.is_some() {
            self.unlist(key.index);
        }
        self.nodes.try_remove(key.index as usize).map(|node| node.value)
    }

    #[inline]
    pub fn start_at(&mut self, now: u64) -> Start {
        let batch = match &self.open_batch {
            Some(batch) if now < batch.first + MILLISECOND => batch,
            _ => self.open_batch.insert(Rc::new(Batch { first: now, last: Cell::new(now) })),
        };
        batch.last.set(now);
        self.latest_start = now;
        Start { offset: (now - batch.first) as u32, batch: batch.clone() }
    }

    /// Timers that are set from now on do not hold back the earlier ones.
    pub fn close_batch(&mut self) {
        self.open_batch = None;
    }

    /// Moves a timer that exists to the end of its list.
    pub fn restart(&mut self, TimerKey { index, .. }: TimerKey, Start { batch, offset }: Start) {
        let node = self.node(index);
        let (duration, is_listed, is_last) =
            (node.duration, node.batch.is_some(), node.next == NO_TIMER);
        // The last of its list stays where it is, so a list of one keeps its rank, as in Node.
        if !(is_listed && is_last) {
            if is_listed {
                self.unlist(index);
            }
            let previous = self.append(index, duration, &batch);
            let node = self.node(index);
            (node.previous, node.next) = (previous, NO_TIMER);
        }
        let node = self.node(index);
        (node.batch, node.offset) = (Some(batch), offset);
    }

    /// Takes the next timer that is due by `now` out of its list.
    #[inline]
    pub fn pop_due(&mut self, now: u64) -> Option<Due> {
        loop {
            let head = self.first_head()?;
            if head.list_expiry > now {
                return None;
            }
            if head.deadline <= now {
                let Node { serial, offset, .. } = *self.node(head.index);
                self.unlink(head.list, head.index);
                let key = TimerKey { index: head.index, serial };
                let deadline = head.own_expiry + u64::from(offset);
                return Some(Due { key, deadline, duration: head.duration });
            }
            if head.list_expiry == head.own_expiry {
                return None;
            }
            self.rerank(&head);
        }
    }

    /// What the phase has left to do, after a timer of this duration has run.
    #[inline]
    pub fn left_after(&mut self, duration: u64, now: u64) -> Left {
        if let Some(head) = self.first_head()
            && head.duration == duration
        {
            if head.deadline <= now {
                return Left::InThisList(TimerKey {
                    index: head.index,
                    serial: self.node(head.index).serial,
                });
            }
            if head.list_expiry <= now && head.list_expiry != head.own_expiry {
                self.rerank(&head);
            }
        }
        match self.next_deadline() {
            Some(deadline) if deadline <= now => Left::AnotherList,
            _ => Left::Nothing,
        }
    }

    /// When the timers phase next has something to do.
    pub fn next_deadline(&self) -> Option<u64> {
        let head = self.first_head()?;
        Some(if head.list_expiry == head.own_expiry { head.deadline } else { head.list_expiry })
    }

    /// When the timers that wait for `duration` next come due.
    pub fn deadline_of_list(&self, duration: u64) -> Option<u64> {
        self.head_of(*self.by_duration.get(&duration)?).map(|head| head.deadline)
    }

    pub fn reset_earliest_expiry(&mut self) {
        self.earliest_expiry = self.first_head().map_or(u64::MAX, |head| head.list_expiry);
    }

    #[inline]
    fn node(&mut self, index: Index) -> &mut Node<T> {
        &mut self.nodes[index as usize]
    }

    #[inline(always)]
    fn first_head(&self) -> Option<Head> {
        self.head_of(*self.by_rank.first_key_value()?.1)
    }

    #[inline]
    fn head_of(&self, list: usize) -> Option<Head> {
        let List { duration, head, rank, .. } = self.lists[list];
        let batch = self.nodes[head as usize].batch.as_ref()?;
        Some(Head {
            list,
            index: head,
            duration,
            list_expiry: rank.expiry,
            own_expiry: batch.first + duration,
            deadline: batch.last.get() + duration,
        })
    }

    fn next_rank(&mut self, expiry: u64) -> Rank {
        self.ranks_given += 1;
        Rank { expiry, sequence: self.ranks_given }
    }

    fn rerank(&mut self, head: &Head) {
        let rank = self.next_rank(head.own_expiry);
        self.by_rank.remove(&std::mem::replace(&mut self.lists[head.list].rank, rank));
        self.by_rank.insert(rank, head.list);
    }

    /// Makes `index` the tail of its list, and returns the timer before it.
    #[inline]
    fn append(&mut self, index: Index, duration: u64, batch: &Batch) -> Index {
        let Some(&list) = self.by_duration.get(&duration) else {
            self.begin_list(index, duration, batch.first + duration);
            return NO_TIMER;
        };
        let tail = std::mem::replace(&mut self.lists[list].tail, index);
        self.node(tail).next = index;
        tail
    }

    fn begin_list(&mut self, index: Index, duration: u64, expiry: u64) {
        let rank = self.next_rank(expiry);
        let list = self.lists.insert(List { duration, head: index, tail: index, rank });
        self.by_duration.insert(duration, list);
        self.by_rank.insert(rank, list);
        self.earliest_expiry = self.earliest_expiry.min(expiry);
    }

    fn end_list(&mut self, list: usize) {
        let List { duration, rank, .. } = self.lists.remove(list);
        self.by_duration.remove(&duration);
        self.by_rank.remove(&rank);
    }

    fn unlist(&mut self, index: Index) {
        let duration = self.node(index).duration;
        self.unlink(self.by_duration[&duration], index);
    }

    #[inline(always)]
    fn unlink(&mut self, list: usize, index: Index) {
        let node = self.node(index);
        node.batch = None;
        let Node { previous, next, .. } = *node;
        if (previous, next) == (NO_TIMER, NO_TIMER) {
            return self.end_list(list);
        }
        match previous {
            NO_TIMER => self.lists[list].head = next,
            _ => self.node(previous).next = next,
        }
        match next {
            NO_TIMER => self.lists[list].tail = previous,
            _ => self.node(next).previous = previous,
        }
    }
}
