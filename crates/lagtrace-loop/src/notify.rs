//! Calls from other threads and from signal handlers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use slotmap::SlotMap;

use crate::callback::Repeating;
use crate::poll::Doorbell;
use crate::{Loop, Ready};

slotmap::new_key_type! {
    /// The loop's end of [`Loop::on_notify`].
    pub struct Subscription;
}

/// The end of [`Loop::on_notify`] that any thread may hold.
#[derive(Clone)]
pub struct Notifier {
    notified: Arc<AtomicBool>,
    doorbell: Arc<Doorbell>,
}

struct Entry {
    callback: Repeating,
    notified: Arc<AtomicBool>,
    referenced: bool,
}

#[derive(Default)]
pub(crate) struct Subscriptions(SlotMap<Subscription, Entry>);

impl Loop {
    /// Runs `callback` in the poll phase after each [`Notifier::notify`].
    ///
    /// ```
    /// let ev = lagtrace_loop::Loop::new()?;
    /// let (_, notifier) = ev.on_notify(|ev| ev.stop());
    /// std::thread::spawn(move || notifier.notify());
    /// ev.run()?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    #[track_caller]
    pub fn on_notify(&self, callback: impl FnMut(&Loop) + 'static) -> (Subscription, Notifier) {
        let notified = Arc::new(AtomicBool::new(false));
        let entry = Entry {
            callback: self.repeating("notify", callback),
            notified: notified.clone(),
            referenced: true,
        };
        self.0.liveness.hold();
        let subscription = self.0.subscriptions.borrow_mut().0.insert(entry);
        (subscription, Notifier { notified, doorbell: self.0.poller.doorbell.clone() })
    }

    pub(crate) fn run_notified(&self) {
        let subscriptions: Vec<_> = self.0.subscriptions.borrow().0.keys().collect();
        for subscription in subscriptions {
            let notified = self.next_unless_stopping(|| {
                let subscriptions = self.0.subscriptions.borrow();
                let entry = subscriptions.0.get(subscription)?;
                entry.notified.swap(false, Ordering::AcqRel).then(|| entry.callback.clone())
            });
            if let Some(callback) = notified {
                callback.run(self, Ready::Unknown);
            }
        }
    }
}

impl Notifier {
    /// Has the callback run soon. Calls made before it starts are served by that one run.
    ///
    /// This neither locks nor allocates, so a signal handler may call it.
    pub fn notify(&self) {
        self.notified.store(true, Ordering::Release);
        self.doorbell.ring();
    }
}

impl std::fmt::Debug for Notifier {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Notifier").finish_non_exhaustive()
    }
}

impl Subscription {
    /// Removes the callback. Its notifiers then do nothing.
    pub fn clear(self, ev: &Loop) {
        self.set_ref(ev, false);
        let _cleared = ev.0.subscriptions.borrow_mut().0.remove(self);
    }

    /// Sets whether this subscription keeps the loop alive, as it does at first.
    pub fn set_ref(self, ev: &Loop, referenced: bool) {
        if let Some(entry) = ev.0.subscriptions.borrow_mut().0.get_mut(self) {
            ev.0.liveness.set(&mut entry.referenced, referenced);
        }
    }
}
