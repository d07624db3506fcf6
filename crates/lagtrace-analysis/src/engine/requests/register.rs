//! The requests of one loop, or of a group of loops that hand them to each other.

use std::collections::VecDeque;

use lagtrace_format::{Outcome, Request, RequestId, TextId};
use rustc_hash::FxHashMap;

use super::progress::Progress;
use crate::MILLISECOND;

/// Work that a request started is its route's for this long after its reply. Beyond that it is
/// likelier something that merely began in a request, such as a timer that sets itself again.
const AFTERMATH: u64 = 10_000 * MILLISECOND;
/// This many requests are remembered after their end, and as many streams and jobs.
const MAX_REMEMBERED: usize = 32 << 10;
/// Of more requests than this in flight, the half that has been quiet longest is forgotten.
const MAX_IN_FLIGHT: usize = 256 << 10;

#[derive(Clone, Copy)]
struct Past {
    route: TextId,
    ended: u64,
    /// A stream that stays open, or a job, goes on for as long as it likes.
    lasts: bool,
}

#[derive(Default)]
pub struct Register {
    in_flight: FxHashMap<RequestId, Progress>,
    past: FxHashMap<RequestId, Past>,
    /// Oldest first: those that do not last, and those that do.
    order: [VecDeque<RequestId>; 2],
}

impl Register {
    /// For a request whose end has not been counted.
    #[inline]
    pub fn progress(&mut self, request: RequestId) -> &mut Progress {
        if self.in_flight.len() >= MAX_IN_FLIGHT {
            self.forget_quietest();
        }
        self.in_flight.entry(request).or_default()
    }

    /// A request that has ended has no progress, and only a route, if that.
    #[inline]
    pub fn find(&mut self, request: RequestId, at: u64) -> Result<&mut Progress, Option<TextId>> {
        if !self.in_flight.contains_key(&request)
            && let Some(past) = self.past.get(&request)
        {
            return Err((past.lasts || at < past.ended + AFTERMATH).then_some(past.route));
        }
        Ok(self.progress(request))
    }

    /// Whether it is an ordinary request that was answered before `at`.
    pub fn was_over(&self, request: RequestId, at: u64) -> bool {
        match self.in_flight.get(&request) {
            Some(progress) => progress.end.is_some_and(|end| end.ended < at && !lasts(&end)),
            None => self.past.get(&request).is_some_and(|past| !past.lasts),
        }
    }

    #[inline]
    pub fn retire(&mut self, end: &Request) -> Progress {
        let past = Past { route: end.route, ended: end.ended, lasts: lasts(end) };
        let order = &mut self.order[usize::from(past.lasts)];
        if order.len() == MAX_REMEMBERED {
            order.pop_front().map(|oldest| self.past.remove(&oldest));
        }
        order.push_back(end.id);
        self.past.insert(end.id, past);
        self.in_flight.remove(&end.id).unwrap_or_default()
    }

    #[cold]
    fn forget_quietest(&mut self) {
        let rank = |(&request, progress): (&RequestId, &Progress)| {
            (progress.end.is_some(), progress.latest(), request)
        };
        let mut ranks: Vec<_> = self.in_flight.iter().map(rank).collect();
        let median = *ranks.select_nth_unstable(MAX_IN_FLIGHT / 2).1;
        self.in_flight.retain(|request, progress| rank((request, progress)) >= median);
    }
}

fn lasts(end: &Request) -> bool {
    matches!(end.outcome, Outcome::Opened | Outcome::Job)
}
