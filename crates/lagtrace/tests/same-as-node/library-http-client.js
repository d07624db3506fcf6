'use strict';

const { once } = require('events');
const http = require('http');
const net = require('net');
const { attempt, closed, listening, steps, text } = require('./library-helpers.cjs');

let connections = 0;
const server = http.createServer((request, response) => {
  if (request.url === '/silent') return;
  response.setHeader(
    'Seen',
    JSON.stringify([request.method, request.url, request.rawHeaders.join().replace(/:\d+/, '')]),
  );
  request.pipe(response);
});
server.on('connection', () => connections++);
let origin;

async function show(request) {
  const [response] = await once(request, 'response');
  const body = await text(response);
  console.log(
    response.statusCode,
    response.statusMessage,
    response.headers.seen,
    body.length > 50 ? body.length : body,
    request.reusedSocket,
  );
  await new Promise(setImmediate);
}

async function against(reply) {
  const canned = net.createServer((socket) => socket.once('data', () => socket.end(reply)));
  const request = http.get({ host: '127.0.0.1', port: await listening(canned) });
  const events = [];
  request
    .on('error', (error) => events.push(`error ${error.code}`))
    .on('information', ({ statusCode }) => events.push(statusCode));
  await Promise.all([
    closed(request),
    once(request, 'response')
      .then(([response]) => text(response))
      .then(
        (body) => events.push(body),
        (error) => events.push(error.code),
      ),
  ]);
  console.log(events);
  await closed(canned.close());
}

steps({
  async requests() {
    origin = `http://127.0.0.1:${await listening(server)}`;
    await show(http.get(`${origin}/a b?c=é#d`));
    await show(http.get(new URL(origin), { headers: { 'X-One': 1 }, auth: 'name:word' }));
    await show(http.request(origin, { method: 'post' }).end('héllo'));
    await show(http.request(origin, { method: 'PUT' }).end(Buffer.alloc(3_000_000, 'x')));
    const chunked = http.request(origin, { method: 'POST' });
    chunked.write('one');
    await show(chunked.end('two'));
    await show(http.request(origin, { method: 'HEAD' }).end());
    await show(http.get(origin, { agent: false }));
    console.log(connections);
  },
  async queueing() {
    const agent = new http.Agent({ maxSockets: 1, keepAlive: true });
    const ask = (body) =>
      once(http.request(origin, { agent, method: 'POST' }).end(body), 'response').then(([response]) => text(response));
    console.log(await Promise.all(['a', 'b', 'c'].map(ask)), connections);
    agent.destroy();
  },
  async givingUp() {
    const timed = http.get(`${origin}/silent`, { timeout: 10 }).on('timeout', () => timed.destroy());
    console.log((await once(timed, 'error'))[0].message);
    console.log((await once(http.get(`${origin}/silent`, { signal: AbortSignal.timeout(10) }), 'error'))[0].name);
    await closed(server.close());
    console.log((await once(http.get(origin, { agent: false }), 'error'))[0].code);
  },
  async oddServers() {
    await against('HTTP/1.0 200 OK\r\n\r\nuntil the end');
    await against('HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok');
    await against('HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf');
    await against('nonsense\r\n\r\n');
    await against('');
  },
  arguments: () =>
    attempt(
      () => http.get('https://127.0.0.1/'),
      () => http.get('no url'),
      () => http.get({ host: '127.0.0.1', path: '/a b' }),
      () => http.get({ host: '127.0.0.1', method: 'G T' }),
      () => [http.STATUS_CODES[418], http.METHODS.length],
    ),
});
