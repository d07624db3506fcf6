//! Follows a runtime's looks at its I/O, to tell when bytes arrived and when nobody was watching.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use lagtrace_recorder::{Arrivals, MILLISECOND};
use lagtrace_stacks::Events;

use crate::loops::Group;
use crate::worker::{self, Worker};

/// The runtime is blind while it has not looked for this long.
const BLIND: u64 = 5 * MILLISECOND;

static ARE_FOLLOWED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// A thread follows its looks once it serves requests.
    static ARRIVALS: OnceCell<Arrivals> = const { OnceCell::new() };
}

/// The calling thread serves requests.
#[inline]
pub(crate) fn follow(now: u64) {
    let begin = || {
        ARE_FOLLOWED.store(true, Relaxed);
        Arrivals::new(now)
    };
    let _ = ARRIVALS.try_with(|arrivals| _ = arrivals.get_or_init(begin));
}

/// Whether any thread of the process serves requests.
#[inline]
pub(crate) fn are_followed() -> bool {
    ARE_FOLLOWED.load(Relaxed)
}

#[inline]
fn with_arrivals<T>(act: impl FnOnce(&Arrivals) -> T) -> Option<T> {
    ARRIVALS.try_with(|arrivals| arrivals.get().map(act)).ok()?
}

/// The thread is about to look. Even one that serves nothing itself ends a blind stretch.
#[inline]
pub(crate) fn begin() {
    if !are_followed() {
        return;
    }
    worker::with(|worker| {
        let group = &worker.shared.group;
        let looked_at = group.looked_at.load(Relaxed);
        if looked_at == 0 {
            return;
        }
        let now = worker.recorder.now();
        if now > looked_at + BLIND {
            group.blind_from.store(looked_at, Relaxed);
            group.blind_until.store(now, Relaxed);
        }
        group.looked_at.store(0, Relaxed);
    });
}

#[inline]
pub(crate) fn end(events: Events) {
    let note = |worker: &mut Worker| {
        if !worker.shared.group.serves.load(Relaxed) {
            return;
        }
        let now = worker.recorder.now();
        worker.shared.group.looked_at.store(now, Relaxed);
        with_arrivals(|arrivals| {
            arrivals.polled(now, events.count, events.may_have_waited);
            if events.is_full {
                arrivals.poll_was_full();
            }
        });
    };
    worker::with(note);
}

/// When all that this thread's last look found had arrived, if that is known well enough.
#[cfg(feature = "axum")]
#[inline]
pub(crate) fn arrival_of_events() -> Option<u64> {
    with_arrivals(Arrivals::guess)?
}

#[inline]
pub(super) fn is_blind(group: &Group, now: u64) -> bool {
    let looked_at = group.looked_at.load(Relaxed);
    looked_at != 0 && now > looked_at + BLIND
}

#[inline]
pub(super) fn last_blind_stretch(group: &Group) -> Range<u64> {
    group.blind_from.load(Relaxed)..group.blind_until.load(Relaxed)
}
