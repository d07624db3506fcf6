//! Writes a loop's trace by hand, on a clock that only the test moves.

use lagtrace_format::*;

pub const MS: u64 = 1_000_000;

/// Each step happens at `now` and moves it on. Dropping the script without `finish` is a kill.
pub struct LoopScript {
    pub writer: Writer,
    pub now: u64,
}

impl LoopScript {
    pub fn new(folder: &Folder) -> Self {
        Self::of(folder, &LoopInfo::new(Runtime::Builtin, "main"))
    }

    pub fn of(folder: &Folder, info: &LoopInfo) -> Self {
        Self { writer: Writer::create(folder, info, Lane::Main).unwrap(), now: info.started }
    }

    pub fn event(&mut self, event: Event) -> &mut Self {
        self.writer.write(self.now, event);
        self
    }

    pub fn pass(&mut self, time: u64) -> &mut Self {
        self.now += time;
        self
    }

    pub fn turn(&mut self) -> &mut Self {
        self.writer.turn();
        self
    }

    pub fn wait(&mut self, time: u64) -> &mut Self {
        self.event(Event::Wait).pass(time)
    }

    pub fn enter(&mut self, phase: Phase) -> &mut Self {
        self.event(Event::Enter(phase))
    }

    pub fn start(&mut self, kind: &str, site: &Site, ready: Ready) -> &mut Self {
        let work = self.writer.names().work(kind, site);
        self.event(Event::Start { work, ready })
    }

    /// A callback that is nobody's victim.
    pub fn run(&mut self, kind: &str, site: &Site, time: u64) -> &mut Self {
        self.start(kind, site, Ready::Unknown).pass(time)
    }

    /// A timer that was set at time 0 for `period`.
    pub fn timer(&mut self, site: &Site, period: u64, time: u64) -> &mut Self {
        self.start(kind::TIMEOUT, site, Ready::Timer { deadline: period, period }).pass(time)
    }

    /// Passes time in which this stack, innermost first, is sampled every 5 ms.
    pub fn sampled(&mut self, frames: &[Site], time: u64) -> &mut Self {
        let (stack, end) = (self.writer.names().stack(frames), self.now + time);
        while self.now < end {
            let step = (end - self.now).min(5 * MS);
            self.event(Event::Sample { stack, churning: false, weight: 0, request: None })
                .pass(step);
        }
        self
    }

    /// A sample that stands for this much busy time before it.
    pub fn sample(&mut self, frames: &[Site], weight: u64) -> &mut Self {
        let stack = self.writer.names().stack(frames);
        self.event(Event::Sample { stack, churning: false, weight, request: None })
    }

    pub fn finish(&mut self) {
        self.event(Event::Finish).writer.close();
    }

    /// A 200 ms timer at line 2 of `file` that runs after 509 ms: behind 300 ms of a read callback
    /// at line 6, which spins at line 8, and 9 ms of a stat callback at line 4.
    pub fn late_timer(&mut self, file: &str) -> &mut Self {
        self.run(kind::SCRIPT, &Site::at(file, 1), MS).wait(199 * MS).enter(Phase::Poll);
        self.start("fs.readFile", &Site::at(file, 6).named("onRead"), Ready::Unknown);
        self.sampled(
            &[Site::at(file, 8).named("spin"), Site::at(file, 7).named("onRead")],
            300 * MS,
        );
        self.run("fs.stat", &Site::at(file, 4), 9 * MS);
        self.enter(Phase::Timers).timer(&Site::at(file, 2), 200 * MS, MS)
    }
}
