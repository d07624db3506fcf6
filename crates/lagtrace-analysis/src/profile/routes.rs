//! What a server's requests took, and who made them wait.

use std::cmp::Reverse;
use std::sync::Arc;

use lagtrace_format::Outcome;

use super::{Blame, Dist, Precision, merge_rows, other_work};

/// A route lists this many of its slowest requests,
pub const MAX_SLOWEST: usize = 5;
/// and this many parts of a blame, the last of which may stand for all others.
pub const MAX_DELAYERS: usize = 32;

/// The requests of one route. A request's latency is the sum of its three parts.
#[derive(Clone, Debug)]
pub struct Route {
    /// A method and a template, or a name that the program gave.
    pub name: Arc<str>,
    /// From the first byte's arrival in the kernel to the reply's last write. It counts every
    /// request, however it [ended](Outcome).
    pub latency: Dist,
    /// The request's own code held the loop.
    pub running: Dist,
    /// It could have gone on, and something else held the loop.
    pub loop_wait: Dist,
    /// The rest: backends, timers and the client.
    pub waiting: Dist,
    /// Largest first. The parts sum to the total of `loop_wait`.
    pub delayed_by: Vec<Blame>,
    /// The waiting that it caused the requests of other routes, and timers.
    pub caused: u64,
    /// Requests whose connection closed before their reply was whole.
    pub aborted: u64,
    /// Requests that became a WebSocket or an event stream. Their latency ends with the reply's head.
    pub opened: u64,
    /// Times that the program gave this name to work outside any request. They have no latency.
    pub jobs: u64,
    /// Slowest first.
    pub slowest: Vec<SlowRequest>,
}

/// One request.
#[derive(Clone, Debug)]
pub struct SlowRequest {
    /// The loop that answered it: an index into [`Profile::loops`](super::Profile::loops).
    pub loop_index: usize,
    /// When its first byte arrived.
    pub start: u64,
    /// See [`Route::latency`].
    pub latency: u64,
    /// See [`Route::running`].
    pub running: u64,
    /// See [`Route::loop_wait`].
    pub loop_wait: u64,
    /// Its reply's status, if one was sent.
    pub status: Option<u16>,
    /// How it ended.
    pub outcome: Outcome,
    /// The trace id of its `traceparent` header, in hexadecimal.
    pub trace_id: Option<String>,
    /// Largest first. The parts sum to `loop_wait`.
    pub blame: Vec<Blame>,
}

impl SlowRequest {
    /// When the last of its reply was written.
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.latency)
    }

    /// See [`Route::waiting`].
    pub fn waiting(&self) -> u64 {
        self.latency.saturating_sub(self.running).saturating_sub(self.loop_wait)
    }
}

impl Route {
    pub(crate) fn new(name: Arc<str>, precision: Precision) -> Self {
        let [latency, running, loop_wait, waiting] = [precision; 4].map(Dist::new);
        let (delayed_by, slowest) = Default::default();
        Self {
            name,
            latency,
            running,
            loop_wait,
            waiting,
            delayed_by,
            caused: 0,
            aborted: 0,
            opened: 0,
            jobs: 0,
            slowest,
        }
    }

    /// How many requests it had.
    pub fn count(&self) -> u64 {
        self.latency.count()
    }

    /// The parts of its own wait, and of those of its slowest requests.
    pub(crate) fn parts(&mut self) -> impl Iterator<Item = &mut Blame> {
        let of_slowest = self.slowest.iter_mut().flat_map(|request| &mut request.blame);
        self.delayed_by.iter_mut().chain(of_slowest)
    }

    pub(crate) fn dists(&mut self) -> [&mut Dist; 4] {
        [&mut self.latency, &mut self.running, &mut self.loop_wait, &mut self.waiting]
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.latency.merge(&other.latency);
        self.running.merge(&other.running);
        self.loop_wait.merge(&other.loop_wait);
        self.waiting.merge(&other.waiting);
        self.caused = self.caused.saturating_add(other.caused);
        self.aborted = self.aborted.saturating_add(other.aborted);
        self.opened = self.opened.saturating_add(other.opened);
        self.jobs = self.jobs.saturating_add(other.jobs);
        self.delayed_by.extend(other.delayed_by);
        join_delayers(&mut self.delayed_by, MAX_DELAYERS);
        self.slowest.extend(other.slowest);
        self.slowest.sort_by_key(|request| Reverse(request.latency));
        self.slowest.truncate(MAX_SLOWEST);
    }
}

/// Joins the parts that name the same work, sorts them, and lumps together all beyond `count`.
pub(crate) fn join_delayers(delayers: &mut Vec<Blame>, count: usize) {
    let join = |delayers: &mut Vec<Blame>| {
        let all = std::mem::take(delayers);
        merge_rows(
            delayers,
            all,
            |row| (row.work.clone(), row.phase),
            |ours, theirs| {
                if ours.line.is_none() || (theirs.line.is_some() && theirs.time > ours.time) {
                    ours.line = theirs.line;
                }
                ours.time = ours.time.saturating_add(theirs.time);
            },
        );
        delayers.sort_by_key(|row| Reverse(row.time));
    };
    join(delayers);
    if delayers.len() > count {
        let work = other_work();
        let phase = delayers[0].phase;
        for (rank, row) in delayers.iter_mut().enumerate() {
            if rank + 1 >= count || row.work == work {
                *row = Blame { work: work.clone(), phase, line: None, ..*row };
            }
        }
        join(delayers);
    }
    delayers.shrink_to_fit();
}
