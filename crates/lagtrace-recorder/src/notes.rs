//! The lanes that any thread may write to.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lagtrace_format::{
    Event, Folder, Lane, LoopInfo, Names, Ready, RequestId, Site, Upkeep, Writer,
};

use crate::sys::{self, Thread};

/// Stacks are only interned to save bytes, so their table can start over when it is this large.
const MAX_NAMES: usize = 50_000;

/// What the loop's thread shows to the watchdog. The times are 0 while the loop waits.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Progress {
    pub turn_began: AtomicU64,
    pub state_began: AtomicU64,
}

pub(crate) struct Shared {
    pub progress: Progress,
    pub finished: AtomicBool,
    /// `None` on the virtual clock.
    pub thread: Option<Thread>,
    pub folder: Folder,
    pub forks: u32,
    pub info: LoopInfo,
    /// The file I/O of the lanes that the loop's own thread writes.
    pub upkeep: Upkeep,
    /// Each is created by its first event, which a short and healthy run never writes. They have a
    /// lock each, so that a thread that writes a stack never holds up the watchdog.
    notes: Mutex<Option<Writer>>,
    samples: Mutex<Option<Writer>>,
}

/// What is known of a sample besides its stack.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    /// When it was taken.
    pub at: u64,
    /// The busy time that it stands for. With 0 it speaks for the time around it in its callback.
    pub weight: u64,
    /// The thread was working off a queue of short jobs that refills itself.
    pub churning: bool,
    /// The request whose code was running, if that is known.
    pub request: Option<RequestId>,
}

/// Adds to a loop's recording from any thread. It takes a lock, so it is not for signal handlers.
#[derive(Clone, Default)]
pub struct Notes(pub(crate) Option<Arc<Shared>>);

impl Notes {
    /// Records where the loop's thread was, innermost frame first.
    pub fn sample(&self, moment: Moment, frames: &[Site]) {
        let Moment { at, weight, churning, request } = moment;
        let event = |names: &mut Names| Event::Sample {
            stack: names.stack(frames),
            churning,
            weight,
            request,
        };
        self.write_to(Lane::Samples, at, false, event);
    }

    /// Records that this many bytes were allocated at a stack, and are still in use.
    pub fn allocation(&self, frames: &[Site], bytes: u64) {
        self.write(sys::monotonic(), false, |names| match names.stack(frames) {
            Some(stack) => Event::Allocation { stack, bytes },
            None => Event::Alive,
        });
    }

    /// Like [`Recorder::job`](crate::Recorder::job), from the thread that ran the job.
    pub fn job(&self, kind: &str, site: &Site, queued: u64, started: u64, finished: u64) {
        let event = |work| Event::Job { work, queued, started, finished };
        self.write(finished, false, |names| event(names.work(kind, site)));
    }

    /// Records a turn that the loop's own thread could not report. The running callback ends there
    /// and another of the same work begins.
    pub fn turned(&self, at: u64) {
        self.write(at, true, |_| Event::Alive);
    }

    /// The same for a turn from before the watchdog's look. Give it in order with the samples.
    pub fn had_turned(&self, at: u64) {
        self.write_to(Lane::Samples, at, true, |_| Event::Alive);
    }

    /// Records a callback of this kind that the loop's own thread could not report, and whether it
    /// begins a turn. Does nothing and says so if the thread is no longer `running_since` then.
    pub fn seen_to_start(
        &self,
        at: u64,
        running_since: Option<u64>,
        kind: &str,
        turn: bool,
    ) -> bool {
        let has_changed = self.change_state(running_since.unwrap_or(0), at);
        if has_changed {
            let start = |work| Event::Start { work, ready: Ready::Unknown };
            self.write(at, turn, |names| start(names.work(kind, &Site::default())));
        }
        has_changed
    }

    /// The same for the start of a wait.
    pub fn seen_to_wait(&self, at: u64, running_since: u64) {
        if self.change_state(running_since, 0) {
            self.write(at, false, |_| Event::Wait);
        }
    }

    fn change_state(&self, from: u64, to: u64) -> bool {
        let began = self.0.as_ref().map(|shared| &shared.progress.state_began);
        began.is_some_and(|began| began.compare_exchange(from, to, Relaxed, Relaxed).is_ok())
    }

    /// Records a pool job of which only a stack is known.
    pub fn job_at(&self, frames: &[Site], started: u64, finished: u64) {
        self.write(finished, false, |names| match names.stack(frames) {
            Some(stack) => Event::SampledJob { stack, ran: finished.saturating_sub(started) },
            None => Event::Alive,
        });
    }

    /// Whether the recording is still going on.
    pub fn is_open(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|shared| shared.forks == sys::forks() && !shared.finished.load(Relaxed))
    }

    /// Says, in a sentence for the report, what cannot be measured on this loop.
    pub fn caveat(&self, sentence: &str) {
        self.write(0, false, |names| Event::Caveat(names.text(sentence)));
    }

    /// Ends the recording from outside the loop's thread, as when the process is about to exit.
    pub fn finish(&self) {
        self.write(sys::monotonic(), false, |_| Event::Finish);
        self.close();
    }

    /// When the running callback, or the loop's own code, began. `None` while the loop waits.
    ///
    /// A sample that was asked for is stale if this has changed by the time it arrives.
    #[inline]
    pub fn running_since(&self) -> Option<u64> {
        Some(self.0.as_ref()?.progress.state_began.load(Relaxed)).filter(|&at| at != 0)
    }

    pub(crate) fn write(&self, at: u64, turn: bool, event: impl FnOnce(&mut Names) -> Event) {
        self.write_to(Lane::Notes, at, turn, event);
    }

    fn write_to(&self, lane: Lane, at: u64, turn: bool, event: impl FnOnce(&mut Names) -> Event) {
        let Some((shared, mut writer)) = self.lock(lane) else { return };
        if writer.is_none() && !shared.finished.load(Relaxed) {
            *writer = Writer::create(&shared.folder, &shared.info, lane).ok();
        }
        let Some(writer) = writer.as_mut() else { return };
        if writer.names().count() > MAX_NAMES {
            writer.forget_names();
        }
        if turn {
            writer.turn();
        }
        let event = event(writer.names());
        writer.write(at, event);
    }

    /// Stops the watchdog's notes without ending the running callback, which counts as unfinished.
    pub fn close(&self) {
        for (shared, mut writer) in
            [Lane::Notes, Lane::Samples].into_iter().filter_map(|lane| self.lock(lane))
        {
            shared.finished.store(true, Relaxed);
            *writer = None;
        }
    }

    /// In a forked child the lock may be held for good, and the file is the parent's.
    fn lock(&self, lane: Lane) -> Option<(&Shared, MutexGuard<'_, Option<Writer>>)> {
        let shared = self.0.as_deref().filter(|shared| shared.forks == sys::forks())?;
        let writer = if lane == Lane::Samples { &shared.samples } else { &shared.notes };
        Some((shared, writer.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl Shared {
    pub fn new(folder: &Folder, info: LoopInfo, thread: Option<Thread>) -> Self {
        let began = info.started;
        Self {
            progress: Progress { turn_began: began.into(), state_began: began.into() },
            finished: false.into(),
            thread,
            folder: folder.clone(),
            forks: sys::forks(),
            info,
            upkeep: Upkeep::default(),
            notes: Mutex::default(),
            samples: Mutex::default(),
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        for writer in [&mut self.notes, &mut self.samples] {
            // Only a forked child gets here with a lane open.
            if let Ok(Some(writer)) = writer.get_mut() {
                writer.abandon();
            }
        }
    }
}
