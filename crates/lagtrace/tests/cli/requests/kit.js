// What the servers and clients of these tests share. Both run on Node and on the built-in runtime.
'use strict';

const net = require('net');

/** Milliseconds on the clock that all processes share. */
const now = () => Number(process.hrtime.bigint()) / 1e6;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Listens, tells the test where, and exits when the test's client asks. */
function serve(server) {
  server.listen(0, '127.0.0.1', () => console.log(server.address().port));
  process.on('SIGTERM', () => process.exit());
}

/** A connection that sends raw bytes. Replies end in a line `<server's time>.`. */
async function connect(port, open = () => net.connect(port, '127.0.0.1'), ready = 'connect') {
  const socket = open().setNoDelay(true);
  let [received, wake] = ['', () => {}];
  socket.on('data', (data) => wake((received += data))).on('error', () => {});
  await new Promise((resolve) => socket.once(ready, resolve));
  const until = async (pattern) => {
    while (!pattern.test(received)) await new Promise((resolve) => (wake = resolve));
    const found = pattern.exec(received);
    received = received.slice(found.index + found[0].length);
    return found;
  };
  return {
    socket,
    until,
    /** Gives the least and the most that the request can have taken, whatever the machine did meanwhile. */
    async time(path, headers = '') {
      const before = now();
      socket.write(`GET ${path} HTTP/1.1\r\nHost: test\r\n${headers}\r\n`);
      const sent = now();
      const [, replied] = await until(/<([\d.]+)>/);
      return [replied - sent, now() - before];
    },
  };
}

/** A reply's body, which tells when it was about to be written. */
const stamp = () => `<${now()}>`;

module.exports = { now, sleep, serve, connect, stamp };
