//! What the watchdog does about a thread that has been busy for some milliseconds.

mod lapses;
mod naming;
mod progress;

use std::sync::{Arc, Mutex, PoisonError};

use lagtrace_recorder::{Look, Notes, Recorder};
pub(crate) use naming::flush;
pub(crate) use progress::Seat;

use crate::sys::{StackBase, Subscription, ThreadProbe};
use lapses::Lapses;
use naming::Destination;
use progress::Progress;

const IN_PLACE_CAVEAT: &str =
    "A thread that has called block_in_place counts as busy until it is a worker again.";

/// The watched thread's end of its sampler.
pub(crate) struct Watched {
    pub stack_base: StackBase,
    seat: Arc<Mutex<Option<Seat>>>,
    lapses: Arc<Lapses>,
    _signals: Option<Subscription>,
}

impl Watched {
    /// Has the calling thread sampled.
    pub fn new(recorder: &Recorder) -> Self {
        let notes = recorder.notes();
        let stack_base = StackBase::of_thread();
        let (probe, signals) = ThreadProbe::new(&stack_base, |caveat| notes.caveat(caveat));
        let seat = Arc::default();
        let destination = Destination::new(notes);
        let lapses = Arc::new(Lapses::new(destination.clone()));
        recorder.sample_with(Sampler {
            probe,
            seat: Arc::clone(&seat),
            destination,
            lapses: lapses.clone(),
            callback: Callback::default(),
        });
        Self { stack_base, seat, lapses, _signals: signals }
    }

    #[inline]
    pub fn callback_ends(&self, began: u64, now: u64) {
        self.lapses.check(began, now);
    }

    pub fn set_seat(&self, seat: Option<Seat>) {
        *self.seat.lock().unwrap_or_else(PoisonError::into_inner) = seat;
    }
}

impl Drop for Watched {
    /// A seat keeps the runtime's file descriptors open, and the sampler is dropped only later.
    fn drop(&mut self) {
        self.set_seat(None);
    }
}

struct Sampler {
    probe: ThreadProbe,
    seat: Arc<Mutex<Option<Seat>>>,
    destination: Arc<Destination>,
    lapses: Arc<Lapses>,
    callback: Callback,
}

/// What is known of the callback that is running. It may be many polls that are not told apart.
#[derive(Default)]
struct Callback {
    began: u64,
    progress: Progress,
    /// When the current poll was asked for a stack that it has yet to deliver.
    asked_at: Option<u64>,
    poll_is_marked: bool,
}

impl lagtrace_recorder::Sampler for Sampler {
    fn look(&mut self, notes: &Notes, busy: Look) {
        let Some(running_since) = busy.running_since.filter(|_| busy.is_held_up) else { return };
        self.lapses.look(running_since, busy.now);
        if self.callback.began != running_since {
            self.callback = Callback { began: running_since, ..Callback::default() };
        }
        let callback = &mut self.callback;
        let still_running = || notes.running_since() == Some(running_since);

        let delivered = self.probe.delivery();
        let delivered = callback.asked_at.take().zip(delivered);
        let mark = delivered.as_ref().and_then(|&(_, (_, mark))| mark);
        let seat = self.seat.lock().unwrap_or_else(PoisonError::into_inner);
        let moved_on = callback.progress.moved_on(self.probe.poll_state(), seat.as_ref(), mark);
        drop(seat);
        if !still_running() {
            return;
        }
        if moved_on {
            callback.poll_is_marked = false;
            if callback.progress.is_in_place() {
                self.destination.caveat_once(IN_PLACE_CAVEAT);
            }
            return notes.turned(busy.now);
        }

        callback.poll_is_marked |= mark.is_some();
        if let Some((asked_at, (snapshot, _))) = delivered {
            self.destination.send(asked_at, snapshot);
        }
        match self.probe.request_snapshot(!callback.poll_is_marked) {
            Some(snapshot) if still_running() => self.destination.send(busy.now, snapshot),
            Some(_) => {}
            None => callback.asked_at = Some(busy.now),
        }
    }
}
