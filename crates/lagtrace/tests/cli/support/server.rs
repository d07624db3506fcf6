//! Writes a server's trace by hand.

use lagtrace_format::*;

use super::script::{LoopScript, MS};

/// A loop with a lane of requests.
pub struct Server {
    pub script: LoopScript,
    pub ends: Writer,
}

pub fn id(number: u32) -> RequestId {
    RequestId::new(number).unwrap()
}

/// Twenty rounds in which a login (line 41) and an export (line 61) hold up a health check, and a
/// search waits for its backend while the loop idles. The export takes `export` milliseconds.
pub fn shop(folder: &Folder, export: u64) {
    let mut server = Server::new(folder);
    for round in 0..20 {
        let [slow, health, search] = [1, 2, 3].map(|number| 3 * round + number);
        let now = server.script.now / MS;
        let (route, line, time) =
            if round % 4 == 0 { ("POST /login", 41, 300) } else { ("GET /export", 61, export) };
        server.read(now, slow).work(slow, line, time).reply(slow, route, now);
        server
            .read(now + 1, health)
            .work(health, 9, 1)
            .reply(health, "GET /health", now + 1)
            .idle(500);
        let now = server.script.now / MS;
        server.read(now, search).work(search, 21, 1).idle(400);
        server
            .read(now + 401, search)
            .work(search, 22, 1)
            .reply(search, "GET /search/:word", now)
            .idle(10);
    }
    server.finish();
}

impl Server {
    pub fn new(folder: &Folder) -> Self {
        Self::of(folder, &LoopInfo::new(Runtime::Node, "main"))
    }

    pub fn of(folder: &Folder, info: &LoopInfo) -> Self {
        let mut script = LoopScript::of(folder, info);
        script.enter(Phase::Poll).wait(1_000 * MS);
        Self { script, ends: Writer::create(folder, info, Lane::Requests).unwrap() }
    }

    /// A callback reads bytes that arrived at this millisecond, for this request or for none.
    pub fn read(&mut self, arrived: u64, request: u32) -> &mut Self {
        self.script.start(kind::NET_READ, &Site::default(), Ready::Since(arrived * MS));
        self.script.event(Event::Serving(RequestId::new(request)));
        self
    }

    /// Samples find a request's code, or nobody's, in a handler that begins on the line before.
    pub fn work(&mut self, request: u32, at_line: u32, milliseconds: u64) -> &mut Self {
        let frame = Site { defined: Some((at_line - 1, 1)), ..Site::at("app.js", at_line) };
        let (stack, request) =
            (self.script.writer.names().stack(&[frame]), RequestId::new(request));
        for _ in 0..milliseconds {
            self.script.pass(MS).event(Event::Sample {
                stack,
                churning: false,
                weight: MS,
                request,
            });
        }
        self
    }

    pub fn idle(&mut self, milliseconds: u64) -> &mut Self {
        self.script.wait(milliseconds * MS);
        self
    }

    pub fn end(&mut self, request: u32, route: &str, arrived: u64, outcome: Outcome) -> &mut Self {
        let (route, ended) =
            (self.ends.names().text(route), self.script.event(Event::Seen(id(request))).now);
        let end =
            Request { id: id(request), route, arrived: arrived * MS, ended, status: 200, outcome };
        self.ends.write(ended, Event::Request(end));
        self
    }

    pub fn reply(&mut self, request: u32, route: &str, arrived: u64) -> &mut Self {
        self.end(request, route, arrived, Outcome::Answered)
    }

    pub fn finish(&mut self) {
        self.script.finish();
        self.ends.close();
    }
}
