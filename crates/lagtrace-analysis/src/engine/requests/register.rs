//! The requests of one team's loops, which may hand them to each other.

use lagtrace_format::{Outcome, Request, RequestId, TextId};
use rustc_hash::FxHashMap;

use super::progress::Progress;
use crate::MILLISECOND;

/// Work that a request started is its route's for this long after its reply. Beyond that it is
/// likelier something that merely began in a request, such as a timer that sets itself again.
const AFTERMATH: u64 = 10_000 * MILLISECOND;
const MIN_SLOTS: usize = 64;
const MAX_SLOTS: usize = 128 << 10;
/// An ordinary request that is over is remembered until this many later ones have been heard of.
const REMEMBERED: u32 = MAX_SLOTS as u32 / 8 * 7;
/// Of more requests than this without a slot, the half that matters least is forgotten.
const MAX_DISPLACED: usize = 100_000;
/// Of more requests than this in flight, the half that has been quiet longest is forgotten.
const MAX_IN_FLIGHT: usize = 200_000;
const UNKNOWN_LIFE: (u64, u64) = (0, u64::MAX);

/// In the order in which they are forgotten.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Over,
    /// Only its route has been read.
    Routed,
    /// It is over, but a stream that stays open, or a job, goes on for as long as it likes.
    Lasting,
    /// Its end has been read, and not counted.
    Ending,
}

/// What the lane of requests has told of one.
#[derive(Clone, Copy)]
struct Entry {
    id: RequestId,
    route: TextId,
    /// From its arrival to its end.
    life: (u64, u64),
    /// How many entries there were before it. This wraps.
    serial: u32,
    stage: Stage,
    lasts: bool,
}

pub enum Found<'a> {
    InFlight {
        progress: &'a mut Progress,
        life: (u64, u64),
        route: Option<TextId>,
    },
    /// With the route that its work still counts for.
    Over(Option<TextId>),
}

#[derive(Default)]
pub struct Register {
    /// Those whose code has run, and whose end has not been counted.
    in_flight: FxHashMap<RequestId, Progress>,
    /// By the low bits of their ids. Ids mostly count up, so these are visited in order, where a
    /// hash table of that size would miss the cache each time.
    slots: Vec<Option<Entry>>,
    displaced: FxHashMap<RequestId, Entry>,
    serial: u32,
}

impl Register {
    /// Takes note of a route that has been read ahead.
    #[inline]
    pub fn expect_route(&mut self, id: RequestId, route: TextId) {
        match self.entry(id) {
            Some(entry) if matches!(entry.stage, Stage::Routed | Stage::Ending) => {
                entry.route = route
            }
            _ => self.enter(id, route, UNKNOWN_LIFE, Stage::Routed, false),
        }
    }

    /// Takes note of an end that has been read ahead.
    #[inline]
    pub fn expect_end(&mut self, end: &Request) {
        self.enter(end.id, end.route, (end.arrived, end.ended), Stage::Ending, lasts(end));
    }

    /// Takes note of an end that will not be counted.
    pub fn remember_if_lasting(&mut self, end: &Request) {
        if lasts(end) {
            self.enter(end.id, end.route, (end.arrived, end.ended), Stage::Lasting, true);
        }
    }

    #[inline]
    pub fn find(&mut self, id: RequestId, at: u64) -> Found<'_> {
        let (life, route) = match self.entry(id).copied() {
            Some(Entry { stage: Stage::Lasting, route, .. }) => return Found::Over(Some(route)),
            Some(Entry { stage: Stage::Over, route, life: (_, ended), .. }) => {
                return Found::Over((at < ended + AFTERMATH).then_some(route));
            }
            Some(Entry { life, route, .. }) => (life, Some(route)),
            None => (UNKNOWN_LIFE, None),
        };
        if self.in_flight.len() >= MAX_IN_FLIGHT {
            forget_half(&mut self.in_flight, Progress::latest);
        }
        Found::InFlight { progress: self.in_flight.entry(id).or_default(), life, route }
    }

    /// Whether it is an ordinary request that was answered before `at`.
    pub fn was_over(&mut self, id: RequestId, at: u64) -> bool {
        let is_over = |entry: &Entry| entry.stage == Stage::Over || entry.life.1 < at;
        self.entry(id).is_some_and(|entry| !entry.lasts && is_over(entry))
    }

    /// Gives what a request has been through, now that its end is counted.
    #[inline]
    pub fn retire(&mut self, end: &Request) -> Progress {
        // Its id may have been used again by now.
        if let Some(entry) = self.entry(end.id).filter(|entry| entry.life.1 == end.ended) {
            entry.stage = if entry.lasts { Stage::Lasting } else { Stage::Over };
        }
        self.in_flight.remove(&end.id).unwrap_or_default()
    }

    #[inline]
    fn slot_of(&self, id: RequestId) -> usize {
        id.get() as usize & self.slots.len().wrapping_sub(1)
    }

    #[inline]
    fn entry(&mut self, id: RequestId) -> Option<&mut Entry> {
        let slot = self.slot_of(id);
        match self.slots.get_mut(slot)? {
            Some(entry) if entry.id == id => Some(entry),
            _ => self.displaced.get_mut(&id),
        }
    }

    #[inline]
    fn enter(&mut self, id: RequestId, route: TextId, life: (u64, u64), stage: Stage, lasts: bool) {
        if let Some(entry) = self.entry(id) {
            return *entry = Entry { route, life, stage, lasts, ..*entry };
        }
        if self.serial as usize >= self.slots.len() / 2 && self.slots.len() < MAX_SLOTS {
            self.grow();
        }
        self.place(Entry { id, route, life, serial: self.serial, stage, lasts });
        self.serial = self.serial.wrapping_add(1);
    }

    #[inline]
    fn place(&mut self, entry: Entry) {
        let (slot, serial) = (self.slot_of(entry.id), self.serial);
        let age = move |entry: &Entry| serial.wrapping_sub(entry.serial);
        let Some(other) = self.slots[slot].replace(entry) else { return };
        if other.stage != Stage::Over || age(&other) < REMEMBERED {
            if self.displaced.len() >= MAX_DISPLACED {
                forget_half(&mut self.displaced, |entry| (entry.stage, !age(entry)));
            }
            self.displaced.insert(other.id, other);
        }
    }

    #[cold]
    fn grow(&mut self) {
        let more = vec![None; MIN_SLOTS.max(2 * self.slots.len())];
        let slots = std::mem::replace(&mut self.slots, more);
        slots.into_iter().flatten().for_each(|entry| self.place(entry));
    }
}

/// Keeps those with the higher ranks.
#[cold]
fn forget_half<Value, Rank: Ord>(
    map: &mut FxHashMap<RequestId, Value>,
    rank: impl Fn(&Value) -> Rank,
) {
    let mut ranks: Vec<_> = map.iter().map(|(&id, value)| (rank(value), id)).collect();
    let (lower, ..) = ranks.select_nth_unstable(map.len() / 2);
    lower.iter().for_each(|(_, id)| _ = map.remove(id));
}

fn lasts(end: &Request) -> bool {
    matches!(end.outcome, Outcome::Opened | Outcome::Job)
}
