//! Tells when a backend answered, if the runtime was too busy to notice.
//!
//! While no worker looks at I/O, nothing wakes the request that awaits an answer. So for a moment
//! after such a stretch, the probe asks the kernel when the bytes that a task reads had arrived.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use lagtrace_recorder::{MILLISECOND, Ready, Site, kind};

use super::deadlines;
use super::looks::{is_blind, last_blind_stretch};
use crate::probe::own_context;
use crate::worker::{self, Worker};
use crate::works::Kind;

/// The tasks that a blind stretch has kept waiting are taken to have run after this long.
const AFTERMATH: u64 = 100 * MILLISECOND;
/// A wake this soon after a look at I/O, or after a read, is taken to come from it.
const AT_ONCE: u64 = 3 * MILLISECOND;
/// A shorter wait is not worth searching a request's future for its timer.
const WORTH_SEARCHING: u64 = 10 * MILLISECOND;
/// A timer can fire this much after its deadline, so a look at I/O may just have missed it.
const TIMER_TICK: u64 = MILLISECOND;
/// An unknown wait that may be this long is worth a word in the report.
const NOTABLE: u64 = 50 * MILLISECOND;
const UNTIMED: &str = "A request was woken as soon as a blocked runtime got back to its timers and \
    I/O, and nothing tells since when it could have gone on. That time counts as its `waiting`.";

thread_local! {
    /// The request that is being polled, if it has waited.
    static RESUMED: Cell<Option<Resumed>> = const { Cell::new(None) };
    static LAST_READ: Cell<Option<Read>> = const { Cell::new(None) };
    static IS_READING_REQUESTS: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
pub(super) struct Resumed {
    /// When its last poll ended.
    pub waiting_since: u64,
    pub woken_at: u64,
}

#[derive(Clone, Copy)]
struct Read {
    task: usize,
    at: u64,
    arrived: u64,
}

/// The time for a request's wake. A task that passes on an answer, as a client's connection does,
/// wakes it as of that answer's arrival.
pub(super) fn time_of_wake() -> u64 {
    let now = worker::now();
    match LAST_READ.get() {
        Some(read) if now < read.at + AT_ONCE && is_running(read.task) => read.arrived,
        _ => now,
    }
}

/// A task that ends wakes its `JoinHandle` just after its poll.
fn is_running(task: usize) -> bool {
    let Some(context) = own_context().filter(|context| context.has_budget) else { return false };
    context.task == task || worker::with(|worker| worker.shared.is_in_task(&context)) == Some(false)
}

/// Lasts for one poll of a request that was woken by the end of a blind stretch.
pub(super) struct Watch {
    /// How much of that stretch it waited through.
    unseen: u64,
    resumptions: u32,
    /// Of the timer that it was waiting for, if it was.
    deadline: Option<u64>,
}

/// For the start of a poll of a request that has waited. `future` is where that lies.
pub(super) fn watch(request: Resumed, future: Range<usize>) -> Option<Watch> {
    let begin = |worker: &mut Worker| {
        let blind = last_blind_stretch(&worker.shared.group);
        if !(blind.end..blind.end + AT_ONCE).contains(&request.woken_at) {
            return None;
        }
        let waiting_since = request.waiting_since.max(blind.start);
        RESUMED.set(Some(Resumed { waiting_since, ..request }));
        let unseen = blind.end.saturating_sub(waiting_since);
        let earliest = request.waiting_since.max(blind.start.saturating_sub(TIMER_TICK));
        let search = || deadlines::latest(future, earliest..request.woken_at);
        let deadline = if unseen >= WORTH_SEARCHING { search() } else { None };
        Some(Watch { unseen, resumptions: worker.resumptions, deadline })
    };
    worker::with(begin)?
}

impl Drop for Watch {
    fn drop(&mut self) {
        RESUMED.set(None);
        worker::with(|worker| match self.deadline {
            // A socket or one of our own timers has told.
            _ if worker.resumptions != self.resumptions => {}
            Some(deadline) => {
                let work = worker.recorder.work(Kind::Sleep.name(), &Site::default());
                worker.resume(worker.recorder.now(), work, Ready::Since(deadline));
            }
            None if self.unseen >= NOTABLE => worker.shared.found.say_once(UNTIMED),
            None => {}
        });
    }
}

/// Runs a read of the server's own socket, which finds its arrival by itself.
#[cfg(feature = "axum")]
#[inline]
pub(crate) fn reading_requests<T>(read: impl FnOnce() -> T) -> T {
    IS_READING_REQUESTS.set(true);
    let result = read();
    IS_READING_REQUESTS.set(false);
    result
}

/// The calling thread is about to read a socket. `arrival` costs three system calls.
#[inline]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) fn reads(arrival: impl FnOnce() -> Option<u64>) {
    if IS_READING_REQUESTS.get() {
        return;
    }
    worker::with(|worker| {
        if !worker.shared.group.serves.load(Relaxed) {
            return;
        }
        let now = worker.recorder.now();
        let group = &worker.shared.group;
        let is_in_doubt = is_blind(group, now) || now < last_blind_stretch(group).end + AFTERMATH;
        if !is_in_doubt && RESUMED.get().is_none() {
            return;
        }
        let Some((arrived, context)) = arrival().zip(own_context()) else { return };
        if let Some(request) = RESUMED.take() {
            // Bytes from before the stretch would have woken it then, had it wanted them.
            if (request.waiting_since..request.woken_at).contains(&arrived) {
                let work = worker.recorder.work(kind::NET_READ, &Site::default());
                worker.resume(now, work, Ready::Since(arrived));
            }
        } else {
            LAST_READ.set(Some(Read { task: context.task, at: now, arrived }));
        }
    });
}
