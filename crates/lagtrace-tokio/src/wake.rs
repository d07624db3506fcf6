//! Measures how long a task waits between its wake and its poll.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Wake, Waker};

use crate::worker;

const NOT_WOKEN: u64 = 0;

/// Stands between a task and its waker, to note when the task became ready.
pub(crate) struct WakeClock {
    ready_since: u64,
    clock: fn() -> u64,
    relay: Option<(Arc<Relay>, Waker)>,
}

pub(crate) struct Relay {
    task: Waker,
    clock: fn() -> u64,
    /// The first wake since the task was last polled.
    woken_at: AtomicU64,
}

impl Relay {
    pub fn is_woken(&self) -> bool {
        self.woken_at.load(Ordering::Relaxed) != NOT_WOKEN
    }
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.woken_at.load(Ordering::Relaxed) == NOT_WOKEN {
            self.woken_at.store((self.clock)(), Ordering::Relaxed);
        }
        self.task.wake_by_ref();
    }
}

impl WakeClock {
    pub fn new() -> Self {
        Self::ready_since(worker::now())
    }

    pub fn ready_since(time: u64) -> Self {
        Self::by(worker::now, time)
    }

    /// Takes the time of a wake from `clock`, on the thread that wakes.
    pub fn by(clock: fn() -> u64, ready_since: u64) -> Self {
        Self { ready_since, clock, relay: None }
    }

    /// Lets another thread see the wakes, once a poll has begun.
    pub fn watch(&self) -> Weak<Relay> {
        self.relay.as_ref().map_or_else(Weak::new, |(relay, _)| Arc::downgrade(relay))
    }

    /// The waker to poll the task with.
    #[inline]
    pub fn waker<'a>(&'a self, context: &'a Context<'_>) -> &'a Waker {
        self.relay.as_ref().map_or(context.waker(), |(_, waker)| waker)
    }

    /// Begins a poll. Returns since when the task has been ready.
    #[inline]
    pub fn begin_poll(&mut self, context: &Context<'_>) -> Option<u64> {
        self.relay.take_if(|(relay, _)| !relay.task.will_wake(context.waker()));
        let (relay, _) = self.relay.get_or_insert_with(|| {
            let woken_at = std::mem::replace(&mut self.ready_since, NOT_WOKEN).into();
            let relay =
                Arc::new(Relay { task: context.waker().clone(), clock: self.clock, woken_at });
            (relay.clone(), relay.into())
        });
        // Not a swap, which costs more: a wake that is lost in between only goes untimed.
        let woken_at = relay.woken_at.load(Ordering::Relaxed);
        relay.woken_at.store(NOT_WOKEN, Ordering::Relaxed);
        (woken_at != NOT_WOKEN).then_some(woken_at)
    }
}
