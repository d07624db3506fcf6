'use strict';

const { constants } = binding('fs');
const { runOnPool, runSync } = require('./internal/fs/drivers');
const { operations, withReadBuffer } = require('./internal/fs/operations');
const { Dirent, Stats } = require('./internal/fs/stats');
const { defineLazily, defineRefusals } = require('./internal/lazy');

const customPromisify = Symbol.for('nodejs.util.promisify.custom');
const streams = () => require('./internal/fs/streams');

/** @type {(args: any[]) => import('./internal/fs/drivers').Callback} */
function takeCallback(args) {
  const callback = args.pop();
  if (typeof callback !== 'function') require('./internal/validators').validateFunction(callback, 'cb');
  return callback;
}

/** @type {Record<string, any>} */
const fs = {
  constants,
  Dirent,
  Stats,
  F_OK: constants.F_OK,
  R_OK: constants.R_OK,
  W_OK: constants.W_OK,
  X_OK: constants.X_OK,
};

for (const [name, operation] of Object.entries(operations)) {
  /** @type {Record<string, (...args: any[]) => unknown>} */
  const forms = {
    [name](...args) {
      const callback = takeCallback(args);
      runOnPool(name, operation(...args), callback);
    },
    [`${name}Sync`]: (...args) => runSync(operation(...args)),
  };
  Object.assign(fs, forms);
}

// `read` and `write` also hand back the buffer.
for (const [name, count] of /** @type {const} */ ([
  ['read', 'bytesRead'],
  ['write', 'bytesWritten'],
])) {
  /** @type {(fd: number, ...args: any[]) => void} */
  fs[name] = (fd, ...args) => {
    const callback = takeCallback(args);
    const [buffer, ...range] = name === 'read' ? withReadBuffer(args) : args;
    runOnPool(
      name,
      operations[name](fd, buffer, ...range),
      (error, bytes = 0) => callback(error, bytes, buffer),
      callback,
    );
  };
  fs[name][customPromisify] = (/** @type {unknown[]} */ ...args) =>
    new Promise((resolve, reject) => {
      /** @type {(error: unknown, bytes: number, buffer: unknown) => void} */
      const settle = (error, bytes, buffer) => (error ? reject(error) : resolve({ [count]: bytes, buffer }));
      fs[name](...args, settle);
    });
}

/** @param {unknown} error */
function rethrow(error) {
  if (error) throw error;
}

/** @param {number} fd */
fs.close = (fd, callback = rethrow) => runOnPool('close', operations.close(fd), takeCallback([callback]));

/** @param {unknown} path */
fs.existsSync = (path) => {
  try {
    return binding('fs').call(operations.access(path).next().value) === undefined;
  } catch {
    return false;
  }
};

/** @type {(path: unknown, callback: (exists: boolean) => void) => void} */
fs.exists = (path, callback) => {
  takeCallback([callback]);
  try {
    runOnPool('exists', operations.access(path), (error) => callback(!error), callback);
  } catch {
    callback(false);
  }
};
fs.exists[customPromisify] = (/** @type {unknown} */ path) => new Promise((resolve) => fs.exists(path, resolve));

fs.realpath.native = fs.realpath;
fs.realpathSync.native = fs.realpathSync;
/** @type {(path: unknown, options?: unknown) => unknown} */
fs.createReadStream = (path, options) => new (streams().ReadStream)(path, options);
/** @type {(path: unknown, options?: unknown) => unknown} */
fs.createWriteStream = (path, options) => new (streams().WriteStream)(path, options);

const missing = 'chown cp fchown futimes lchown lutimes opendir readv statfs writev';
defineRefusals(fs, 'fs', `${missing} ${missing.replaceAll(' ', 'Sync ')}Sync unwatchFile watch watchFile`);

module.exports = defineLazily(fs, {
  promises: () => require('./fs/promises'),
  ReadStream: () => streams().ReadStream,
  WriteStream: () => streams().WriteStream,
});
