'use strict';
// The bytes that a server answers with, for good requests and bad.

const { once } = require('events');
const http = require('http');
const net = require('net');
const { attempt, closed, exchange, listening, steps, text } = require('./library-helpers.cjs');

const routes = {
  '/': (_, response) => response.end('héllo'),
  '/empty': (_, response) => response.end(),
  '/bytes': (_, response) => response.setHeader('X-Name', 'é').end(Buffer.from([0, 255])),
  '/head': (_, response) => response.writeHead(201, 'Made', { 'Set-Cookie': ['a=1', 'b=2'], 'X-Count': 3 }).end('body'),
  '/sized': (_, response) => response.writeHead(200, ['Content-Length', '2']).end('ok'),
  '/none': (_, response) => response.writeHead(204).end('ignored'),
  '/chunks'(_, response) {
    response.write('one');
    response.write('');
    response.addTrailers({ Sum: '2' });
    setTimeout(() => response.end(Buffer.from('two')), 2);
  },
  '/echo': async (request, response) => {
    const body = await text(request).catch(() => 'cut');
    const { method, url, httpVersion, headers, rawHeaders, trailers } = request;
    response.end(JSON.stringify({ method, url, httpVersion, headers, rawHeaders, trailers, body }));
  },
  '/misuse'(_, response) {
    attempt(
      () => response.setHeader('a b', 1),
      () => response.setHeader('a', 'x\r\ny: z'),
      () => response.setHeader('a'),
      () => response.writeHead(42),
      () => response.write(1),
      () => ({ ...response.setHeader('N', 1).setHeader('A', '1').appendHeader('a', '2').getHeaders() }),
      () => response.end('done').setHeader('late', 1),
    );
  },
};
const server = http.createServer({ connectionsCheckingInterval: 20 }, (request, response) =>
  routes[request.url]?.(request, response),
);
let port;
const head = (line, ...fields) => `${[`${line} HTTP/1.1`, 'Host: h', ...fields].join('\r\n')}\r\n\r\n`;
const last = (line, ...fields) => head(line, 'Connection: close', ...fields);
const show = async (...pieces) => console.log(JSON.stringify(await exchange(port, ...pieces)));

steps({
  async replies() {
    port = await listening(server);
    for (const path of Object.keys(routes)) await show(last(`GET ${path}`));
    await show(last('HEAD /'));
    await show('GET / HTTP/1.0\r\n\r\n');
    await show('GET /chunks HTTP/1.0\r\nConnection: keep-alive\r\n\r\n');
  },
  async keepAlive() {
    await show(head('GET /'), last('GET /'));
    await show(head('GET /chunks') + head('GET /') + last('GET /empty'));
    await show(head('POST /', 'Content-Length: 200000'), 'x'.repeat(200_000), last('GET /'));
  },
  async stagesOfAResponse() {
    for (const body of ['short', 'x'.repeat(20e6)]) {
      const socket = net.connect(port, '127.0.0.1').resume();
      socket.write(head('GET /wait'));
      const [, response] = await once(server, 'request');
      const { socket: served, writeHead } = response;
      const stage = (name) => () =>
        console.log(name, response.statusMessage, response.headersSent, response.writableEnded, response.closed);
      response.writeHead = (...args) => (stage('head')(), writeHead.apply(response, args));
      response.on('finish', stage('finish')).on('close', stage('close')).statusCode = 404;
      response.end(body, stage('callback'));
      stage('ended')();
      await closed(response);
      console.log(response.socket, response.destroyed, served.bytesRead, served.bytesWritten - body.length);
      socket.destroy();
    }
  },
  async replacedEmit() {
    server.emit = function (name, ...args) {
      if (name === 'request') args[1].setHeader('X-Seen', args[0].url);
      return http.Server.prototype.emit.call(this, name, ...args);
    };
    await show(last('GET /'));
    delete server.emit;
  },
  async requestLimit() {
    server.maxRequestsPerSocket = 1;
    const socket = net.connect(port, '127.0.0.1');
    socket.write(head('GET /'));
    console.log(`${await once(socket, 'data')}`.includes('Connection: close'));
    socket.destroy();
    server.maxRequestsPerSocket = 0;
  },
  async bodies() {
    await show(
      last(
        'POST /echo',
        'Content-Length: 5',
        'Cookie: a',
        'Cookie: b',
        'X: 1',
        'x: \xe9',
        'Age: 1',
        'Age: 2',
        'Empty:',
      ),
      'he',
      'llo',
    );
    await show(
      last('PUT /echo', 'Transfer-Encoding: chunked'),
      ...'2;x=y\r\nhe\r\nA\r\nllo, world\r\n0\r\nSum: 1\r\n\r\n',
    );
    await show(last('POST /echo', 'Content-Length: 2', 'Expect: 100-continue'), 'hi');
    await show(last('GET /', 'Expect: wonders'));
  },
  async badRequests() {
    await show('nonsense\r\n\r\n');
    await show('\x16\x03\x01\x00');
    await show('GET / HTTP/1.1\r\n\r\n');
    await show('GET / HTTP/1.1\nHost: h\n\n');
    await show(head('BREW /'));
    await show(head('GET /', 'Bad Name: 1'));
    await show(head('GET /', `Long: ${'x'.repeat(20_000)}`));
    for (const length of ['-1', '+1', '1x', '9'.repeat(30)])
      await show(head('POST /echo', `Content-Length: ${length}`));
    await show(head('POST /echo', 'Content-Length: 1', 'Content-Length: 2'));
    await show(head('POST /echo', 'Content-Length: 1', 'Transfer-Encoding: chunked'));
    await show(head('POST /echo', 'Transfer-Encoding: chunked'), 'zz\r\n');
    await show(head('POST /echo', 'Transfer-Encoding: chunked'), '1\r\nabc\r\n');
    await show(head('POST /echo', 'Transfer-Encoding: chunked'), `1;${'x'.repeat(20_000)}`);
    await show(head('CONNECT h:1'));
  },
  async droppedClient() {
    for (const request of [head('GET /wait'), `${head('POST /wait', 'Content-Length: 9')}half`]) {
      const socket = net.connect(port, '127.0.0.1');
      socket.write(request);
      const [incoming, response] = await once(server, 'request');
      const events = [];
      for (const name of ['aborted', 'error', 'close'])
        incoming.on(name, (error) => events.push(`${name} ${error?.code}`));
      socket.destroy();
      await Promise.all([closed(incoming), closed(response)]);
      response.end('too late');
      console.log(events, incoming.complete, response.destroyed);
    }
  },
  async upgrade() {
    server.once('upgrade', (request, socket, rest) => socket.end(`${request.headers.upgrade} ${rest}`).resume());
    await show(`${head('GET /', 'Connection: Upgrade', 'Upgrade: chat')}early`);
  },
  async clientError() {
    server.once('clientError', (error, socket) => socket.end(error.code).resume());
    await show(head('GET /', `Long: ${'x'.repeat(20_000)}`));
  },
  async timeouts() {
    Object.assign(server, { headersTimeout: 300, requestTimeout: 400, keepAliveTimeout: 1 });
    const stalled = [['GET / HTTP/1.1\r\nHo'], [head('POST /echo', 'Content-Length: 9'), 'half'], [head('GET /')]];
    console.log(await Promise.all(stalled.map((pieces) => exchange(port, ...pieces))));
    await closed(server.close());
  },
});
