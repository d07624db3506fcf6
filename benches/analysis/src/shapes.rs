//! Traces of a given number of events: an ordinary one, and those that are awkward to analyse.

use std::path::Path;

use lagtrace_format::*;

const MS: u64 = 1_000_000;

pub type Shape = (&'static str, fn(&Folder, u64));

pub const SHAPES: [Shape; 7] = [
    ("server", |folder, events| server(folder, events, 50, 20)),
    ("immediates", immediates),
    ("late-timers", late_timers),
    ("many-sites", |folder, events| server(folder, events, 100_000, 20)),
    ("many-loops", |folder, events| (0..200).for_each(|_| server(folder, events / 200, 50, 20))),
    ("deep-stacks", |folder, events| server(folder, events, 50, 1_000)),
    ("spans", spans),
];

pub fn write(path: &Path, shape: Shape, events: u64) {
    shape.1(&Folder::replace(path, u64::MAX).expect("the trace can be written"), events);
}

struct Pen {
    writer: Writer,
    now: u64,
    events: u64,
    random: fastrand::Rng,
}

impl Pen {
    fn new(folder: &Folder) -> Self {
        let info = LoopInfo::new(Runtime::Node, "main");
        let writer = Writer::create(folder, &info, Lane::Main).expect("the trace can be written");
        Self { writer, now: 0, events: 0, random: fastrand::Rng::with_seed(info.number.into()) }
    }

    /// The state after the event lasts from half of `typical` to twice that.
    fn write(&mut self, event: Event, typical: u64) {
        self.writer.write(self.now, event);
        self.now += self.random.u64(typical / 2..=typical * 2);
        self.events += 1;
    }

    fn work(&mut self, kind: &str, number: u32) -> WorkId {
        self.writer.names().work(kind, &site(number))
    }
}

impl Drop for Pen {
    fn drop(&mut self) {
        self.write(Event::Finish, 0);
    }
}

fn site(number: u32) -> Site {
    Site::at(&format!("/srv/app/routes/module{}.js", number / 100), number % 100 + 1)
        .named(&format!("handler{number}"))
}

/// Requests with their drains, timers, collections, and now and then a sampled stall.
fn server(folder: &Folder, events: u64, sites: u32, stack_depth: u32) {
    let mut pen = Pen::new(folder);
    let handlers: Vec<_> = (0..sites).map(|number| pen.work("tcp", number)).collect();
    let [drain, timer] = [kind::MICROTASK, kind::TIMEOUT].map(|kind| pen.work(kind, 7));
    for turn in 0u64.. {
        pen.write(Event::Wait, 20_000);
        let deadline = pen.now;
        pen.write(Event::Enter(Phase::Poll), 300);
        for _ in 0..pen.random.u32(1..12) {
            let work = handlers[pen.random.usize(..handlers.len())];
            pen.write(Event::Start { work, ready: Ready::Unknown }, 15_000);
            pen.write(Event::Start { work: drain, ready: Ready::Unknown }, 2_000);
        }
        if turn % 200 == 0 {
            pen.write(Event::GcStart, MS / 2);
            pen.write(Event::GcEnd, 1_000);
        }
        if turn % 20_000 == 10 {
            let leaf = pen.random.u32(..500);
            let frames: Vec<_> = [leaf].into_iter().chain(1..stack_depth).map(site).collect();
            let stack = pen.writer.names().stack(&frames);
            (0..15).for_each(|_| {
                pen.write(
                    Event::Sample { stack, churning: false, weight: 0, request: None },
                    5 * MS,
                )
            });
        }
        if turn % 5 == 0 {
            pen.write(Event::Enter(Phase::Timers), 200);
            let ready = Ready::Timer { deadline, period: 10 * MS };
            pen.write(Event::Start { work: timer, ready }, 5_000);
        }
        if pen.events >= events {
            return;
        }
    }
}

fn immediates(folder: &Folder, events: u64) {
    let mut pen = Pen::new(folder);
    let work = pen.work(kind::IMMEDIATE, 1);
    pen.write(Event::Enter(Phase::Check), 0);
    while pen.events < events {
        pen.writer.turn();
        pen.write(Event::Start { work, ready: Ready::Since(pen.now.saturating_sub(60)) }, 150);
        pen.write(Event::End, 30);
    }
}

/// A million timers at a time, all late behind one callback and each other.
fn late_timers(folder: &Folder, events: u64) {
    let mut pen = Pen::new(folder);
    let timers = [1, 2, 3].map(|number| pen.work(kind::TIMEOUT, number));
    while pen.events < events {
        let first_deadline = pen.now + MS;
        pen.writer.turn();
        pen.write(Event::Enter(Phase::Timers), 0);
        pen.write(Event::Start { work: timers[0], ready: Ready::Unknown }, 300 * MS);
        for n in 0..1_000_000.min(events.saturating_sub(pen.events)) {
            let ready = Ready::Timer { deadline: first_deadline + n * 100, period: MS };
            pen.write(Event::Start { work: timers[1 + n as usize % 2], ready }, 300);
        }
    }
}

fn spans(folder: &Folder, events: u64) {
    let mut pen = Pen::new(folder);
    let work = pen.work(kind::TASK, 1);
    let spans = [2, 3].map(|number| pen.writer.names().site(&site(number)));
    while pen.events < events {
        pen.writer.turn();
        pen.write(Event::Start { work, ready: Ready::Since(pen.now.saturating_sub(3_000)) }, 500);
        spans.into_iter().for_each(|span| pen.write(Event::SpanEnter(span), 700));
        spans.into_iter().for_each(|_| pen.write(Event::SpanExit, 200));
    }
}
