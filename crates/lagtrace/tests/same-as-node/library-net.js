'use strict';

const { once } = require('events');
const net = require('net');
const { attempt, closed, listening, steps, text } = require('./library-helpers.cjs');

const record = (socket) => {
  const events = [];
  for (const name of ['connect', 'ready', 'data', 'end', 'finish', 'timeout', 'error', 'close']) {
    socket.on(name, (value) => events.push(`${name} ${value?.code ?? value}`));
  }
  return closed(socket).then(() => events);
};

async function withServer(options, onConnection, use) {
  const server = net.createServer(options, onConnection);
  const port = await listening(server);
  await use(() => net.connect(port, '127.0.0.1'), server);
  await closed(server.close());
}

steps({
  arguments: () =>
    attempt(
      () => ['1.2.3.4', '::1', '1.2.3', '01.2.3.4', 'host'].map(net.isIP),
      () => net.createServer().listen(70_000),
      () => net.connect(-1),
      () => net.createServer().address(),
    ),
  async echo() {
    let served;
    const echo = (socket) => (served = record(socket.pipe(socket)));
    await withServer({}, echo, async (connect) => {
      const socket = connect();
      console.log(socket.readyState, socket.pending);
      const events = record(socket);
      socket.write('héllo', () => console.log(socket.readyState, socket.remoteAddress, socket.remoteFamily));
      await once(socket, 'data');
      console.log(await (socket.end(), events), await served, socket.bytesRead, socket.bytesWritten, socket.readyState);
    });
  },
  largeWrite: () =>
    withServer(
      {},
      (socket) => {
        socket.end(Buffer.alloc(20e6), () => console.log(socket.bytesWritten));
        console.log(socket.bytesWritten);
      },
      async (connect) => {
        const socket = connect().resume();
        await once(socket, 'close');
        console.log(socket.bytesRead);
      },
    ),
  halfOpen: () =>
    withServer(
      { allowHalfOpen: true },
      (socket) => socket.resume().on('end', () => setTimeout(() => socket.end('late answer'), 5)),
      async (connect) => console.log(await text(connect().end('question'))),
    ),
  backpressure: () =>
    withServer(
      {},
      async (socket) => {
        let waits = 0;
        for (let i = 0; i < 40; i++)
          if (!socket.write(Buffer.alloc(1 << 20, 'é'))) waits += (await once(socket, 'drain'), 1);
        socket.end(() => console.log('waited', waits > 0));
      },
      async (connect) => {
        const socket = connect().setEncoding('utf8');
        await new Promise((resolve) => setTimeout(resolve, 50));
        console.log('held little', socket.readableLength < 200_000);
        let length = 0;
        await closed(socket.on('data', (chunk) => (length += chunk.length)));
        console.log(length);
      },
    ),
  reset: () =>
    withServer(
      {},
      (socket) => socket.once('data', () => socket.resetAndDestroy()),
      async (connect) => {
        const socket = connect();
        socket.write('x');
        console.log(await record(socket));
      },
    ),
  timeout: () =>
    withServer(
      {},
      () => {},
      async (connect) => {
        const socket = connect();
        socket.once('connect', () => socket.setTimeout(10, () => socket.end().write('too late')));
        console.log((await record(socket)).sort());
      },
    ),
  async failures() {
    const server = net.createServer();
    const port = await listening(server);
    const hide = ({ message, code, errno, syscall }) => [message.replace(port, 'PORT'), code, errno, syscall];
    console.log(hide((await once(net.createServer().listen(port, '127.0.0.1'), 'error'))[0]));
    attempt(() => server.listen(0));
    await closed(server.close());
    console.log(hide((await once(net.connect(port, '127.0.0.1'), 'error'))[0]));
    console.log((await once(net.connect(port, 'localhost'), 'error'))[0].code);
    console.log((await new Promise((resolve) => server.close(resolve))).code);
  },
  async unref() {
    await listening(net.createServer().unref());
  },
});
