//! Calls from other threads and from signal handlers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use slotmap::DefaultKey;

use crate::handle::Loop;
use crate::state::doorbell::Doorbell;
use crate::state::subscriptions::Subscriber;

/// The loop's end of [`Loop::on_notify`]. The default is no subscription.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subscription(DefaultKey);

/// The end of [`Loop::on_notify`] that any thread may hold.
#[derive(Clone)]
pub struct Notifier {
    notified: Arc<AtomicBool>,
    doorbell: Arc<Doorbell>,
}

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
        let subscriber = Subscriber {
            callback: self.repeating("notify", callback),
            notified: notified.clone(),
            referenced: true,
        };
        self.0.liveness.hold();
        let subscription = Subscription(self.0.subscriptions.borrow_mut().insert(subscriber));
        (subscription, Notifier { notified, doorbell: self.0.poller.doorbell.clone() })
    }

    pub(crate) fn run_notified(&self) {
        let keys: Vec<_> = self.0.subscriptions.borrow().keys().collect();
        for key in keys.into_iter().take_while(|_| !self.is_stopping()) {
            let callback = match self.0.subscriptions.borrow().get(key) {
                Some(subscriber) if subscriber.notified.swap(false, Ordering::AcqRel) => {
                    subscriber.callback.clone()
                }
                _ => continue,
            };
            self.run_repeating(&callback);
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
        let _cleared = ev.0.subscriptions.borrow_mut().remove(self.0);
    }

    /// Sets whether this subscription keeps the loop alive, as it does at first.
    pub fn set_ref(self, ev: &Loop, referenced: bool) {
        if let Some(subscriber) = ev.0.subscriptions.borrow_mut().get_mut(self.0) {
            ev.0.liveness.set(&mut subscriber.referenced, referenced);
        }
    }
}
