//! The loop itself: a run and a turn.

use std::io;

use lagtrace_recorder::{LoopInfo, Phase, Recorder, Runtime, kind};

use crate::handle::Loop;

impl Loop {
    /// Makes a loop that records under `lagtrace record`, and otherwise runs untraced.
    ///
    /// What the program does outside [`run`](Self::run) is recorded as a `script` callback at the
    /// caller's line.
    #[track_caller]
    pub fn new() -> io::Result<Self> {
        let info =
            LoopInfo::new(Runtime::Builtin, std::thread::current().name().unwrap_or("unnamed"));
        let ev = Self::with_recorder(Recorder::from_env(info))?;
        lagtrace_stacks::native::sample_this_thread(ev.recorder());
        ev.0.program.set(Some(ev.0.trace.work(kind::SCRIPT, "")));
        ev.return_to_program();
        Ok(ev)
    }

    /// Drains, then turns until nothing keeps the loop alive or [`stop`](Self::stop) is called.
    /// It may be called again afterwards.
    ///
    /// # Errors
    ///
    /// If the operating system refuses to wait for events.
    ///
    /// # Panics
    ///
    /// If called from one of this loop's callbacks. A panic in a job or a callback passes through;
    /// after one in a callback, drop the loop.
    #[track_caller]
    pub fn run(&self) -> io::Result<()> {
        self.run_from(Phase::Timers)
    }

    /// Like [`run`](Self::run), but due timers wait for the end of the first turn. Node evaluates an
    /// ES module from an I/O callback, so the module's immediates come before its timers.
    #[track_caller]
    pub fn run_timers_last(&self) -> io::Result<()> {
        self.run_from(Phase::Pending)
    }

    #[track_caller]
    fn run_from(&self, first: Phase) -> io::Result<()> {
        let _running = Running::begin(self);
        if !self.is_drain_unfinished() {
            self.drain();
        }
        // As in libuv, a loop that is alive here turns once, even if these timers were all it had.
        let mut turns_again = self.is_alive() || first != Phase::Timers;
        if turns_again && first == Phase::Timers {
            self.run_timers();
        }
        while turns_again && !self.is_stopping() {
            self.turn()?;
            turns_again = self.is_alive();
        }
        Ok(())
    }

    /// One turn. As in Node 20, timers close the turn, and also run once before the first.
    fn turn(&self) -> io::Result<()> {
        self.0.turns.set(self.turns() + 1);
        self.run_pending();
        self.run_idle();
        self.run_prepare();
        self.poll()?;
        self.run_pending();
        self.run_check();
        self.run_close();
        self.run_timers();
        Ok(())
    }
}

/// Hands the thread back to the program when `run` ends, even by a panic.
struct Running<'a>(&'a Loop);

impl<'a> Running<'a> {
    #[track_caller]
    fn begin(ev: &'a Loop) -> Self {
        assert!(
            !ev.0.running.replace(true),
            "`Loop::run` was called from one of the loop's own callbacks"
        );
        Self(ev)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let Self(ev) = self;
        ev.0.running.set(false);
        ev.0.stopping.set(false);
        ev.return_to_program();
    }
}
