'use strict';

const { Buffer } = require('../../buffer');
const { WholeCharacters, encodingNamed } = require('../encodings');
const { codedError } = require('../errors');
const { HIGH_WATER_MARK, Stream } = require('./base');

/** The reading side of a stream. A source calls `_push`, and is told by `_read` when there is room again. */
class Readable extends Stream {
  /** @type {boolean | null} */
  readableFlowing = null;
  readableLength = 0;
  readableEnded = false;
  /** @type {any[]} */
  #chunks = [];
  #sourceEnded = false;
  #isScheduled = false;
  /** @type {InstanceType<typeof WholeCharacters> | undefined} */
  #characters;
  /** @type {Map<unknown, { isFull: boolean, undo(): void }> | undefined} */
  #pipes;

  get readable() {
    return !this.readableEnded && !this.destroyed;
  }

  get readableEncoding() {
    return this.#characters?.encoding.name ?? null;
  }

  get readableHighWaterMark() {
    return HIGH_WATER_MARK;
  }

  /** @abstract */
  _read() {
    throw codedError(Error, 'ERR_METHOD_NOT_IMPLEMENTED', 'The _read() method is not implemented');
  }

  /**
   * @param {Uint8Array | null} bytes `null` at the end
   * @returns {boolean} whether there is room for more
   */
  _push(bytes) {
    if (this.destroyed) return true;
    this.#sourceEnded = bytes === null;
    const chunk = this.#decode(bytes);
    if (chunk?.length) {
      if (bytes && this.readableFlowing && this.#chunks.length === 0 && !this.#isScheduled) {
        this._emit('data', chunk);
        return true;
      }
      this.#chunks.push(chunk);
      this.readableLength += chunk.length;
    }
    if (this.readableFlowing || this._events?.readable) this.#schedule();
    return this.readableLength < this.readableHighWaterMark;
  }

  /** @param {Uint8Array | null} bytes */
  #decode(bytes) {
    if (this.#characters === undefined) return bytes;
    return this.#characters.encoding.decode(this.#characters.take(bytes ?? new Uint8Array(0), bytes === null));
  }

  #schedule() {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    process.nextTick(() => this.#deliver());
  }

  #deliver() {
    this.#isScheduled = false;
    if (this.destroyed || this.readableEnded) return;
    if (this.#chunks.length > 0 || this.#sourceEnded) this._emit('readable');
    while (this.readableFlowing && this.#chunks.length > 0 && !this.destroyed) this._emit('data', this.#shift());
    if (this.destroyed) return;
    if (!this.#sourceEnded) {
      if (this.readableLength < this.readableHighWaterMark) this._read();
    } else if (this.#chunks.length === 0) {
      this.readableEnded = true;
      this._emit('end');
      this._sideEnded();
    }
  }

  #shift() {
    const chunk = this.#chunks.shift();
    this.readableLength -= chunk.length;
    return chunk;
  }

  /** @param {number} [size] */
  read(size) {
    const wanted = size === undefined || this.#sourceEnded ? Math.min(size ?? Infinity, this.readableLength) : size;
    let chunk = null;
    if (wanted > 0 && wanted <= this.readableLength) {
      const parts = this.#chunks;
      const all = parts.length === 1 ? parts[0] : this.#characters ? parts.join('') : Buffer.concat(parts);
      this.readableLength -= wanted;
      this.#chunks = this.readableLength > 0 ? [all.slice(wanted)] : [];
      chunk = all.slice(0, wanted);
      this.emit('data', chunk);
    }
    if (this.#sourceEnded) {
      if (this.readableLength === 0) this.#schedule();
    } else if (!this.destroyed && (wanted > 0 && chunk === null || this.readableLength < this.readableHighWaterMark)) {
      this._read();
    }
    return chunk;
  }

  /** @type {(chunk: string | Uint8Array, encoding?: string) => void} */
  unshift(chunk, encoding) {
    const bytes = Buffer.from(chunk, encoding);
    if (bytes.length === 0) return;
    this.#chunks.unshift(this.#characters?.encoding.decode(bytes) ?? bytes);
    this.readableLength += this.#chunks[0].length;
    if (this.readableFlowing) this.#schedule();
  }

  /** @type {(name: string | symbol, listener: (...args: any[]) => void) => this} */
  on(name, listener) {
    super.addListener(name, listener);
    if (name === 'readable') this.pause().#schedule();
    else if (name === 'data' && this.readableFlowing !== false) this.resume();
    return this;
  }

  /** @type {(name: string | symbol, listener: (...args: any[]) => void) => this} */
  addListener(name, listener) {
    return this.on(name, listener);
  }

  resume() {
    if (this.readableFlowing) return this;
    this.readableFlowing = !this._events?.readable;
    if (this._events?.resume) process.nextTick(() => this.emit('resume'));
    this.#schedule();
    return this;
  }

  pause() {
    if (this.readableFlowing === false) return this;
    this.readableFlowing = false;
    this.emit('pause');
    return this;
  }

  isPaused() {
    return this.readableFlowing === false;
  }

  /** @param {string} [name] */
  setEncoding(name) {
    const wasBytes = this.#characters === undefined;
    this.#characters = new WholeCharacters(encodingNamed(name));
    if (wasBytes && this.#chunks.length > 0) {
      const text = `${this.#decode(Buffer.concat(this.#chunks))}${this.#sourceEnded ? this.#decode(null) : ''}`;
      this.#chunks = text === '' ? [] : [text];
      this.readableLength = text.length;
    }
    return this;
  }

  /** @param {any} target */
  pipe(target, { end = true } = {}) {
    const pipes = (this.#pipes ??= new Map());
    /** @param {unknown} chunk */
    const onData = (chunk) => {
      pipe.isFull = target.write(chunk) === false;
      if (pipe.isFull) this.pause();
    };
    const onDrain = () => {
      pipe.isFull = false;
      if (pipes.size === 0) this.pause();
      else if (![...pipes.values()].some((each) => each.isFull)) this.resume();
    };
    const onEnd = () => end && target !== process.stdout && target !== process.stderr && target.end();
    const onClose = () => this.unpipe(target);
    const undo = () => {
      this.off('data', onData).off('end', onEnd);
      target.off('drain', onDrain).off('close', onClose).emit('unpipe', this);
      onDrain();
    };
    const pipe = { isFull: false, undo };
    pipes.set(target, pipe);
    target.on('drain', onDrain).on('close', onClose).emit('pipe', this);
    if (this.readableEnded) process.nextTick(onEnd);
    this.on('data', onData).on('end', onEnd).resume();
    return target;
  }

  /** @param {unknown} [target] every target if there is none */
  unpipe(target) {
    for (const [each, pipe] of this.#pipes ?? []) {
      if ((target === undefined || each === target) && this.#pipes?.delete(each)) pipe.undo();
    }
    return this;
  }

  async *[Symbol.asyncIterator]() {
    /** @type {((value?: unknown) => void) | undefined} */
    let wake;
    for (const name of ['readable', 'end', 'error', 'close']) this.on(name, () => wake?.());
    try {
      while (!this.readableEnded) {
        if (this.destroyed) throw this.errored ?? codedError(Error, 'ERR_STREAM_PREMATURE_CLOSE', 'Premature close');
        const chunk = this.read();
        if (chunk === null) await new Promise((resolve) => (wake = resolve));
        else yield chunk;
      }
    } finally {
      if (!this.readableEnded) this._stopIterating();
    }
  }

  _stopIterating() {
    this.destroy();
  }
}

module.exports = { Readable };
