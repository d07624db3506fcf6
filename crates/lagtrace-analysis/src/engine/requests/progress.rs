//! What one request has been through so far.

use lagtrace_format::Request;
use smallvec::SmallVec;

/// A request keeps this many of its waits apart. The shortest of more are only summed.
const MAX_WAITS: usize = 128;
/// It remembers this many stretches in which it ran or waited, so as to count none twice.
const MAX_COUNTED: usize = 4;

/// A stretch in which a request could have gone on, on the loop of this tracker.
#[derive(Clone, Copy)]
pub struct Wait {
    pub tracker: usize,
    pub from: u64,
    pub to: u64,
}

/// Most requests wait once to be read, and once for their backend's answer to be.
pub type Waits = SmallVec<[Wait; 2]>;

impl Wait {
    pub fn length(&self) -> u64 {
        self.to - self.from
    }
}

/// Where and when a request's code first ran.
#[derive(Clone, Copy)]
pub struct Beginning {
    pub tracker: usize,
    /// When the callback that it ran in was ready.
    pub at: u64,
}

#[derive(Default)]
pub struct Progress {
    pub beginning: Option<Beginning>,
    pub running: u64,
    pub waits: Waits,
    pub unlisted_wait: u64,
    /// In order, and apart. Nothing before the first can be counted any more, once it is full.
    counted: [(u64, u64); MAX_COUNTED],
}

impl Progress {
    /// When it was last heard of.
    pub fn latest(&self) -> u64 {
        self.counted[MAX_COUNTED - 1].1
    }

    /// It ran over this stretch, in a callback that had been ready since `ready`. `life` is from its
    /// arrival to its end, as far as they are known.
    #[inline]
    pub fn run(&mut self, tracker: usize, ready: u64, (from, to): (u64, u64), life: (u64, u64)) {
        let (arrived, ended) = life;
        let (from, to) = (from.min(ended), to.min(ended));
        let ready = ready.max(arrived).min(from);
        self.running += to - from.max(self.latest()).min(to);

        let (last_start, last_end) = self.counted[MAX_COUNTED - 1];
        if last_end > 0 && (last_start..=last_end).contains(&ready) {
            // It goes on from its last stretch, as in a drain.
            if from > last_end {
                self.add_wait(Wait { tracker, from: last_end, to: from });
            }
            return self.counted[MAX_COUNTED - 1].1 = last_end.max(to);
        }
        let mut uncounted = ready.max(self.counted[0].0);
        for (start, end) in self.counted.into_iter().chain([(from, from)]) {
            if start.min(from) > uncounted {
                self.add_wait(Wait { tracker, from: uncounted, to: start.min(from) });
            }
            uncounted = uncounted.max(end);
        }
        self.count(ready, to);
    }

    #[inline]
    fn count(&mut self, mut from: u64, mut to: u64) {
        while let [.., (start, end)] = self.counted
            && end >= from
            && end > 0
        {
            (from, to) = (from.min(start), to.max(end));
            self.counted.copy_within(..MAX_COUNTED - 1, 1);
            self.counted[0] = (0, 0);
        }
        self.counted.copy_within(1.., 0);
        self.counted[MAX_COUNTED - 1] = (from, to);
    }

    #[inline]
    pub fn add_wait(&mut self, wait: Wait) {
        if self.waits.len() == MAX_WAITS {
            self.waits.sort_unstable_by_key(|wait| std::cmp::Reverse(wait.length()));
            self.unlisted_wait +=
                self.waits.drain(MAX_WAITS / 2..).map(|wait| wait.length()).sum::<u64>();
        }
        self.waits.push(wait);
    }

    /// Cuts its parts to fit between its arrival and its end, and gives its wait for the loop.
    pub fn close(&mut self, end: &Request) -> u64 {
        let mut room = end.ended - end.arrived;
        self.waits.retain_mut(|wait| {
            wait.from = wait.from.max(end.arrived);
            wait.to = wait.to.min(end.ended).min(wait.from.saturating_add(room));
            room -= wait.to.saturating_sub(wait.from);
            wait.from < wait.to
        });
        self.unlisted_wait = self.unlisted_wait.min(room);
        room -= self.unlisted_wait;
        self.running = self.running.min(room);
        end.ended - end.arrived - room
    }
}
