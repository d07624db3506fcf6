'use strict';
// Each operation of `fs`, written once: a generator that yields system calls and is handed their results.
// `drivers.js` makes the sync, callback and promise forms from it.

const { constants } = binding('fs');
const {
  toBytes,
  toDescriptor,
  toFlags,
  toMode,
  toOptions,
  toPath,
  toPosition,
  toRange,
  toSeconds,
} = require('./arguments');
const { Dirent, FIELDS, Stats } = require('./stats');

/** @typedef {[syscall: string, ...args: any[]]} Call */
/** @typedef {Generator<Call, any, any>} Steps */
/** @typedef {(...args: any[]) => Steps} Operation */

const errors = () => require('../errors');
const validators = () => require('../validators');
const buffers = () => require('../../buffer').Buffer;
/** Node's sizes for one job of `readFile`. They decide how many turns a large file takes. */
const [READ_SIZE, UNKNOWN_LENGTH_READ_SIZE] = [512 * 1024, 64 * 1024];

/** @type {(syscall: string, ...converters: ((value: any) => unknown)[]) => Operation} */
const single = (syscall, ...converters) =>
  function* (...args) {
    yield [syscall, ...converters.map((convert, i) => convert(args[i]))];
  };

/** @type {(syscall: string, toTarget: (value: any) => unknown) => Operation} */
const statWith = (syscall, toTarget) =>
  function* (target, options) {
    try {
      return new Stats(yield [syscall, toTarget(target)], options);
    } catch (error) {
      if (options?.throwIfNoEntry === false && ['ENOENT', 'ENOTDIR'].includes(Object(error).code)) return undefined;
      throw error;
    }
  };

/** @type {(name: string, options: Record<string, any>) => any} */
function encodeName(name, { encoding }) {
  if (!encoding) return name;
  return encoding === 'buffer' ? buffers().from(name) : buffers().from(name).toString(encoding);
}

/** @type {(syscall: string) => Operation} */
const nameFrom = (syscall) =>
  function* (path, given) {
    const options = toOptions(given);
    return encodeName(yield [syscall, toPath(path)], options);
  };

/** @type {(name: string) => (path: unknown) => string} */
const pathNamed = (name) => (path) => toPath(path, name);

/** @type {(length?: number) => number} */
function toLength(length = 0) {
  validators().validateInteger(length, 'len');
  return Math.max(length, 0);
}

/** @type {(file: any, flags: unknown, mode: unknown, use: (fd: number) => Steps) => Steps} */
function* withFile(file, flags, mode, use) {
  if (typeof (file?.fd ?? file) === 'number') return yield* use(toDescriptor(file.fd ?? file));
  const fd = yield* open(file, flags, mode);
  try {
    return yield* use(fd);
  } finally {
    yield ['close', fd];
  }
}

/** @param {AbortSignal | undefined} signal */
function checkAborted(signal) {
  if (signal?.aborted) throw errors().abortError(signal);
}

/** @type {Operation} */
function* open(path, flags, mode) {
  return yield ['open', toPath(path), toFlags(flags ?? 'r'), toMode(mode ?? 0o666)];
}

/** @type {Operation} */
function* readFile(file, options) {
  const { encoding, flag, signal } = toOptions(options);
  checkAborted(signal);
  /** @type {Uint8Array[]} */
  const parts = [];
  yield* withFile(file, flag, undefined, function* (fd) {
    const facts = yield ['fstat', fd];
    const isFile = (facts[FIELDS.indexOf('mode')] & constants.S_IFMT) === constants.S_IFREG;
    const size = isFile ? facts[FIELDS.indexOf('size')] : 0;
    if (size >= 2 ** 31)
      throw errors().codedError(RangeError, 'ERR_FS_FILE_TOO_LARGE', `File size (${size}) is greater than 2 GiB`);
    for (let left = size || Infinity; left > 0;) {
      checkAborted(signal);
      const part = new Uint8Array(yield ['read', fd, Math.min(left, size ? READ_SIZE : UNKNOWN_LENGTH_READ_SIZE), -1]);
      parts.push(part);
      left = part.length === 0 ? 0 : left - part.length;
    }
  });
  const bytes = parts.length === 1 ? parts[0] : buffers().concat(parts);
  return encoding ? require('../encodings').encodingNamed(encoding).decode(bytes) : buffers().from(bytes.buffer);
}

/** @type {(defaultFlag: string) => Operation} */
const writeFileWith = (defaultFlag) =>
  function* (file, data, options) {
    const { encoding, flag, flush, mode, signal } = toOptions(options);
    const bytes = toBytes(data, encoding, 'data');
    checkAborted(signal);
    yield* withFile(file, flag ?? defaultFlag, mode, function* (fd) {
      for (let done = 0; done < bytes.length; checkAborted(signal))
        done += yield ['write', fd, bytes.subarray(done), -1];
      if (flush) yield ['fsync', fd];
    });
  };

