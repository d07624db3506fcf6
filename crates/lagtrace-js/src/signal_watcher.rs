//! The thread that receives signals, so that a program stuck in a native call can still be ended.

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use lagtrace_loop::Notifier;
use rustc_hash::FxHashMap;
use signal_hook::consts::*;

use crate::exit::{Ending, Exit};
use crate::quickjs::Function;

/// Those that end a Node process that has no listener, short of the ones that mean a crash.
pub const FATAL: [i32; 9] =
    [SIGHUP, SIGINT, SIGQUIT, SIGUSR2, SIGALRM, SIGTERM, SIGXCPU, SIGVTALRM, SIGPROF];

/// Node outlives these two: one starts its debugger, and the other it ignores.
pub const HARMLESS: [i32; 2] = [SIGUSR1, SIGXFSZ];

/// How long the loop's thread gets to end the process itself.
const GRACE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Inbox {
    pub wanted: Vec<i32>,
    pub received: VecDeque<i32>,
}

pub(crate) struct Shared {
    pub inbox: Mutex<Inbox>,
    /// The signal that is ending the process, or 0.
    pub fatal: AtomicI32,
    pub notifier: Notifier,
}

#[derive(Default)]
pub(crate) struct Signals {
    pub watcher: OnceCell<(Arc<Shared>, signal_hook::iterator::Handle)>,
    pub listeners: RefCell<FxHashMap<i32, Function>>,
}

impl Shared {
    pub fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns false if the signal is not wanted.
    pub fn offer(&self, signal: i32) -> bool {
        let mut inbox = self.inbox();
        let wanted = inbox.wanted.contains(&signal);
        if wanted {
            inbox.received.push_back(signal);
            self.notifier.notify();
        }
        wanted
    }

    pub fn receive(&self, signal: i32, exit: &Exit) {
        if self.offer(signal) || HARMLESS.contains(&signal) || signal == SIGPIPE {
            return;
        }
        if !FATAL.contains(&signal) {
            // Its last listener has gone. A signal with no known default is left unanswered.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            return;
        }
        self.fatal.store(signal, Ordering::Relaxed);
        self.notifier.notify();
        thread::sleep(GRACE);
        exit.end(&Ending::Signalled(signal));
    }
}
