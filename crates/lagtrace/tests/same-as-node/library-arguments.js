// Corners of events, assert, util, url and tty, most of them about unusual arguments.
const assert = require('node:assert');
const EventEmitter = require('node:events');
const fs = require('node:fs/promises');
const { isatty } = require('node:tty');
const { fileURLToPath, pathToFileURL } = require('node:url');
const util = require('node:util');
const { attempt, steps } = require('./library-helpers.cjs');

const { log } = console;
const fail = () => {
  throw new Error('oops');
};

steps({
  events() {
    const target = new EventTarget();
    const capturing = new EventEmitter({ captureRejections: true }).on('error', (error) => log(error.message));
    attempt(
      () => EventEmitter.getEventListeners('text', 'a'),
      () => EventEmitter.getMaxListeners(1),
      () => EventEmitter.setMaxListeners(3, {}),
      () => [EventEmitter.setMaxListeners(3, target), EventEmitter.getMaxListeners(target)],
      () => EventEmitter.listenerCount({}, 'a'),
      () => new EventEmitter().emit('error', { [util.inspect.custom]: fail }),
      () => new EventEmitter().on('a', log).removeAllListeners(undefined).eventNames(),
      () => capturing.on('a', () => Object.defineProperty({}, 'then', { get: fail })).emit('a'),
      () => EventEmitter.on(capturing, 'a', { highWaterMark: 0 }),
      () => EventEmitter.on(capturing, 'a').throw(),
    );
  },
  async 'events.on with backpressure'() {
    const source = Object.assign(new EventEmitter(), { pause: () => log('pause'), resume: () => log('resume') });
    const items = EventEmitter.on(source, 'item', { highWaterMark: 2 });
    for (const item of [1, 2, 3]) log(source.emit('item', item));
    for (let i = 0; i < 3; i++) log(await items.next());
    process.nextTick(() => source.emit('last', 4));
    log(await EventEmitter.once(source, 'last', null));
    items.throw(new Error('enough'));
    await items.next().catch((error) => log(error.message, source.eventNames()));
  },
  assert() {
    attempt(
      () => assert.fail(1, 2),
      () => assert.fail(1, 2, undefined, '>'),
      () => assert.throws(fail, 'oops'),
      () => assert.throws(fail, 'one', 'two'),
      () => assert.throws(fail, {}),
      () => assert.doesNotThrow(fail, {}),
      () => assert.equal(1, 2, Symbol('why')),
      () => ['a', 'b'].map((host) => util.isDeepStrictEqual(new URL('http://a'), new URL(`http://${host}`))),
    );
  },
  others() {
    attempt(
      () => util.format('%s', { [Symbol.toPrimitive]: () => 'primitive' }),
      () => util.inspect([setInterval, process.nextTick]),
      () => util.formatWithOptions('options'),
      () => [pathToFileURL('/a b/#é%/').href, fileURLToPath('file:///a%20b/%23?query')],
      () => fileURLToPath('http://host/a'),
      () => fileURLToPath(1),
      () => [1, -1, 'x', 2 ** 40].map(isatty),
    );
  },
  async 'writeFile takes chunks'() {
    const folder = await fs.mkdtemp(`${require('node:os').tmpdir()}/chunks-`);
    await fs.writeFile(`${folder}/file`, ['a', Buffer.from('b')]);
    log(await fs.readFile(`${folder}/file`, 'utf8'));
    await fs.rm(folder, { recursive: true });
  },
});
