//! Follows a loop's polls while the watchdog is held up, so that many short ones are not taken for
//! one that is long. It runs in the signal handler that samples the loop's thread.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use lagtrace_recorder::{MILLISECOND, monotonic};

use super::round::{Position, Round};
use crate::layout::Layout;
use crate::loops::Loop;

/// The watchdog has missed a look after this long.
const OVERDUE: u64 = 10 * MILLISECOND;
/// A signal handler cannot make more room. These last for 16 seconds of computing.
const MAX_TURNS: usize = 4_096;

pub(super) struct StandIn {
    layout: &'static Layout,
    of: Arc<Loop>,
    seen: Mutex<Seen>,
}

struct Seen {
    /// At the last signal, with the start of the callback that the trace then had running.
    last: Option<(Position, u64)>,
    round: Round,
    turns: Vec<u64>,
    workers: usize,
}

impl StandIn {
    pub fn new(layout: &'static Layout, of: Arc<Loop>) -> Self {
        let turns = Vec::with_capacity(MAX_TURNS);
        let seen = Seen { last: None, round: Round::default(), turns, workers: 1 };
        Self { layout, of, seen: seen.into() }
    }

    /// For the signal handler, on the loop's own thread.
    pub fn look(&self) -> Option<()> {
        let (now, running_since) = (monotonic(), self.of.found.notes.running_since()?);
        let seen = &mut *self.seen.try_lock().ok()?;
        if now < self.of.last_look.load(Relaxed) + OVERDUE || seen.turns.len() == MAX_TURNS {
            return None;
        }
        let context = self.layout.thread_locals.read_own();
        let scheduler = self.layout.scheduler(&context);
        let local_queue = self.layout.local_queue(self.of.anchor);
        let queued = seen.last.map_or(0, |(last, _)| last.queued);
        let position =
            Position::of(&context, scheduler.as_ref(), local_queue, queued, seen.workers);
        match seen.last.replace((position, running_since)) {
            Some((last, since)) if since == running_since => {
                let polls = position.polls_since(&last);
                if polls > 0 && seen.round.advance(polls, position.queued) {
                    seen.turns.push(now);
                }
            }
            _ => seen.round = Round::new(position.queued, 0),
        }
        self.of.last_stood_in.store(now, Relaxed);
        Some(())
    }

    /// For the watchdog: the times of the turns that it missed, and where the loop was last seen.
    pub fn hand_back(&self, workers: usize) -> (Vec<u64>, Option<Position>) {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        seen.workers = workers;
        let turns = seen.turns.clone();
        seen.turns.clear();
        (turns, seen.last.take().map(|(position, _)| position))
    }
}
