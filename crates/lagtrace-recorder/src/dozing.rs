//! Lets the watchdog sleep while all loops do, so that an idle process pays next to nothing.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Thread};

/// Rousing costs a loop a system call, so the watchdog first waits for this many quiet looks.
const QUIET_LOOKS: u32 = 3;

static IS_DOZING: AtomicBool = AtomicBool::new(false);
static WATCHDOG: Mutex<Option<Thread>> = Mutex::new(None);

/// Whether the watchdog looks only seldom, until it is [roused](rouse).
#[inline]
pub fn is_dozing() -> bool {
    IS_DOZING.load(Relaxed)
}

/// Tells the watchdog that there is something to watch. A signal handler may call it.
#[inline]
pub fn rouse() {
    #[cold]
    fn wake() {
        if IS_DOZING.swap(false, Relaxed)
            && let Ok(watchdog) = WATCHDOG.try_lock()
        {
            watchdog.iter().for_each(Thread::unpark);
        }
    }
    if is_dozing() {
        wake();
    }
}

/// The watchdog's side.
pub(crate) struct Dozing {
    quiet_looks: u32,
}

impl Dozing {
    /// For the calling thread.
    pub fn new() -> Self {
        *WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner) = Some(thread::current());
        Self { quiet_looks: 0 }
    }

    /// Takes the result of a look, and says whether to park now.
    ///
    /// The flag goes up one look before that. A loop that wakes just then sees it or is seen, so it
    /// needs no memory fence.
    pub fn after_look(&mut self, was_quiet: bool) -> bool {
        let was_roused = self.quiet_looks >= QUIET_LOOKS && !is_dozing();
        if !was_quiet || was_roused {
            self.quiet_looks = 0;
            IS_DOZING.store(false, Relaxed);
            return false;
        }
        self.quiet_looks = self.quiet_looks.saturating_add(1);
        if self.quiet_looks == QUIET_LOOKS {
            IS_DOZING.store(true, Relaxed);
        }
        self.quiet_looks > QUIET_LOOKS
    }
}
