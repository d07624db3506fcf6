//! Follows one loop's polls from outside, and samples its stack.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use lagtrace_recorder::{Look, MILLISECOND, Notes, Origin, Sampler, kind};
use lagtrace_stacks::native::{self, NativeCapture};
use lagtrace_stacks::{Capture, Registers, Sampling, Snapshot, memory};

use super::round::{Position, Round};
use super::stand_in::StandIn;
use crate::layout::{Context, Layout, Scheduler};
use crate::loops::{self, Loop, Park};
use crate::probe::Probe;

/// A poll that takes this long is worth a note on who waited for it.
const LONG_POLL: u64 = 50 * MILLISECOND;
const NOBODY_WAITED: &str = "The future given to `block_on`, such as `main`, held its thread for \
    over 50 ms. That thread is no worker and nobody was seen to wait for it, \
    so this is not counted as a stall.";
const IN_LIFO_SLOT: &str = "Idle workers could not help a task that a blocked worker had woken or \
    spawned last: it sat in that worker's LIFO slot, from which no other steals.";
const HELD_THE_DRIVER: &str = "Idle workers did not help while one was blocked: that one had been \
    watching the timers and I/O, and the others sleep until they are woken.";

/// Has the watchdog follow a new loop.
pub(crate) fn watch_loop(probe: &'static Probe, of: &Arc<Loop>) {
    let scheduler =
        probe.layout.as_ref().map(|layout| layout.thread_locals.address_of_scheduler(of.anchor));
    let stand_in = probe.layout.as_ref().map(|layout| Arc::new(StandIn::new(layout, of.clone())));
    let capture =
        BelowScheduler { scheduler, otherwise: of.capture.clone(), stand_in: stand_in.clone() };
    of.found.notes.sample_with(Watcher {
        probe,
        sampling: Sampling::start(of.found.thread, capture, &of.found.notes),
        stand_in,
        of: of.clone(),
        last: None,
        round: Round::default(),
        poll_seen_at: 0,
        workers: (0, 1),
    });
}

/// Ends stacks at the scheduler, so that `main` is not to blame for the tasks that it runs.
struct BelowScheduler {
    /// The address of the thread's pointer to it.
    scheduler: Option<usize>,
    otherwise: NativeCapture,
    stand_in: Option<Arc<StandIn>>,
}

impl Capture for BelowScheduler {
    type Stack = Snapshot;

    fn room(&self) -> Snapshot {
        self.otherwise.room()
    }

    fn running(&self, registers: &Registers, into: &mut Snapshot) {
        match self.scheduler.and_then(memory::word) {
            Some(base) if base > registers.sp => into.fill(registers, base),
            _ => self.otherwise.running(registers, into),
        }
    }

    fn interrupted(&self) {
        self.stand_in.as_deref().and_then(StandIn::look);
    }
}

struct Watcher {
    probe: &'static Probe,
    of: Arc<Loop>,
    sampling: Sampling<BelowScheduler>,
    stand_in: Option<Arc<StandIn>>,
    /// At the last look, if the loop was busy then.
    last: Option<Seen>,
    round: Round,
    /// When the running poll was first seen.
    poll_seen_at: u64,
    /// Until when a count of the runtime's threads is good enough, and that count.
    workers: (u64, usize),
}

#[derive(Clone, Copy)]
struct Seen {
    position: Position,
    running_since: u64,
    parks: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Activity {
    Polling,
    /// In the scheduler's own code, or waiting there.
    BetweenPolls,
    /// Outside its runtime, or where it holds up nobody, as in `block_in_place`.
    Away,
}

impl Sampler for Watcher {
    fn look(&mut self, notes: &Notes, look: Look) {
        self.of.last_look.store(look.now, Relaxed);
        self.catch_up(notes, look);
        match &self.probe.layout {
            _ if self.of.park() != Park::No => self.last = None,
            Some(layout) => _ = self.follow(layout, notes, look),
            // Nothing tells one poll from the next, so only a blocking call counts as a stall.
            None if look.is_held_up && !self.sampling.is_blocked() => notes.turned(look.now),
            None => {}
        }
    }

    fn lets_watchdog_doze(&self) -> bool {
        self.probe.sees_parks
    }
}

impl Watcher {
    /// Records the samples since the last look, and the turns that the stand-in saw between them.
    fn catch_up(&mut self, notes: &Notes, look: Look) {
        let missed = self.stand_in.as_ref().map(|stand_in| stand_in.hand_back(self.workers.1));
        let (turns, position) = missed.unwrap_or_default();
        if let Some((last, position)) = self.last.as_mut().zip(position) {
            last.position = position;
        }
        let mut turns = turns.into_iter().peekable();
        self.sampling.look(notes, look, |sample| {
            while let Some(at) = turns.next_if(|&at| at < sample.moment.at) {
                notes.had_turned(at);
            }
            notes.sample(sample.moment, &native::sites(sample.stack, Origin::User));
        });
        turns.for_each(|at| notes.had_turned(at));
    }

