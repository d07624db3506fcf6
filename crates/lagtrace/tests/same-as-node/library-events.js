'use strict';

const EventEmitter = require('events');
const { attempt, steps } = require('./library-helpers.cjs');

const says = (word) => Object.defineProperty((...args) => console.log(word, ...args), 'name', { value: word });

steps({
  order() {
    const emitter = new EventEmitter();
    const last = says('last');
    emitter
      .on('removeListener', (name, listener) => console.log('removed', name, listener.listener ?? listener))
      .on('newListener', says('added'));
    emitter.once('a', says('once')).prependListener('a', says('first')).on('a', last);
    emitter.prependOnceListener('a', function remover() {
      this.off('a', last);
    });
    console.log(emitter.listeners('a'), emitter.eventNames(), emitter.listenerCount('a', last));
    console.log(emitter.emit('a', 1, 2), emitter.emit('a'), emitter.emit('b'), emitter.emit('toString'));
    console.log(emitter.removeAllListeners().eventNames());
  },
  addedWhileEmitting() {
    const emitter = new EventEmitter();
    emitter.on('a', () => emitter.on('a', says('added'))).emit('a');
    console.log(emitter.emit('a'), emitter.listenerCount('a'));
  },
  inheritance() {
    function Old() {
      EventEmitter.call(this);
    }
    Old.prototype = new EventEmitter();
    const mixed = Object.assign({}, EventEmitter.prototype);
    console.log(new Old().on('a', says('old')).emit('a'), new Old().emit('a'), mixed.on('a', says('mixed')).emit('a'));
  },
  errors() {
    const emitter = new EventEmitter().on(EventEmitter.errorMonitor, () => console.log('monitored'));
    attempt(
      () => emitter.emit('error', new RangeError('thrown')),
      () => emitter.emit('error', 'text'),
      () => emitter.on('a', 1),
      () => emitter.setMaxListeners(-1),
    );
  },
  async leakWarning() {
    const emitter = new EventEmitter().setMaxListeners(1);
    process.removeAllListeners('warning').on('warning', ({ name, message }) => console.log(name, message));
    for (let i = 0; i < 4; i++) emitter.on('a', () => {});
    await new Promise(setImmediate);
  },
  async rejections() {
    const emitter = new EventEmitter({ captureRejections: true }).on('a', () => Promise.reject('captured'));
    emitter.emit('a');
    console.log(await EventEmitter.once(emitter, 'error'));
  },
  async once() {
    const emitter = new EventEmitter();
    const controller = new AbortController();
    const waits = [
      EventEmitter.once(emitter, 'a'),
      EventEmitter.once(emitter, 'b', { signal: controller.signal }),
      EventEmitter.once(emitter, 'c'),
    ];
    emitter.emit('a', 1, 2);
    controller.abort();
    emitter.emit('error', { code: 'FAILED' });
    console.log(
      (await Promise.allSettled(waits)).map(({ value, reason }) => value ?? reason.code),
      emitter.eventNames(),
    );
  },
  async on() {
    const emitter = new EventEmitter();
    setImmediate(() => [emitter.emit('a', 1), emitter.emit('a', 2, 3), emitter.emit('error', 'ended')]);
    try {
      for await (const args of EventEmitter.on(emitter, 'a')) console.log(args);
    } catch (error) {
      console.log(error, emitter.eventNames());
    }
  },
});
