//! Requests that are not one question with one answer.

use super::*;

#[test]
fn aborted_pipelined_streamed_and_upgraded_requests_are_counted_truthfully() {
    on_each_runtime(|node, scratch| {
        let server = "
            const handlers = {
              '/hang': (response) => response.write('begun'), '/piped': (response) => response.end(stamp()),
              '/events': (response) => response.writeHead(200, { 'Content-Type': 'text/event-stream' }).write('data: 1\\n\\n'),
              '/stream': async (response) => { response.write('a'); await sleep(200); response.end(stamp()); },
              '/early': (response) => { response.end(stamp()); const ms = 200; SPIN } };
            serve(http.createServer((request, response) => handlers[request.url](response))
              .on('upgrade', (request, socket) => socket.write('HTTP/1.1 101 /socket\\r\\nUpgrade: test\\r\\nConnection: Upgrade\\r\\n\\r\\n')));";
        let client = "
            const ask = async (text, reply) => { const client = await connect(port); client.socket.write(text); await client.until(reply); return client; };
            const head = (path, more = '') => `GET ${path} HTTP/1.1\\r\\nHost: test\\r\\n${more}\\r\\n`;
            const before = now();
            await ask(head('/events'), /data: 1/);
            await ask(head('/socket', 'Upgrade: test\\r\\nConnection: Upgrade\\r\\n'), /101/);
            const opened = [0, now() - before];
            (await ask(head('/hang'), /begun/)).socket.destroy();
            const client = await ask(head('/piped').repeat(3), /<.*<.*<[\\d.]+>/s);
            const times = [opened, await client.time('/stream'), await client.time('/early')];
            await client.time('/piped');
            return times;";
        let served = serve(node, scratch, server, client);
        let counts = [
            ("GET /early", 1),
            ("GET /events", 1),
            ("GET /hang", 1),
            ("GET /piped", 4),
            ("GET /socket", 1),
            ("GET /stream", 1),
        ];
        assert_eq!(served.counts(), counts);
        for (route, bounds) in
            [("GET /events", 0), ("GET /socket", 0), ("GET /stream", 1), ("GET /early", 2)]
        {
            served.assert_latency(route, &served.client[bounds]);
        }
        assert_eq!(served.request("GET /socket")["status"], 101);
        assert!(
            served.route("GET /hang")["aborted"] == 1
                && served.route("GET /stream")["aborted"] == 0
        );
    });
}

#[test]
fn http2_streams_that_are_reset_or_stay_open_are_counted_truthfully() {
    on_each_node(|node, scratch| {
        let server = "
            serve(require('http2').createServer().on('stream', (stream, { ':path': path }) => {
              stream.on('error', () => {}).respond({ 'content-type': path === '/events' ? 'text/event-stream' : 'text/plain' });
              if (path === '/whole') stream.end('/reset'); else stream.write('begun');
            }));";
        let client = "
            const session = require('http2').connect(`http://127.0.0.1:${port}`), before = now();
            const ask = (path, method = 'GET') => new Promise(done => {
              const stream = session.request({ ':path': path, ':method': method }).on('error', () => {}).on('data', () => done(stream));
            });
            await ask('/events');
            await ask('/whole', 'hush');
            const opened = [0, now() - before];
            (await ask('/reset')).close(8);
            await sleep(300);
            await ask('/whole');
            await new Promise(done => session.ping(done));
            return opened;";
        let served = serve(node, scratch, server, client);
        assert_eq!(
            served.counts(),
            [("GET /events", 1), ("GET /reset", 1), ("GET /whole", 1), ("OTHER /whole", 1)]
        );
        served.assert_latency("GET /events", &served.client);
        let outcomes = ["GET /events", "GET /reset", "GET /whole"]
            .map(|route| &served.request(route)["outcome"]);
        assert_eq!(outcomes, ["opened", "aborted", "answered"]);
    });
}
