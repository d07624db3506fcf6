'use strict';

const { Buffer } = require('../../buffer');
const { validateInteger } = require('../validators');
const { Stream } = require('../stream/base');
const { Readable } = require('../stream/readable');
const { writable } = require('../stream/writable');
const { toBytes, toOptions, toPath } = require('./arguments');
const { runOnPool } = require('./drivers');
const { operations } = require('./operations');

/** @typedef {import('../stream/base').Done} Done */

/**
 * Adds an open file to a stream. It is closed only once the job that uses it is back.
 * @template {new (...args: any[]) => InstanceType<typeof Stream>} Base
 * @param {Base} Side
 */
const onFile = (Side) =>
  class FileStream extends Side {
    /** @type {number | null} */
    fd = null;
    autoClose = true;
    _family = 'fs.stream';
    /** @type {(() => void) | undefined} */
    #afterJob;
    #isWorking = false;

    get pending() {
      return this.fd === null;
    }

    /** @type {(path: unknown, options: Record<string, any>, flags: string, onOpen: () => void) => void} */
    _open(path, options, flags, onOpen) {
      if (options.start !== undefined) validateInteger(options.start, 'start', 0);
      this.autoClose = options.autoClose ?? true;
      this.fd = options.fd?.fd ?? options.fd ?? null;
      this._destroyOnAbort(options.signal);
      if (this.fd !== null) return process.nextTick(onOpen);
      this.path = toPath(path);
      return this._job('open', operations.open(path, options.flags ?? flags, options.mode), (error, fd) => {
        this.fd = fd ?? null;
        if (error) this.destroy(error);
        if (this.destroyed) return;
        this._emit('open', fd);
        this._emit('ready');
        onOpen();
      });
    }

    /** @type {(name: string, steps: import('./operations').Steps, callback: (error: any, value: any) => void) => void} */
    _job(name, steps, callback) {
      this.#isWorking = true;
      runOnPool(name, steps, (error, value) => {
        this.#isWorking = false;
        const afterJob = this.#afterJob;
        callback(error, value);
        afterJob?.();
      });
    }

    _sideEnded() {
      if (this.autoClose) this.destroy();
    }

    /** @type {(error: unknown, done: Done) => void} */
    _destroy(error, done) {
      const close = () => {
        if (this.fd === null) done(error);
        else runOnPool('close', operations.close(this.fd), (failure) => done(error ?? failure));
        this.fd = null;
      };
      if (this.#isWorking) this.#afterJob = close;
      else close();
    }
  };

class ReadStream extends onFile(Readable) {
  bytesRead = 0;
  #isWanted = false;
  #isIdle = false;
  #options;

  /**
   * @param {unknown} path
   * @param {unknown} given
   */
  constructor(path, given) {
    super();
    this.#options = toOptions(given);
    this.readableHighWaterMark = this.#options.highWaterMark ?? 64 * 1024;
    if (this.#options.encoding) this.setEncoding(this.#options.encoding);
    this._open(path, this.#options, 'r', () => this.#continue());
  }

  #continue() {
    this.#isIdle = true;
    if (this.#isWanted && !this.destroyed) this._read();
  }

  _read() {
    this.#isWanted = true;
    if (!this.#isIdle) return;
    this.#isIdle = false;
    const { start, end = Infinity } = this.#options;
    const position = (start ?? 0) + this.bytesRead;
    const buffer = Buffer.alloc(Math.max(Math.min(this.readableHighWaterMark, end + 1 - position), 0));
    const steps = operations.read(this.fd, buffer, { position: start === undefined ? null : position });
    this._job('read', steps, (error, length) => {
      if (error) this.destroy(error);
      if (this.destroyed) return;
      this.bytesRead += length;
      this.#isWanted = this._push(length > 0 ? buffer.subarray(0, length) : null);
      if (length > 0) this.#continue();
    });
  }

  /** @param {Done} [callback] */
  close(callback) {
    if (callback && this.closed) process.nextTick(callback);
    else if (callback) this.once('close', callback);
    this.destroy();
  }
}

class WriteStream extends onFile(writable(Stream)) {
  bytesWritten = 0;
  #options;

  /**
   * @param {unknown} path
   * @param {unknown} given
   */
  constructor(path, given) {
    super();
    this.#options = toOptions(given);
    this._open(path, this.#options, 'w', () => this._sinkReady());
  }

  /** @type {(data: unknown, encoding?: any, callback?: Done) => boolean} */
  write(data, encoding, callback) {
    return super.write(data, encoding ?? this.#options.encoding, callback);
  }

  /** @param {Uint8Array} bytes */
  *#writeAll(bytes) {
    const { start } = this.#options;
    for (let rest = bytes; rest.length > 0;) {
      const length = yield* operations.write(this.fd, rest, {
        position: start === undefined ? null : start + this.bytesWritten,
      });
      this.bytesWritten += length;
      rest = rest.subarray(length);
    }
  }

  /** @param {string | Uint8Array} chunk */
  _write(chunk) {
    if (chunk.length === 0) return true;
    this._job('write', this.#writeAll(toBytes(chunk, 'utf8', 'chunk')), (error) => this._written(error));
    return false;
  }

  /** @param {Done} [callback] */
  close(callback) {
    if (callback && this.closed) process.nextTick(callback);
    else if (callback) this.once('close', callback);
    this.autoClose = true;
    if (this.writableFinished) this.destroy();
    else this.end();
  }
}

module.exports = { ReadStream, WriteStream };
