'use strict';

const { runPromised } = require('../internal/fs/drivers');
const { operations, withReadBuffer } = require('../internal/fs/operations');
const { defineRefusals } = require('../internal/lazy');

/** @type {(name: string, ...args: any[]) => Promise<any>} */
function run(name, ...args) {
  return runPromised(name, Reflect.get(operations, name)(...args));
}

class FileHandle {
  /** @param {number} fd */
  constructor(fd) {
    this.fd = fd;
  }

  /** @type {(name: string, ...args: any[]) => Promise<any>} */
  _run(name, ...args) {
    if (this.fd >= 0) return run(name, this.fd, ...args);
    return Promise.reject(Object.assign(new Error('file closed'), { code: 'EBADF', syscall: name }));
  }

  /** @param {unknown[]} args */
  async read(...args) {
    const [buffer, ...range] = withReadBuffer(args);
    return { bytesRead: await this._run('read', buffer, ...range), buffer };
  }

  /** @type {(buffer: unknown, ...range: unknown[]) => Promise<object>} */
  async write(buffer, ...range) {
    return { bytesWritten: await this._run('write', buffer, ...range), buffer };
  }

  async close() {
    const { fd } = this;
    this.fd = -1;
    if (fd >= 0) await run('close', fd);
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

const HANDLE_METHODS = {
  appendFile: 'appendFile',
  chmod: 'fchmod',
  datasync: 'fdatasync',
  readFile: 'readFile',
  stat: 'fstat',
  sync: 'fsync',
  truncate: 'ftruncate',
  writeFile: 'writeFile',
};
for (const [method, name] of Object.entries(HANDLE_METHODS)) {
  /** @this {FileHandle} */
  const forward = function (/** @type {unknown[]} */ ...args) {
    return this._run(name, ...args);
  };
  Reflect.set(FileHandle.prototype, method, forward);
}

/** @type {Record<string, any>} */
const promises = { constants: binding('fs').constants };
for (const name of Object.keys(operations)) {
  const takesDescriptor = name[0] === 'f' || ['close', 'read', 'write'].includes(name);
  if (!takesDescriptor) promises[name] = (/** @type {unknown[]} */ ...args) => run(name, ...args);
}
promises.open = async (/** @type {unknown[]} */ ...args) => new FileHandle(await run('open', ...args));

/** @type {(path: unknown, chunks: AsyncIterable<unknown>, options?: any) => Promise<void>} */
async function writeChunks(path, chunks, options) {
  const handle = await promises.open(path, options?.flag ?? 'w', options?.mode);
  try {
    for await (const chunk of chunks) await handle.writeFile(chunk, options);
  } finally {
    await handle.close();
  }
}

/** @type {(path: unknown, data: any, options?: unknown) => Promise<void>} */
promises.writeFile = (path, data, options) => {
  const isIterable = typeof data === 'object' && (data?.[Symbol.asyncIterator] || data?.[Symbol.iterator]);
  if (isIterable && !ArrayBuffer.isView(data)) return writeChunks(path, data, options);
  return run('writeFile', path, data, options);
};

defineRefusals(promises, 'fs.promises', 'chown cp lchown lutimes opendir statfs watch');
defineRefusals(
  FileHandle.prototype,
  'FileHandle',
  'chown createReadStream createWriteStream readLines readv utimes writev',
);

module.exports = promises;
