//! What the watchdog does. It sees the future in `block_on`, which is no task, and sees a thread
//! leave its runtime.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use lagtrace_recorder::{Look, MILLISECOND, Notes, Origin, Sampler, Site, kind};
use lagtrace_stacks::native::{self, NativeCapture};
use lagtrace_stacks::{Module, Sampling, ThreadId, Threads};

use super::context::{Context, Entered};
use super::loops::{self, Loop};
use super::steps;

/// A scheduler takes less than this from one task to the next.
const BETWEEN_POLLS: u64 = MILLISECOND;
/// The future in `block_on` is worth a note if it holds its thread this long.
const LONG_POLL: u64 = 50 * MILLISECOND;
const MAIN_BLOCKED: &str = "The future given to `block_on`, such as `main`, held its thread for \
    over 50 ms. That thread is no worker, so this is not counted as a stall. Whether that future's \
    own timers and branches waited shows only with lagtrace-tokio.";

/// The loop of a thread, which is begun and watched if there is none.
pub fn loop_of(thread: ThreadId, context: usize) -> Option<Arc<Loop>> {
    let (of, is_new) = loops::of_thread(thread, context)?;
    if is_new {
        let sampling = Sampling::start(thread, NativeCapture::below(context), &of.found.notes);
        of.found.notes.sample_with(Watcher { of: of.clone(), sampling, steps: 0, main_poll: None });
    }
    Some(of)
}

/// Has the watchdog look for threads in `block_on`, which may block before any hook sees them.
pub fn find_threads() {
    let mut threads = Threads::default();
    lagtrace_recorder::watch_process(move |now| {
        let Some(known) = loops::all().map(|loops| loops.clone()) else { return true };
        threads.refresh(now, Context::own_address());
        known.values().for_each(|each| each.found.end_if_left(&threads));
        for (thread, address) in threads.iter().filter(|(id, _)| !known.contains_key(id)) {
            if Context::at(address).is_some_and(|context| context.is_loop_on(thread))
                && let Some(new) = loop_of(thread, address)
            {
                let notes = &new.found.notes;
                notes.seen_to_start(now, notes.running_since(), kind::TASK, false);
            }
        }
        true
    });
}

struct Watcher {
    of: Arc<Loop>,
    sampling: Sampling<NativeCapture>,
    /// At the last look.
    steps: usize,
    /// When the future in `block_on` was first seen running, and when the last look saw it so.
    main_poll: Option<(u64, u64)>,
}

impl Watcher {
    /// The future in `block_on` is running, and no task waits for this thread.
    fn follow_main_future(&mut self, notes: &Notes, now: u64, since: u64) {
        let going_on = self.main_poll.filter(|&(_, last_look)| last_look == since);
        let began = going_on.map_or(since, |(began, _)| began);
        self.main_poll = Some((began, now));
        notes.seen_to_start(now, Some(since), kind::BLOCK_ON, true);
        if now > began + LONG_POLL {
            self.of.found.say_once(MAIN_BLOCKED);
        }
    }
}

impl Sampler for Watcher {
    fn look(&mut self, notes: &Notes, look: Look) {
        self.sampling.look(notes, look, |sample| {
            notes.sample(sample.moment, in_task(&native::sites(sample.stack, Origin::User)));
        });
        let steps = steps::so_far(self.of.context);
        let has_stepped = std::mem::replace(&mut self.steps, steps) != steps;
        if self.of.is_parked.load(Relaxed) {
            return;
        }
        let Some(Context { entered, has_budget }) = Context::at(self.of.context) else { return };
        let is_in_task = self.of.is_in_task.load(Relaxed);
        match (look.running_since, entered) {
            (Some(since), Entered::No) => notes.seen_to_wait(look.now, since),
            (None, Entered::No) => {}
            (None, _) if has_budget => _ = notes.seen_to_start(look.now, None, kind::TASK, true),
            (None, _) => {}
            (Some(since), _) if is_in_task || look.now < since + BETWEEN_POLLS => {}
            (Some(since), Entered::AmongOthers) => self.follow_main_future(notes, look.now, since),
            (Some(_), Entered::Alone) if has_stepped => notes.turned(look.now),
            (Some(_), Entered::Alone) => {}
        }
    }

    fn lets_watchdog_doze(&self) -> bool {
        true
    }
}

/// Leaves out the probe's hooks, and what lies outside the poll of a task: `main` is not to blame
/// for the tasks that it runs.
fn in_task(frames: &[Site]) -> &[Site] {
    static PROBE: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| Module::at(in_task as *const () as usize)?.path);
    let is_probes = |site: &Site| site.file.as_deref() == PROBE.as_ref().and_then(|at| at.to_str());
    let is_programs = |site: &Site| site.origin == Origin::User;
    let innermost = frames.iter().position(is_programs).unwrap_or(0);
    let start = if frames[..innermost].iter().any(is_probes) { innermost } else { 0 };
    frames[start..].split(is_probes).next().unwrap_or_default()
}
