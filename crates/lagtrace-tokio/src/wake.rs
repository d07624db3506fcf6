//! Measures how long a task waits between its wake and its poll.

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::task::{Context, RawWaker, RawWakerVTable, Wake, Waker};

pub(crate) const NOT_WOKEN: u64 = 0;

/// Stands between a task and its waker, to note when the task became ready.
#[derive(Debug)]
pub(crate) struct WakeClock {
    /// Until the first poll.
    ready_since: u64,
    clock: fn() -> u64,
    relay: Option<Arc<Relay>>,
}

#[derive(Debug)]
pub(crate) struct Relay {
    task: Waker,
    clock: fn() -> u64,
    /// The first wake since the task was last polled.
    woken_at: AtomicU64,
}

impl Relay {
    fn new(task: &Waker, clock: fn() -> u64) -> Arc<Self> {
        Arc::new(Self { task: task.clone(), clock, woken_at: NOT_WOKEN.into() })
    }

    pub fn is_woken(&self) -> bool {
        self.woken_at.load(Relaxed) != NOT_WOKEN
    }
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.is_woken() {
            self.woken_at.store((self.clock)(), Relaxed);
        }
        self.task.wake_by_ref();
    }
}

impl WakeClock {
    /// Takes the time of a wake from `clock`, on the thread that wakes.
    pub fn new(clock: fn() -> u64, ready_since: u64) -> Self {
        Self { ready_since, clock, relay: None }
    }

    /// Lets another thread see the wakes of the task that has this context.
    pub fn watch(&mut self, context: &Context<'_>) -> Weak<Relay> {
        self.relay.take_if(|relay| !relay.task.will_wake(context.waker()));
        Arc::downgrade(self.relay.get_or_insert_with(|| Relay::new(context.waker(), self.clock)))
    }

    /// Calls `poll` with the time since when the task has been ready, and the context to poll it in.
    #[inline]
    pub fn poll<T>(
        &mut self,
        context: &Context<'_>,
        poll: impl FnOnce(Option<u64>, &mut Context<'_>) -> T,
    ) -> T {
        let mut ready_since = std::mem::replace(&mut self.ready_since, NOT_WOKEN);
        if let Some(relay) = self.relay.as_ref().filter(|relay| relay.is_woken()) {
            // Not a swap, which costs more: a wake that is lost in between only goes untimed.
            ready_since = relay.woken_at.load(Relaxed);
            relay.woken_at.store(NOT_WOKEN, Relaxed);
        }
        let ready_since = (ready_since != NOT_WOKEN).then_some(ready_since);
        let lent = Lent { task: context.waker(), clock: self.clock, relay: OnceLock::new() };
        let known = self.relay.as_ref().filter(|relay| relay.task.will_wake(lent.task));
        let result =
            lent.with_waker(known, |waker| poll(ready_since, &mut Context::from_waker(waker)));
        if let Some(new) = lent.relay.into_inner() {
            self.relay = Some(new);
        }
        result
    }
}

/// The waker for one poll. Most requests never wait, so the relay is made only when it is needed.
struct Lent<'a> {
    task: &'a Waker,
    clock: fn() -> u64,
    relay: OnceLock<Arc<Relay>>,
}

#[allow(unsafe_code)]
impl Lent<'_> {
    /// `known` is the relay from an earlier poll.
    #[inline]
    fn with_waker<T>(&self, known: Option<&Arc<Relay>>, act: impl FnOnce(&Waker) -> T) -> T {
        /// Nobody owns the waker, so it is never woken by value or dropped.
        static TABLE: RawWakerVTable = RawWakerVTable::new(clone, |_| {}, wake_by_ref, |_| {});
        unsafe fn relay<'a>(lent: *const ()) -> &'a Arc<Relay> {
            // SAFETY: the waker is only borrowed, for less long than its `Lent` lives.
            let lent = unsafe { &*lent.cast::<Lent>() };
            lent.relay.get_or_init(|| Relay::new(lent.task, lent.clock))
        }
        unsafe fn clone(lent: *const ()) -> RawWaker {
            // SAFETY: the pointer is the one that came with the table.
            unsafe { relay(lent) }.clone().into()
        }
        unsafe fn wake_by_ref(lent: *const ()) {
            // SAFETY: as above.
            Wake::wake_by_ref(unsafe { relay(lent) });
        }

        let waker = ManuallyDrop::new(match known {
            // Futures see by `will_wake` that they have this waker already.
            // SAFETY: this copy of the `Arc` is never dropped, and the original outlives it.
            Some(relay) => Waker::from(unsafe { std::ptr::read(relay) }),
            // SAFETY: the table's functions take a `Lent`, which any thread may use.
            None => unsafe { Waker::new(std::ptr::from_ref(self).cast(), &TABLE) },
        });
        act(&waker)
    }
}