    fn follow(&mut self, layout: &Layout, notes: &Notes, look: Look) -> Option<()> {
        let parks = self.of.parks.load(Relaxed);
        let context = layout.context(self.of.anchor)?;
        let scheduler = layout.scheduler(&context);
        let local_queue = layout.local_queue(self.of.anchor);
        scheduler.iter().for_each(|scheduler| self.of.learn(&context, scheduler));
        let activity = self.activity(&context, scheduler.as_ref(), local_queue.is_some());

        let Some(mut running_since) = self.correct_state(activity, notes, look) else {
            self.last = None;
            self.of.has_backlog.store(false, Relaxed);
            return None;
        };
        let last_queued = self.last.map_or(0, |last| last.position.queued);
        let workers = self.workers(look.now);
        let position =
            Position::of(&context, scheduler.as_ref(), local_queue, last_queued, workers);

        match self.last.filter(|last| last.parks == parks) {
            None => (self.round, self.poll_seen_at) = (Round::new(position.queued, 0), look.now),
            Some(last) => {
                let thread_has_told = running_since != last.running_since;
                let has_moved = thread_has_told || activity == Activity::BetweenPolls;
                let polls = position.polls_since(&last.position).max(usize::from(has_moved));
                if polls == 0 {
                    let is_main_future = context.scheduler == 0 && local_queue.is_none();
                    let holds_up_nobody = is_main_future && !self.of.main_future_is_woken();
                    if holds_up_nobody
                        && notes.seen_to_start(look.now, Some(running_since), kind::BLOCK_ON, true)
                    {
                        running_since = look.now;
                    }
                    self.explain_long_poll(scheduler.as_ref(), holds_up_nobody, look.now);
                } else {
                    self.poll_seen_at = look.now;
                    let thread_turns = !self.round.is_long;
                    let turns = self.round.advance(polls, position.queued);
                    if !thread_has_told
                        && notes.seen_to_start(look.now, Some(running_since), kind::TASK, turns)
                    {
                        running_since = look.now;
                    } else if turns && !thread_turns {
                        notes.turned(look.now);
                    }
                }
            }
        }
        self.of.has_backlog.store(self.round.is_long, Relaxed);
        self.last = Some(Seen { position, running_since, parks });
        Some(())
    }

    fn activity(
        &self,
        context: &Context,
        scheduler: Option<&Scheduler>,
        has_local_set: bool,
    ) -> Activity {
        if context.scheduler == 0 {
            self.of.set_task_between_polls(0);
            let is_main_future = context.has_budget && context.task == 0;
            if !is_main_future && !has_local_set {
                return Activity::Away;
            }
            self.of.runs_main_future.store(true, Relaxed);
            return Activity::Polling;
        }
        let is_in_task = self.of.is_in_task(context);
        if is_in_task && scheduler.is_some_and(|scheduler| !scheduler.has_core()) {
            Activity::Away
        } else if is_in_task || context.has_budget {
            Activity::Polling
        } else {
            Activity::BetweenPolls
        }
    }

    /// Records a wake or a wait that the thread has not told of. Gives since when it is busy.
    fn correct_state(&self, activity: Activity, notes: &Notes, look: Look) -> Option<u64> {
        match (look.running_since, activity) {
            (None, Activity::Polling) => {
                if !self.probe.sees_parks && self.of.parks.load(Relaxed) == 0 {
                    self.of.warn_of_unseen_parks();
                }
                notes.seen_to_start(look.now, None, kind::TASK, true).then_some(look.now)
            }
            (Some(since), Activity::Away) => {
                notes.seen_to_wait(look.now, since);
                None
            }
            // It may have gone to sleep before the hooks were there.
            (Some(since), Activity::BetweenPolls) if self.sampling.is_blocked() => {
                notes.seen_to_wait(look.now, since);
                None
            }
            (running_since, _) => running_since,
        }
    }

    fn explain_long_poll(&self, scheduler: Option<&Scheduler>, holds_up_nobody: bool, now: u64) {
        match scheduler {
            _ if now - self.poll_seen_at < LONG_POLL => {}
            _ if holds_up_nobody => self.of.found.say_once(NOBODY_WAITED),
            Some(scheduler) if scheduler.is_multi_thread => self.explain_idle_workers(scheduler),
            _ => {}
        }
    }

    fn explain_idle_workers(&self, scheduler: &Scheduler) {
        let handle = self.of.handle.load(Relaxed);
        let mut others = loops::all();
        others.retain(|other| {
            other.handle.load(Relaxed) == handle && other.knows_task_between_polls()
        });
        let any_parked = |park| others.iter().any(|other| other.park() == park);
        if (any_parked(Park::Asleep) || any_parked(Park::OnDriver)) && scheduler.holds_lifo_task() {
            self.of.found.say_once(IN_LIFO_SLOT);
        }
        if any_parked(Park::Asleep)
            && !any_parked(Park::OnDriver)
            && self.of.last_park() == Park::OnDriver
        {
            self.of.found.say_once(HELD_THE_DRIVER);
        }
    }

    /// How many workers share this one's runtime.
    fn workers(&mut self, now: u64) -> usize {
        if now >= self.workers.0 {
            let handle = self.of.handle.load(Relaxed);
            let count =
                loops::all().iter().filter(|other| other.handle.load(Relaxed) == handle).count();
            self.workers = (now + LONG_POLL, count.max(1));
        }
        self.workers.1
    }
}
