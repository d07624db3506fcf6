//! Traces of a given size: ordinary ones, and those that are awkward to analyse.

use std::path::Path;

use lagtrace_format::*;

use crate::pen::{Pen, site};
use crate::service;

const MS: u64 = 1_000_000;

#[derive(Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    /// What its size counts.
    pub unit: &'static str,
    write: fn(&Folder, u64),
}

const fn of_events(name: &'static str, write: fn(&Folder, u64)) -> Shape {
    Shape { name, unit: "events", write }
}

const fn of_requests(name: &'static str, write: fn(&Folder, u64)) -> Shape {
    Shape { name, unit: "requests", write }
}

pub const SHAPES: [Shape; 11] = [
    of_events("server", |folder, events| server(folder, events, 50, 20)),
    of_events("immediates", immediates),
    of_events("late-timers", late_timers),
    of_events("many-sites", |folder, events| server(folder, events, 100_000, 20)),
    of_events("many-loops", |folder, events| {
        (0..200).for_each(|_| server(folder, events / 200, 50, 20))
    }),
    of_events("deep-stacks", |folder, events| server(folder, events, 50, 1_000)),
    of_events("spans", spans),
    of_requests("requests", |folder, requests| service::cluster(folder, requests, 1, 20)),
    of_requests("many-routes", |folder, requests| service::cluster(folder, requests, 1, 1_000)),
    of_requests("cluster", |folder, requests| service::cluster(folder, requests, 8, 1_000)),
    of_requests("day", service::day),
];

impl Shape {
    pub fn named(name: &str) -> Self {
        SHAPES.into_iter().find(|shape| shape.name == name).expect("a known shape")
    }

    pub fn write(self, path: &Path, size: u64) {
        (self.write)(&Folder::replace(path, u64::MAX).expect("the trace can be written"), size);
    }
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
