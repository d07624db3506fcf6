//! Writes one loop's events, with durations drawn at random.

use lagtrace_format::*;

pub struct Pen {
    pub writer: Writer,
    pub now: u64,
    pub events: u64,
    pub random: fastrand::Rng,
}

impl Pen {
    pub fn new(folder: &Folder) -> Self {
        Self::of(folder, &LoopInfo::new(Runtime::Node, "main"))
    }

    pub fn of(folder: &Folder, info: &LoopInfo) -> Self {
        let random = fastrand::Rng::with_seed(info.number.into());
        Self { writer: lane(folder, info, Lane::Main), now: info.started, events: 0, random }
    }

    /// The state after the event lasts from half of `typical` to twice that.
    pub fn write(&mut self, event: Event, typical: u64) {
        self.writer.write(self.now, event);
        self.now += self.random.u64(typical / 2..=typical * 2);
        self.events += 1;
    }

    pub fn work(&mut self, kind: &str, number: u32) -> WorkId {
        self.writer.names().work(kind, &site(number))
    }
}

impl Drop for Pen {
    fn drop(&mut self) {
        self.write(Event::Finish, 0);
    }
}

pub fn lane(folder: &Folder, info: &LoopInfo, lane: Lane) -> Writer {
    Writer::create(folder, info, lane).expect("the trace can be written")
}

pub fn site(number: u32) -> Site {
    Site::at(&format!("/srv/app/routes/module{}.js", number / 100), number % 100 + 1)
        .named(&format!("handler{number}"))
}
