//! Hands each signal to the program's listeners, or ends the process as the signal would have.
//!
//! A thread receives them, so that a program stuck in a native call can still be ended.

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, thread};

use lagtrace_loop::Notifier;
use rustc_hash::FxHashMap;
use signal_hook::consts::*;

use crate::engine::{Engine, Function, Js};
use crate::exit::{Ending, Exit};

/// Those that end a Node process that has no listener, short of the ones that mean a crash.
const FATAL: [i32; 9] =
    [SIGHUP, SIGINT, SIGQUIT, SIGUSR2, SIGALRM, SIGTERM, SIGXCPU, SIGVTALRM, SIGPROF];

/// Node outlives these two: one starts its debugger, and the other it ignores.
const HARMLESS: [i32; 2] = [SIGUSR1, SIGXFSZ];

/// How long the loop's thread gets to end the process itself.
const GRACE: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Inbox {
    wanted: Vec<i32>,
    received: VecDeque<i32>,
}

struct Shared {
    inbox: Mutex<Inbox>,
    /// The signal that is ending the process, or 0.
    fatal: AtomicI32,
    notifier: Notifier,
}

#[derive(Default)]
pub(crate) struct Signals {
    watcher: OnceCell<(Arc<Shared>, signal_hook::iterator::Handle)>,
    listeners: RefCell<FxHashMap<i32, Function>>,
}

impl Shared {
    fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns false if the signal is not wanted.
    fn offer(&self, signal: i32) -> bool {
        let mut inbox = self.inbox();
        let wanted = inbox.wanted.contains(&signal);
        if wanted {
            inbox.received.push_back(signal);
            self.notifier.notify();
        }
        wanted
    }

    fn receive(&self, signal: i32, exit: &Exit) {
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

impl Engine {
    pub(crate) fn watch_signals(self: Js) -> io::Result<()> {
        let ev = self.event_loop();
        let (subscription, notifier) =
            ev.with_work(self.work_without_site("signal"), || ev.on_notify(|_| self.deliver()));
        subscription.set_ref(ev, false);
        let shared = Arc::new(Shared { inbox: Mutex::default(), fatal: 0.into(), notifier });
        let mut signals = signal_hook::iterator::Signals::new(FATAL.iter().chain(&HARMLESS))?;
        self.signals.watcher.get_or_init(|| (shared.clone(), signals.handle()));
        let exit = self.exit.clone();
        let watch = move || signals.forever().for_each(|signal| shared.receive(signal, &exit));
        thread::Builder::new().name("lagtrace-signals".into()).spawn(watch).map(drop)
    }

    fn shared_signals(&self) -> Option<&Shared> {
        self.signals.watcher.get().map(|(shared, _)| &**shared)
    }

    /// The ending that a signal has asked for.
    pub(crate) fn fatal_signal(&self) -> Option<Ending> {
        let signal = self.shared_signals()?.fatal.load(Ordering::Relaxed);
        (signal != 0).then_some(Ending::Signalled(signal))
    }

    /// Has `listener` called in the poll phase for each `signal`, or with `None`, no longer.
    pub fn listen_for(&self, signal: i32, listener: Option<Function>) -> io::Result<()> {
        let Some((shared, handle)) = self.signals.watcher.get() else { return Ok(()) };
        if FORBIDDEN.contains(&signal) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let mut listeners = self.signals.listeners.borrow_mut();
        match listener {
            Some(listener) => listeners.insert(signal, listener),
            None => listeners.remove(&signal),
        };
        shared.inbox().wanted = listeners.keys().copied().collect();
        handle.add_signal(signal)
    }

    /// Acts at once on a signal that the program sends itself, as the kernel would without the
    /// thread in between. Returns false if it is left to the kernel.
    pub fn raise(&self, signal: i32) -> bool {
        let taken = self.shared_signals().is_some_and(|shared| shared.offer(signal));
        if !taken && FATAL.contains(&signal) {
            self.end(Ending::Signalled(signal));
        }
        taken
    }

    fn deliver(self: Js) {
        if let Some(ending) = self.fatal_signal() {
            self.end(ending);
        }
        let Some(shared) = self.shared_signals() else { return };
        let received = std::mem::take(&mut shared.inbox().received);
        for signal in received {
            let listener = self.signals.listeners.borrow().get(&signal).cloned();
            if listener.is_some_and(|listener| self.survives(listener.call(()))) {
                self.event_loop().drain();
            }
        }
    }
}
