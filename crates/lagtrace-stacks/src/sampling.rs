//! When a thread is sampled, and what each sample weighs.

use std::sync::Arc;

use lagtrace_recorder::{Look, MILLISECOND, Moment, Notes, monotonic};

use crate::Registers;
use crate::mailbox::Mailbox;
use crate::sys::{self, BlockedThread, CpuTimer, ThreadId};

/// The CPU time between two samples. The kernel looks at the timer once a clock tick, which is
/// every 1 to 10 ms.
const PERIOD: u64 = 4 * MILLISECOND;
/// The most that a blocked thread's first sample in a callback can stand for. If the watchdog was
/// away for longer, the loop may have been idle meanwhile.
const FIRST_BLOCKED_WEIGHT: u64 = 6 * MILLISECOND;
/// A trace keeps weights to the microsecond, and 0 has another meaning.
const LEAST_WEIGHT: u64 = 1_000;
/// How often to check that the program has not taken the signal for itself.
const SIGNAL_CHECK: u64 = 100 * MILLISECOND;

/// How to take one of a runtime's stacks.
pub trait Capture: Send + Sync + 'static {
    /// A stack as it is taken, before anything is looked up.
    type Stack: Send + 'static;

    /// Room for one stack, since a signal handler cannot allocate.
    fn room(&self) -> Self::Stack;

    /// Runs on the sampled thread, in a signal handler that may be on a small stack of its own. It
    /// must not allocate, lock or panic.
    fn running(&self, registers: &Registers, into: &mut Self::Stack);

    /// Follows [`running`](Self::running) in the same handler, even if there was no room for a stack.
    fn interrupted(&self) {}

    /// Runs on the watchdog. The thread may wake at any moment, so its memory must be read through
    /// [`memory`](crate::memory). If it does wake, the stack is thrown away.
    fn blocked(&self, registers: &Registers, into: &mut Self::Stack) {
        self.running(registers, into);
    }
}

/// Where a thread was.
pub struct Sample<'a, Stack> {
    /// When it was there, and the busy time before that which the sample stands for.
    pub moment: Moment,
    /// What was captured.
    pub stack: &'a Stack,
}

impl<'a, Stack> Sample<'a, Stack> {
    fn new(at: u64, weight: u64, stack: &'a Stack) -> Self {
        Self { moment: Moment { at, weight, ..Moment::default() }, stack }
    }
}

/// Samples one thread for as long as it exists.
pub struct Sampling<C: Capture> {
    capture: Arc<C>,
    mailbox: Arc<Mailbox<C::Stack>>,
    timer: Option<CpuTimer>,
    blocked: Option<BlockedThread>,
    room: C::Stack,
    last_look: u64,
    next_signal_check: u64,
}

impl<C: Capture> Sampling<C> {
    /// Starts on a thread of this process. What the system does not allow becomes a caveat.
    pub fn start(thread: ThreadId, capture: C, notes: &Notes) -> Self {
        let capture = Arc::new(capture);
        let mailbox = Arc::new(Mailbox::new(|| capture.room()));
        let blocked = sys::check_memory().and_then(|()| BlockedThread::new(thread));
        if let Err(error) = &blocked {
            notes.caveat(&format!("Stacks of blocked threads were not sampled: {error}."));
        }

        let (to, by) = (mailbox.clone(), capture.clone());
        let mut counted = thread.cpu_time();
        let timer = CpuTimer::start(thread, PERIOD, move |registers| {
            let cpu = thread.cpu_time();
            let weight = cpu.saturating_sub(counted).max(LEAST_WEIGHT);
            // A sample that finds no room leaves its time to the next.
            if to.post(monotonic(), weight, |stack| by.running(registers, stack)) {
                counted = cpu;
            }
            by.interrupted();
        });
        if let Err(error) = &timer {
            notes.caveat(&format!("Stacks of running threads were not sampled: {error}."));
        }

        let now = monotonic();
        Self {
            room: capture.room(),
            capture,
            mailbox,
            timer: timer.ok(),
            blocked: blocked.ok(),
            last_look: now,
            next_signal_check: now,
        }
    }

    /// Whether the thread is sampled while it computes.
    pub fn has_timer(&self) -> bool {
        self.timer.is_some()
    }

    /// Visits the samples that have been taken while the thread computed, oldest first.
    pub fn collect(&mut self, mut visit: impl FnMut(Sample<C::Stack>)) {
        self.mailbox.collect(|at, weight, stack| visit(Sample::new(at, weight, stack)));
    }

    /// For each of the watchdog's looks: [collects](Self::collect), and then takes a sample if the
    /// thread is blocked while its loop is busy.
    pub fn look(&mut self, notes: &Notes, look: Look, mut visit: impl FnMut(Sample<C::Stack>)) {
        self.collect(&mut visit);
        let last_look = std::mem::replace(&mut self.last_look, look.now);
        let Some(running_since) = look.running_since else { return };
        self.check_signal(notes, look.now);

        if self.while_blocked().is_none() || notes.running_since() != Some(running_since) {
            return;
        }
        let mut weight = look.now.saturating_sub(last_look).max(LEAST_WEIGHT);
        if running_since > last_look {
            weight = weight.min(FIRST_BLOCKED_WEIGHT.max(look.now.saturating_sub(running_since)));
        }
        visit(Sample::new(look.now, weight, &self.room));
    }

    /// Whether the thread waits in the kernel.
    pub fn is_blocked(&self) -> bool {
        self.blocked.as_ref().is_some_and(|thread| thread.registers().is_some())
    }

    /// Takes a stack now, if the thread is blocked and stays so meanwhile.
    pub fn while_blocked(&mut self) -> Option<&C::Stack> {
        let thread = self.blocked.as_ref()?;
        let registers = thread.registers()?;
        self.capture.blocked(&registers, &mut self.room);
        (thread.registers() == Some(registers)).then_some(&self.room)
    }

    fn check_signal(&mut self, notes: &Notes, now: u64) {
        if now < self.next_signal_check {
            return;
        }
        self.next_signal_check = now + SIGNAL_CHECK;
        if self.timer.take_if(|timer| !timer.has_its_signal()).is_some() {
            notes
                .caveat("Sampling of running threads ended when the program took over its signal.");
        }
    }
}
