//! Traces of a given number of requests, as a Node service leaves them.

use std::collections::VecDeque;

use lagtrace_format::*;

use crate::pen::{Pen, lane, site};

const SECOND: u64 = 1_000 * MILLISECOND;
/// 2026-01-01, at midnight UTC.
const FIRST_START: u64 = 1_767_225_600 * SECOND;
const DAY: u64 = 86_400 * SECOND;
/// One every two minutes.
const RESTARTS: u64 = 720;
const SAMPLE_INTERVAL: u64 = 4 * MILLISECOND;
const MAX_ARRIVALS_AT_ONCE: u64 = 7;
/// A request's backend answers once this many later ones have come.
const IN_FLIGHT: usize = 16;
/// One request in this many blocks the loop.
const REQUESTS_PER_STALL: u32 = 40_000;

/// Workers under full load.
pub fn cluster(folder: &Folder, requests: u64, workers: u32, routes: u32) {
    for worker in 0..workers {
        Service::start(folder, worker, 0, routes).serve(requests / u64::from(workers), 20_000);
    }
}

/// One worker that is restarted all day, into the same trace.
pub fn day(folder: &Folder, requests: u64) {
    let (length, requests) = (DAY / RESTARTS, requests.div_ceil(RESTARTS));
    for run in 0..RESTARTS {
        let folder = Folder::append(folder.path(), u64::MAX).expect("the trace can be written");
        let mut service = Service::start(&folder, run as u32, run * length, 50);
        // A turn takes four requests on average, and a wait a quarter more than is typical.
        let turns = requests.div_ceil(4);
        service.serve(requests, length * 3 / 4 / turns);
    }
}

struct Open {
    id: RequestId,
    route: u32,
    arrived: u64,
}

struct Service {
    pen: Pen,
    ends: Writer,
    samples: Writer,
    routes: Vec<TextId>,
    /// By route: the callback that its backend's answer runs.
    replies: Vec<WorkId>,
    read: WorkId,
    drain: WorkId,
    timer: WorkId,
    open: VecDeque<Open>,
    begun: u32,
    unsampled: u64,
}

impl Service {
    fn start(folder: &Folder, process: u32, started: u64, routes: u32) -> Self {
        let info = LoopInfo {
            pid: 100 + process,
            started,
            started_unix: FIRST_START + started,
            program: "/srv/app/server.js".to_owned(),
            ..LoopInfo::new(Runtime::Node, "main")
        };
        let (mut pen, mut ends) = (Pen::of(folder, &info), lane(folder, &info, Lane::Requests));
        let [read, drain] = [kind::NET_READ, kind::MICROTASK]
            .map(|kind| pen.writer.names().work(kind, &Site::default()));
        Self {
            routes: (0..routes).map(|n| ends.names().text(&format!("GET /shop{n}/:id"))).collect(),
            replies: (0..routes).map(|route| pen.work("fs.readFile", route)).collect(),
            timer: pen.work(kind::INTERVAL, routes),
            samples: lane(folder, &info, Lane::Samples),
            pen,
            ends,
            read,
            drain,
            open: VecDeque::new(),
            begun: 0,
            unsampled: 0,
        }
    }

    fn serve(&mut self, requests: u64, typical_wait: u64) {
        let mut deadline = self.pen.now + SECOND;
        while u64::from(self.begun) < requests {
            self.pen.write(Event::Wait, typical_wait);
            let woken = self.pen.now;
            self.pen.write(Event::Enter(Phase::Poll), 300);
            for _ in 0..self.pen.random.u64(1..=MAX_ARRIVALS_AT_ONCE) {
                self.begin(woken);
            }
            while self.open.len() > IN_FLIGHT {
                self.answer(woken);
            }
            if self.pen.now >= deadline {
                self.pen.write(Event::Enter(Phase::Timers), 200);
                let ready = Ready::Timer { deadline: deadline.max(woken), period: SECOND };
                self.pen.write(Event::Start { work: self.timer, ready }, 5_000);
                deadline = self.pen.now + SECOND;
            }
        }
    }

    fn begin(&mut self, arrived: u64) {
        self.begun += 1;
        let id = RequestId::new(self.begun).expect("it counts from 1");
        let request = Open { id, route: self.pen.random.u32(..self.routes.len() as u32), arrived };
        let blocks = self.pen.random.u32(..REQUESTS_PER_STALL) == 0;
        self.run(self.read, arrived, &request, if blocks { 100 * MILLISECOND } else { 20_000 });
        self.open.push_back(request);
    }

    fn answer(&mut self, ready: u64) {
        let Some(request) = self.open.pop_front() else { return };
        self.run(self.replies[request.route as usize], ready, &request, 10_000);
        self.pen.write(Event::Start { work: self.drain, ready: Ready::Unknown }, 3_000);
        let end = Request {
            id: request.id,
            route: self.routes[request.route as usize],
            arrived: request.arrived,
            ended: self.pen.now,
            status: 200,
            outcome: Outcome::Answered,
        };
        self.ends.write(self.pen.now, Event::Request(end));
    }

    fn run(&mut self, work: WorkId, ready: u64, request: &Open, typical: u64) {
        let began = self.pen.now;
        self.pen.write(Event::Start { work, ready: Ready::Since(ready) }, 0);
        self.pen.write(Event::Serving(Some(request.id)), typical);
        self.unsampled += self.pen.now - began;
        while self.unsampled >= SAMPLE_INTERVAL {
            self.unsampled -= SAMPLE_INTERVAL;
            let at = (self.pen.now - self.unsampled).clamp(began + 20, self.pen.now - 20);
            self.sample(at, request);
        }
    }

    /// One of a few helpers, called by the route's handler, under a framework's frames.
    fn sample(&mut self, at: u64, request: &Open) {
        let helper = site(100_000 + self.pen.random.u32(..8));
        let framework =
            (1..=10).map(|line| Site::at("/srv/app/node_modules/router/index.js", line));
        let frames: Vec<_> = [helper, site(request.route)].into_iter().chain(framework).collect();
        let (stack, request) = (self.samples.names().stack(&frames), Some(request.id));
        let sample = Event::Sample { stack, churning: false, weight: SAMPLE_INTERVAL, request };
        self.samples.write(at, sample);
    }
}
