//! Random programs run the same on the loop as on a slow, plain model of Node's rules.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use lagtrace_loop::{Immediate, Loop, Timer};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{ms, spend, virtual_loop};

const BODIES: usize = 8;
const MOST_CALLBACKS: usize = 150;

/// A body is an index into the program, whose first body is its script. A handle is an index into
/// the timers and immediates made so far, counted from the newest.
#[derive(Clone, Copy, Debug)]
enum Step {
    Timer { delay: u64, repeats: bool, body: usize },
    Immediate(usize),
    Tick(usize),
    Microtask(usize),
    Spend(u64),
    Clear(usize),
    Refresh(usize),
    SetRef(usize, bool),
}

type Program = Vec<Vec<Step>>;

/// Each body that ran, with its time in milliseconds and its turn.
type History = Vec<(usize, u64, u64)>;

fn programs() -> impl Strategy<Value = Program> {
    let (body, handle) = (1..BODIES, 0..6usize);
    let step = prop_oneof![
        6 => (1..6u64, prop::bool::weighted(0.2), body.clone())
            .prop_map(|(delay, repeats, body)| Step::Timer { delay, repeats, body }),
        2 => body.clone().prop_map(Step::Immediate),
        3 => prop_oneof![body.clone().prop_map(Step::Tick), body.prop_map(Step::Microtask)],
        3 => (1..4u64).prop_map(Step::Spend),
        2 => handle.clone().prop_map(Step::Clear),
        2 => handle.clone().prop_map(Step::Refresh),
        2 => (handle, prop::bool::weighted(0.3)).prop_map(|(handle, referenced)| Step::SetRef(handle, referenced)),
    ];
    (vec(step.clone(), 4..16), vec(vec(step, 0..4), BODIES - 1))
        .prop_map(|(script, rest)| [vec![script], rest].concat())
}

#[derive(Clone, Copy)]
enum Handle {
    Timer(Timer),
    Immediate(Immediate),
}

#[derive(Default)]
struct Real {
    program: Program,
    handles: RefCell<Vec<Handle>>,
    history: RefCell<History>,
}

impl Real {
    fn history(program: Program) -> History {
        let (ev, real) = (virtual_loop(), Rc::new(Real { program, ..Real::default() }));
        real.call(&ev, 0);
        ev.run().unwrap();
        real.history.take()
    }

    fn call(self: &Rc<Self>, ev: &Loop, body: usize) {
        self.history.borrow_mut().push((body, ev.now() / 1_000_000, ev.turns()));
        if self.history.borrow().len() == MOST_CALLBACKS {
            return ev.stop();
        }
        let calls = |body| {
            let real = self.clone();
            move |ev: &Loop| real.call(ev, body)
        };
        let keep = |handle| self.handles.borrow_mut().push(handle);
        let find = |back| self.handles.borrow().iter().rev().nth(back).copied();
        for &step in &self.program[body] {
            match step {
                Step::Timer { delay, repeats: true, body } => {
                    keep(Handle::Timer(ev.set_interval(ms(delay), calls(body))))
                }
                Step::Timer { delay, body, .. } => {
                    keep(Handle::Timer(ev.set_timeout(ms(delay), calls(body))))
                }
                Step::Immediate(body) => keep(Handle::Immediate(ev.set_immediate(calls(body)))),
                Step::Tick(body) => ev.next_tick(calls(body)),
                Step::Microtask(body) => ev.queue_microtask(calls(body)),
                Step::Spend(time) => spend(ev, ms(time)),
                Step::Clear(back) | Step::Refresh(back) | Step::SetRef(back, _) => {
                    match (step, find(back)) {
                        (Step::Clear(_), Some(Handle::Timer(timer))) => timer.clear(ev),
                        (Step::Clear(_), Some(Handle::Immediate(immediate))) => immediate.clear(ev),
                        (Step::Refresh(_), Some(Handle::Timer(timer))) => _ = timer.refresh(ev),
                        (Step::SetRef(_, on), Some(Handle::Timer(timer))) => timer.set_ref(ev, on),
                        (Step::SetRef(_, on), Some(Handle::Immediate(immediate))) => {
                            immediate.set_ref(ev, on)
                        }
                        _ => {}
                    }
                }
            }
        }
    }
}

/// A timer, or an immediate if it has no delay.
#[derive(Clone, Copy)]
struct Item {
    body: usize,
    delay: u64,
    repeats: bool,
    due: u64,
    referenced: bool,
    live: bool,
}

struct List {
    delay: u64,
    expiry: u64,
    items: Vec<usize>,
}

#[derive(Default)]
struct Model {
    program: Program,
    now: u64,
    turn: u64,
    items: Vec<Item>,
    /// In the order in which they got their expiry.
    lists: Vec<List>,
    immediates: Vec<usize>,
    ticks: VecDeque<usize>,
    microtasks: VecDeque<usize>,
    /// libuv's clock, which Node moves when a phase begins and when it sets a timer.
    uv_now: u64,
    /// Node's `nextExpiry`.
    next_expiry: u64,
    history: History,
}

