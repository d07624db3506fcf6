//! Hands each signal to the program's listeners, or ends the process as the signal would have.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::{io, thread};

use signal_hook::consts::FORBIDDEN;

use crate::engine::{Engine, Js};
use crate::exit::Ending;
use crate::quickjs::Function;
use crate::signal_watcher::{FATAL, HARMLESS, Shared};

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
            Some(listener) => _ = listeners.insert(signal, listener),
            // Node closes a handle.
            None if listeners.remove(&signal).is_some() => self.event_loop().await_close_phase(),
            None => {}
        }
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
            if listener.is_some_and(|listener| self.survives(listener.call::<_, ()>(()))) {
                self.event_loop().drain();
            }
        }
    }
}
