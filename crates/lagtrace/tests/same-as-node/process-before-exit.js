'use strict';
// What a `beforeExit` listener can do to be called again.

const net = require('net');

const nothing = () => {};
const taken = net.createServer().listen(0).unref();
const revivals = {
  immediate: () => setImmediate(nothing),
  timer: () => setTimeout(nothing, 1),
  'server that closes as soon as it listens': () => {
    const server = net.createServer().listen(0, () => server.close());
  },
  'server that cannot listen': () => net.createServer().on('error', nothing).listen(taken.address().port),
  'signal listener that is removed': () => process.on('SIGUSR2', nothing).off('SIGUSR2', nothing),
  'tick that queues an immediate': () => process.nextTick(setImmediate, nothing),
  'tick alone': () => process.nextTick(nothing),
  'never reached': nothing,
};

const steps = Object.entries(revivals);
process.on('beforeExit', () => {
  const [name, revive] = steps.shift();
  console.log(name);
  revive();
});
