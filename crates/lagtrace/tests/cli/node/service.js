// An Express service with one route for each kind of stall. It loads itself from a second process,
// asks for the stalls named on its command line, and ends. Comments mark the line that each
// stall must be traced to, and those of its victims.
'use strict';

const childProcess = require('node:child_process');
const crypto = require('node:crypto');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const zlib = require('node:zlib');
const express = require('express');

const LONG = 200;
/** Milliseconds of CPU time, so that a busy machine does not shorten the work. It is nobody's code. */
const cpu = new Function('const { user, system } = process.cpuUsage(); return (user + system) / 1000;');
const soon = () => cpu() + LONG;

/** Finds the size at which one call of `work` is long on this machine. */
function sizeFor(work, size) {
  const start = cpu();
  work(size);
  return Math.ceil((size * LONG) / Math.max(cpu() - start, 1));
}

const rounds = () => sizeFor((n) => crypto.pbkdf2Sync('a', 'b', n, 32, 'sha256'), 30_000);
let kept;

/** Each makes what its stall needs, and returns the handler. */
const stalls = {
  handler: () => (done) => {
    for (const end = soon(); cpu() < end; ); // blocks: handler
    done();
  },
  timer: () => (done) => {
    setTimeout(() => { for (const end = soon(); cpu() < end; ); done(); }, 1); // blocks: timer
  },
  immediate: () => (done) => {
    setImmediate(() => { for (const end = soon(); cpu() < end; ); done(); }); // blocks: immediate
  },
  close: () => (done) => {
    const socket = net.connect(server.address().port, '127.0.0.1', () => socket.destroy());
    socket.on('close', () => {
      for (const end = soon(); cpu() < end; ); // blocks: close
      done();
    });
  },
  await: () => async (done) => {
    await new Promise((resolve) => setTimeout(() => resolve(), 1));
    for (const end = soon(); cpu() < end; ); // blocks: await
    done();
  },
  parse() {
    const text = `[${'0.123456789012345678901234e-7,'.repeat(3e6)}0]`;
    function parse() {
      const input = text;
      return JSON.parse(input); // blocks: parse
    }
    return (done) => done(parse());
  },
  stringify() {
    const numbers = Array.from({ length: 2.5e6 }, Math.random);
    return (done) => {
      JSON.stringify(numbers); // blocks: stringify
      done();
    };
  },
  pbkdf2() {
    const long = rounds();
    function hash(count) {
      const salt = 'salt';
      return crypto.pbkdf2Sync('secret', salt, count, 32, 'sha256'); // blocks: pbkdf2
    }
    // Hot code is machine code, whose lines are harder to find.
    for (let i = 0; i < 1000; i++) hash(1);
    return (done) => done(hash(long));
  },
  gzip() {
    const data = crypto.randomBytes(sizeFor((n) => zlib.gzipSync(crypto.randomBytes(n)), 1e6));
    return (done) => {
      zlib.gzipSync(data); // blocks: gzip
      done();
    };
  },
  regexp: () => (done) => {
    /^(a+)+$/.test(`${'a'.repeat(23)}!`); // blocks: regexp
    done();
  },
  exec: () => (done) => {
    childProcess.execSync(`sleep ${LONG / 1000}`); // blocks: exec
    done();
  },
  read() {
    childProcess.execSync('rm -f slow && mkfifo slow');
    return (done) => {
      childProcess.exec(`sleep ${LONG / 1000}; echo late > slow`);
      fs.readFileSync('slow'); // blocks: read
      done();
    };
  },
  atomics: () => (done) => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, LONG); // blocks: atomics
    done();
  },
  ticks: () => (done) => {
    const end = soon();
    const next = () => (cpu() < end ? process.nextTick(next) : done()); // blocks: ticks
    next();
  },
  awaits: () => async (done) => { for (const end = soon(); cpu() < end; ) await null; done(); }, // blocks: awaits
  burst: () => (done) => {
    const brief = () => { for (const end = cpu() + 0.05; cpu() < end; ); }; // blocks: burst
    for (let i = 0; i < LONG * 20; i++) setImmediate(brief);
    setImmediate(done);
  },
  gc() {
    for (let i = 0; i < 8e6; i++) kept = { next: kept };
    return (done) => {
      globalThis.gc(); // blocks: gc
      done((kept = undefined));
    };
  },
  pool() {
    const long = rounds();
    return (done) => {
      for (let i = 0; i < 4; i++) crypto.pbkdf2('a', 'b', long, 32, 'sha256', () => {}); // blocks: pool
      fs.readFile(__filename, () => done()); // waits: pool
    };
  },
};

let armed;
const app = express();
app.get('/hello', (request, response) => response.json({ hello: request.query.name }));
app.get('/prepare/:name', (request, response) => response.end(void (armed = stalls[request.params.name]())));
app.get('/stall', (_request, response) => armed(() => response.end()));

const server = app.listen(0, '127.0.0.1', () => {
  // On a slow machine a stall outlasts the usual 5 s, and the load's connections would be reset.
  server.keepAliveTimeout = 0;
  const heartbeat = setInterval(() => {}, 10); // waits: all
  const args = [path.join(__dirname, 'load.js'), server.address().port, ...process.argv.slice(2)];
  childProcess.spawn(process.execPath, args, { env: {}, stdio: 'inherit' }).on('exit', (status) => {
    process.exitCode = status;
    clearInterval(heartbeat);
    server.close();
  });
});
