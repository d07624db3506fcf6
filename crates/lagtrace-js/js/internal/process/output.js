'use strict';
// `process.stdout` and `process.stderr`. They block, so they need none of a stream's queueing, and every program
// that logs is spared loading it.

const EventEmitter = require('../../events');

const native = binding('process');

/** @typedef {(error?: Error | null) => void} Done */

class Output extends EventEmitter {
  writable = true;
  writableLength = 0;
  writableCorked = 0;
  #encoding = 'utf8';
  /** @type {Parameters<Output['write']>[]} */
  #held = [];

  /** @param {number} fd */
  constructor(fd) {
    super();
    this.fd = fd;
  }

  /** @type {(data: unknown, encoding?: any, callback?: Done) => boolean} */
  write(data, encoding, callback) {
    if (typeof encoding === 'function') [encoding, callback] = [undefined, encoding];
    encoding ||= this.#encoding;
    if (this.writableCorked > 0) return this.#held.push([data, encoding, callback]) > 0;
    const isText = typeof data === 'string' && encoding === 'utf8';
    const status = native.write(this.fd, isText ? data : require('../stream/base').toChunk(data, encoding));
    const error = status < 0 ? require('../system-error').socketError(status, 'write') : null;
    if (typeof callback === 'function') process.nextTick(callback, error);
    if (error) process.nextTick(() => this.emit('error', error));
    return error === null;
  }

  cork() {
    this.writableCorked++;
  }

  uncork() {
    if (this.writableCorked > 0) this.writableCorked--;
    for (const held of this.#held.splice(0)) this.write(...held);
  }

  /**
   * As on Node, the descriptor stays open.
   * @type {(data?: any, encoding?: any, callback?: Done) => this}
   */
  end(data, encoding, callback) {
    const done = [data, encoding, callback].find((argument) => typeof argument === 'function');
    if (data !== undefined && data !== null && data !== done) this.write(data, encoding === done ? undefined : encoding);
    while (this.writableCorked > 0) this.uncork();
    if (done) this.once('finish', done);
    process.nextTick(() => this.emit('finish'));
    return this;
  }

  /** @param {string} encoding */
  setDefaultEncoding(encoding) {
    this.#encoding = encoding;
    return this;
  }
}

class TerminalOutput extends Output {
  isTTY = true;

  get columns() {
    return native.terminalSize(this.fd)?.[0];
  }

  get rows() {
    return native.terminalSize(this.fd)?.[1];
  }

  /** @type {(direction: number, callback?: Done) => boolean} */
  clearLine(direction, callback) {
    return this.write(`\x1b[${direction < 0 ? 1 : direction > 0 ? 0 : 2}K`, callback);
  }

  /** @type {(x: number, y?: number | Done, callback?: Done) => boolean} */
  cursorTo(x, y, callback) {
    return typeof y === 'number' ? this.write(`\x1b[${y + 1};${x + 1}H`, callback) : this.write(`\x1b[${x + 1}G`, y ?? callback);
  }
}

/** @param {number} fd */
const outputTo = (fd) => (native.terminalSize(fd) ? new TerminalOutput(fd) : new Output(fd));

module.exports = { outputTo };