impl Model {
    fn history(program: Program) -> History {
        let mut model = Model { program, ..Model::default() };
        model.run();
        model.history
    }

    /// Here and below, `None` means that the program has ended.
    fn run(&mut self) -> Option<()> {
        self.call(0)?;
        self.drain()?;
        self.holds(|_| true).then_some(())?;
        self.timers()?;
        while self.turn == 0 || self.holds(|_| true) {
            self.turn += 1;
            if self.holds(|_| true) && !self.holds(|item| item.delay == 0) {
                self.now = self.now.max(self.lists.iter().map(|list| list.expiry).min().unwrap());
            }
            for id in std::mem::take(&mut self.immediates) {
                if std::mem::take(&mut self.items[id].live) {
                    self.call(self.items[id].body)?;
                    self.drain()?;
                }
            }
            self.timers()?;
        }
        Some(())
    }

    fn holds(&self, filter: impl Fn(&Item) -> bool) -> bool {
        self.items.iter().any(|item| item.live && item.referenced && filter(item))
    }

    fn timers(&mut self) -> Option<()> {
        let now = self.now;
        self.uv_now = now;
        let mut earliest_alarm = u64::MAX;
        while let Some(first) = self.first_list_due_by(now) {
            let id = self.lists[first].items[0];
            let item = self.items[id];
            if item.due > now {
                self.rank_again(first);
                continue;
            }
            self.unlist(id);
            self.items[id].live = item.repeats;
            let started = self.now;
            if item.repeats {
                self.uv_now = started;
            }
            self.call(item.body)?;
            self.arm(id, started);
            if let Some(first) = self.first_list_due_by(now)
                && self.lists[first].delay == item.delay
                && self.items[self.lists[first].items[0]].due > now
            {
                self.rank_again(first);
            }
            if self.first_list_due_by(now).is_none() {
                earliest_alarm = self.uv_now + 1;
                self.next_expiry =
                    self.lists.iter().map(|list| list.expiry).min().unwrap_or(u64::MAX);
            }
            self.drain()?;
        }
        if self.uv_now >= earliest_alarm.max(self.next_expiry) { self.timers() } else { Some(()) }
    }

    fn first_list_due_by(&self, now: u64) -> Option<usize> {
        let expiry = |index: &usize| self.lists[*index].expiry;
        (0..self.lists.len()).filter(|index| expiry(index) <= now).min_by_key(expiry)
    }

    fn rank_again(&mut self, index: usize) {
        let list = self.lists.remove(index);
        self.lists.push(List { expiry: self.items[list.items[0]].due, ..list });
    }

    fn arm(&mut self, id: usize, start: u64) {
        let Item { delay: delay @ 1.., live: true, .. } = self.items[id] else { return };
        self.items[id].due = start + delay;
        self.uv_now = self.uv_now.max(start);
        match self.lists.iter_mut().find(|list| list.delay == delay) {
            Some(list) => {
                list.items.retain(|&other| other != id);
                list.items.push(id);
            }
            None => {
                self.lists.push(List { delay, expiry: start + delay, items: vec![id] });
                self.next_expiry = self.next_expiry.min(start + delay);
            }
        }
    }

    fn unlist(&mut self, id: usize) {
        self.lists.iter_mut().for_each(|list| list.items.retain(|&other| other != id));
        self.lists.retain(|list| !list.items.is_empty());
    }

    fn drain(&mut self) -> Option<()> {
        while !self.ticks.is_empty() || !self.microtasks.is_empty() {
            while let Some(body) = self.ticks.pop_front() {
                self.call(body)?;
            }
            while let Some(body) = self.microtasks.pop_front() {
                self.call(body)?;
            }
        }
        Some(())
    }

    fn call(&mut self, body: usize) -> Option<()> {
        self.history.push((body, self.now, self.turn));
        if self.history.len() == MOST_CALLBACKS {
            return None;
        }
        for step in self.program[body].clone() {
            let next = self.items.len();
            let item = |body, delay, repeats| Item {
                body,
                delay,
                repeats,
                due: 0,
                referenced: true,
                live: true,
            };
            match step {
                Step::Timer { delay, repeats, body } => {
                    self.items.push(item(body, delay, repeats));
                    self.arm(next, self.now);
                }
                Step::Immediate(body) => {
                    self.items.push(item(body, 0, false));
                    self.immediates.push(next);
                }
                Step::Tick(body) => self.ticks.push_back(body),
                Step::Microtask(body) => self.microtasks.push_back(body),
                Step::Spend(time) => self.now += time,
                Step::Clear(back) | Step::Refresh(back) | Step::SetRef(back, _) if back >= next => {
                }
                Step::Clear(back) => {
                    self.items[next - 1 - back].live = false;
                    self.unlist(next - 1 - back);
                }
                Step::Refresh(back) => self.arm(next - 1 - back, self.now),
                Step::SetRef(back, referenced) => {
                    self.items[next - 1 - back].referenced = referenced
                }
            }
        }
        Some(())
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_loop_agrees_with_the_model(program in programs()) {
        prop_assert_eq!(Real::history(program.clone()), Model::history(program));
    }
}
