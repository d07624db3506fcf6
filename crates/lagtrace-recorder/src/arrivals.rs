//! Tells when the bytes in a socket reached the kernel, which a busy loop learns only much later.

use std::cell::Cell;
use std::net::UdpSocket;
use std::sync::{Arc, Mutex, Weak};

use crate::{MILLISECOND, sys, wall_clock};

/// Between two polls this close, a guess is as good as asking the kernel.
const SHORT_GAP: u64 = MILLISECOND;
/// Asking costs half a microsecond, so a poll that found many sockets may guess over a longer gap,
const GAP_PER_SOCKET: u64 = 30_000;
/// up to this. The guess is then off by half as much at most.
const LONGEST_GUESSED_GAP: u64 = 6 * MILLISECOND;

/// When the first unread byte of a TCP socket arrived, on the [`monotonic`](crate::monotonic) clock.
///
/// The kernel stamps packets only while [`Arrivals`] exists. Ask only of a socket that is readable
/// and has no error, since looking would take the error away from its owner.
pub fn first_unread_byte(socket: i32) -> Option<u64> {
    let stamp = sys::peek_timestamp(socket)?;
    sys::monotonic().checked_sub(wall_clock::now().saturating_sub(stamp))
}

/// The loops of a process share one.
fn stamping_socket() -> Option<Arc<UdpSocket>> {
    static SHARED: Mutex<Weak<UdpSocket>> = Mutex::new(Weak::new());
    // A forked child may have inherited the lock held.
    let Ok(mut shared) = SHARED.try_lock() else { return sys::stamping_socket().map(Arc::new) };
    let socket = shared.upgrade().or_else(|| sys::stamping_socket().map(Arc::new))?;
    *shared = Arc::downgrade(&socket);
    Some(socket)
}

/// Follows a loop's polls. A socket that was not ready at one and is at the next became so between.
pub struct Arrivals {
    /// While any socket asks for time stamps, the kernel takes them for all.
    _stamping: Option<Arc<UdpSocket>>,
    last_poll: Cell<u64>,
    this_poll: Cell<u64>,
    waited: Cell<bool>,
    /// The arrival of all that this poll found, if that is known well enough.
    guess: Cell<Option<u64>>,
}

impl Arrivals {
    /// Has the kernel stamp packets from now on.
    pub fn new(now: u64) -> Self {
        Self {
            _stamping: stamping_socket(),
            last_poll: now.into(),
            this_poll: now.into(),
            waited: false.into(),
            guess: None.into(),
        }
    }

    /// A poll has returned at `now` with `count` ready files. `waited` says that it was allowed to.
    #[inline]
    pub fn polled(&self, now: u64, count: usize, waited: bool) {
        let last = self.this_poll.replace(now);
        self.last_poll.set(last);
        self.waited.set(waited);
        let short = (count as u64 * GAP_PER_SOCKET).clamp(SHORT_GAP, LONGEST_GUESSED_GAP);
        let likeliest = if waited { now } else { last.midpoint(now) };
        self.guess.set((now.saturating_sub(last) <= short).then_some(likeliest));
    }

    /// The poll had no room for all that was ready, so it says nothing of what it left out.
    pub fn poll_was_full(&self) {
        self.this_poll.set(self.last_poll.get());
    }

    /// The time between the last two polls, if the loop was busy in it.
    pub fn gap(&self) -> u64 {
        if self.waited.get() {
            0
        } else {
            self.this_poll.get().saturating_sub(self.last_poll.get())
        }
    }

    /// When all that this poll found had arrived, if that is known without asking the kernel.
    #[inline]
    pub fn guess(&self) -> Option<u64> {
        self.guess.get()
    }

    /// When a socket that this poll found readable became so. `None` if that cannot be told.
    /// `is_new` says that the poll before did not watch it.
    #[inline]
    pub fn of(&self, socket: i32, is_new: bool) -> Option<u64> {
        match self.guess.get() {
            Some(guess) if !is_new => Some(guess),
            guess if is_new => first_unread_byte(socket).or(guess),
            // Bytes from before the last poll were left unread on purpose.
            _ => first_unread_byte(socket).map(|arrived| arrived.max(self.last_poll.get())),
        }
    }
}
