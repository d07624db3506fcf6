//! A loop that either its own thread or the watchdog may come upon first.

use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};
use std::thread::LocalKey;

use lagtrace_recorder::{Folder, LoopInfo, Notes, Recorder, Unattended};

use crate::sys::ThreadId;
use crate::threads::Threads;

/// Holds a loop's recording until its thread takes that over.
pub struct FoundLoop {
    /// The thread that runs it.
    pub thread: ThreadId,
    /// Through these the watchdog tells what it sees.
    pub notes: Notes,
    unattended: Mutex<Option<Unattended>>,
    caveats: Mutex<Vec<String>>,
}

impl FoundLoop {
    /// Begins the recording. Any thread may call it.
    pub fn begin(folder: &Folder, info: LoopInfo, thread: ThreadId) -> Option<Self> {
        let unattended = Unattended::begin(folder, info, thread.number())?;
        Some(Self {
            thread,
            notes: unattended.notes().clone(),
            unattended: Some(unattended).into(),
            caveats: Mutex::default(),
        })
    }

    /// For the loop's own thread, which from then on ends the recording itself.
    pub fn attend(&self) -> Option<Recorder> {
        self.take().map(Unattended::attend)
    }

    /// Ends the recording if the thread has gone without taking it over.
    pub fn end_if_left(&self, threads: &Threads) {
        if threads.has_ended(self.thread) {
            drop(self.take());
        }
    }

    /// Adds a caveat, unless the loop has it.
    pub fn say_once(&self, sentence: &str) {
        let mut said = self.caveats.lock().unwrap_or_else(PoisonError::into_inner);
        if !said.iter().any(|earlier| earlier == sentence) {
            said.push(sentence.to_owned());
            self.notes.caveat(sentence);
        }
    }

    fn take(&self) -> Option<Unattended> {
        self.unattended.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// Calls `act` on what the calling thread keeps of its loop. If that is nothing, `join` may make it.
///
/// The slot stays borrowed meanwhile, so a hook that is entered again, as when the probe waits for
/// one of its own locks, does nothing.
#[inline]
pub fn with_own_loop<Own, T>(
    slot: &'static LocalKey<RefCell<Option<Own>>>,
    join: impl FnOnce() -> Option<Own>,
    act: impl FnOnce(&mut Own) -> T,
) -> Option<T> {
    let acted = slot.try_with(|slot| {
        let mut slot = slot.try_borrow_mut().ok()?;
        if slot.is_none() {
            *slot = Some(join()?);
        }
        slot.as_mut().map(act)
    });
    acted.ok()?
}