/** @type {(path: string, mode: number, mayMakeParent: boolean) => Steps} Returns the first folder that it made. */
function* ensureFolder(path, mode, mayMakeParent) {
  try {
    yield ['mkdir', path, mode];
    return path;
  } catch (error) {
    const { code } = Object(error);
    const parent = require('../../path').dirname(path);
    if (code === 'ENOENT' && mayMakeParent && parent !== path) {
      const first = yield* ensureFolder(parent, mode, true);
      const own = yield* ensureFolder(path, mode, false);
      return first ?? own;
    }
    if (code !== 'EEXIST' || !new Stats(yield ['stat', path]).isDirectory()) throw error;
    return undefined;
  }
}

/** @type {Operation} */
function* mkdir(path, options) {
  const { recursive, mode = 0o777 } = typeof options === 'object' ? (options ?? {}) : { mode: options };
  return recursive
    ? yield* ensureFolder(toPath(path), toMode(mode), true)
    : yield ['mkdir', toPath(path), toMode(mode)];
}

/** @type {Operation} */
function* readdir(path, given) {
  const options = toOptions(given);
  const found = [];
  const folders = [[toPath(path), '']];
  for (const [folder, prefix] of folders) {
    for (const [name, mode] of yield ['scandir', folder]) {
      found.push(
        options.withFileTypes
          ? new Dirent(encodeName(name, options), mode, folder)
          : encodeName(prefix + name, options),
      );
      if (options.recursive && mode === constants.S_IFDIR)
        folders.push([require('../../path').join(folder, name), `${prefix}${name}/`]);
    }
  }
  return found;
}

/** @type {Operation} */
function* rm(target, { force = false, recursive = false } = {}) {
  const path = toPath(target);
  const stats = yield* operations.lstat(path, { throwIfNoEntry: !force });
  if (stats === undefined) return;
  if (stats.isDirectory() && !recursive) {
    const error = errors().codedError(
      Error,
      'ERR_FS_EISDIR',
      `Path is a directory: rm returned EISDIR (is a directory) ${path}`,
    );
    throw Object.assign(error, { errno: 21, syscall: 'rm', path });
  }
  yield [stats.isDirectory() ? 'rm' : 'unlink', path];
}

const operations = {
  access: single('access', toPath, (mode) => toMode(mode ?? constants.F_OK)),
  appendFile: writeFileWith('a'),
  chmod: single('chmod', toPath, toMode),
  close: single('close', toDescriptor),
  copyFile: single('copyfile', pathNamed('src'), pathNamed('dest'), (mode) => toMode(mode ?? 0)),
  fchmod: single('fchmod', toDescriptor, toMode),
  fdatasync: single('fdatasync', toDescriptor),
  fstat: statWith('fstat', toDescriptor),
  fsync: single('fsync', toDescriptor),
  ftruncate: single('ftruncate', toDescriptor, toLength),
  link: single('link', pathNamed('existingPath'), pathNamed('newPath')),
  lstat: statWith('lstat', toPath),
  mkdir,
  open,
  readdir,
  readFile,
  readlink: nameFrom('readlink'),
  realpath: nameFrom('realpath'),
  rename: single('rename', pathNamed('oldPath'), pathNamed('newPath')),
  rm,
  stat: statWith('stat', toPath),
  symlink: single('symlink', pathNamed('target'), toPath),
  unlink: single('unlink', toPath),
  utimes: single('utime', toPath, toSeconds, toSeconds),
  writeFile: writeFileWith('w'),

  /** @type {Operation} */
  *mkdtemp(prefix, given) {
    const options = toOptions(given);
    return encodeName(yield ['mkdtemp', `${toPath(prefix, 'prefix')}XXXXXX`], options);
  },

  /** @type {Operation} */
  *read(fd, buffer, ...rest) {
    const [target, position] = toRange(buffer, rest);
    const bytes = new Uint8Array(yield ['read', toDescriptor(fd), target.length, position]);
    target.set(bytes);
    return bytes.length;
  },

  /** @type {Operation} */
  *rmdir(path, options) {
    yield [options?.recursive ? 'rm' : 'rmdir', toPath(path)];
  },

  /** @type {Operation} */
  *truncate(path, length) {
    const size = toLength(length);
    yield* withFile(path, 'r+', undefined, (fd) => operations.ftruncate(fd, size));
  },

  /** @type {Operation} */
  *write(fd, data, ...rest) {
    const [bytes, position] = ArrayBuffer.isView(data)
      ? toRange(data, rest)
      : [toBytes(data, rest[1], 'buffer'), toPosition(rest[0])];
    return yield ['write', toDescriptor(fd), bytes, position];
  },
};

/**
 * Fills in the buffer that the callback and promise forms of `read` may be called without.
 * @param {any[]} args those after the descriptor
 */
const withReadBuffer = (args) =>
  ArrayBuffer.isView(args[0]) ? args : [args[0]?.buffer ?? buffers().alloc(16_384), args[0]];

module.exports = { operations, withReadBuffer };
