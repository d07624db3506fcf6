'use strict';

const { Buffer } = require('../../buffer');
const { WholeCharacters, encodingNamed } = require('../encodings');
const { codedError } = require('../errors');
const { HIGH_WATER_MARK, Stream, withDefaults } = require('./base');

/** @type {any[]} Shared by all streams that have held no chunk yet, so never added to. */
const NOTHING = [];

const DEFAULTS = {
  readableFlowing: /** @type {boolean | null} */ (null),
  readableLength: 0,
  readableEnded: false,
  readableHighWaterMark: HIGH_WATER_MARK,
  _held: /** @type {any[]} */ (NOTHING),
  _sourceEnded: false,
  _isScheduled: false,
  _characters: /** @type {InstanceType<typeof WholeCharacters> | undefined} */ (undefined),
  _pipes: /** @type {Map<unknown, { isFull: boolean, undo(): void }> | undefined} */ (undefined),
};

/** The reading side of a stream. A source calls `_push`, and is told by `_read` when there is room again. */
class Readable extends withDefaults(Stream, DEFAULTS) {
  get readable() {
    return !this.readableEnded && !this.destroyed;
  }

  get readableEncoding() {
    return this._characters?.encoding.name ?? null;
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
    if (bytes === null) this._sourceEnded = true;
    const chunk = this._characters ? this._decode(bytes) : bytes;
    if (chunk?.length) {
      if (bytes && this.readableFlowing && this._held.length === 0 && !this._isScheduled) {
        this._emit('data', chunk);
        return true;
      }
      if (this._held === NOTHING) this._held = [];
      this._held.push(chunk);
      this.readableLength += chunk.length;
    }
    if (this.readableFlowing || this._events?.readable) this._schedule();
    return this.readableLength < this.readableHighWaterMark;
  }

  /** @param {Uint8Array | null} bytes */
  _decode(bytes) {
    return this._characters?.encoding.decode(this._characters.take(bytes ?? new Uint8Array(0), bytes === null));
  }

  _schedule() {
    if (this._isScheduled) return;
    this._isScheduled = true;
    process.nextTick(() => this._deliver());
  }

  _deliver() {
    this._isScheduled = false;
    if (this.destroyed || this.readableEnded) return;
    if (this._events?.readable && (this._held.length > 0 || this._sourceEnded)) this._emit('readable');
    while (this.readableFlowing && this._held.length > 0 && !this.destroyed) this._emit('data', this._shift());
    if (this.destroyed) return;
    if (!this._sourceEnded) {
      if (this.readableLength < this.readableHighWaterMark) this._read();
    } else if (this._held.length === 0) {
      this.readableEnded = true;
      this._emit('end');
      this._sideEnded();
    }
  }

  _shift() {
    const chunk = this._held.shift();
    this.readableLength -= chunk.length;
    return chunk;
  }

  /** @param {number} [size] */
  read(size) {
    const wanted = size === undefined || this._sourceEnded ? Math.min(size ?? Infinity, this.readableLength) : size;
    let chunk = null;
    if (wanted > 0 && wanted <= this.readableLength) {
      const parts = this._held;
      const all = parts.length === 1 ? parts[0] : this._characters ? parts.join('') : Buffer.concat(parts);
      this.readableLength -= wanted;
      this._held = this.readableLength > 0 ? [all.slice(wanted)] : [];
      chunk = all.slice(0, wanted);
      this.emit('data', chunk);
    }
    if (this._sourceEnded) {
      if (this.readableLength === 0) this._schedule();
    } else if (
      !this.destroyed &&
      ((wanted > 0 && chunk === null) || this.readableLength < this.readableHighWaterMark)
    ) {
      this._read();
    }
    return chunk;
  }

  /** @type {(chunk: string | Uint8Array, encoding?: string) => void} */
  unshift(chunk, encoding) {
    const bytes = Buffer.from(chunk, encoding);
    if (bytes.length === 0) return;
    this._held = [this._characters?.encoding.decode(bytes) ?? bytes, ...this._held];
    this.readableLength += this._held[0].length;
    if (this.readableFlowing) this._schedule();
  }

  /** @type {(name: string | symbol, listener: (...args: any[]) => void) => this} */
  on(name, listener) {
    super.addListener(name, listener);
    if (name === 'readable') this.pause()._schedule();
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
    this._schedule();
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
    const wasBytes = this._characters === undefined;
    this._characters = new WholeCharacters(encodingNamed(name));
    if (wasBytes && this._held.length > 0) {
      /** @type {string} */
      const text = `${this._decode(Buffer.concat(this._held))}${this._sourceEnded ? this._decode(null) : ''}`;
      this._held = text === '' ? [] : [text];
      this.readableLength = text.length;
    }
    return this;
  }

  /** @param {any} target */
  pipe(target, { end = true } = {}) {
    const pipes = (this._pipes ??= new Map());
    /** @param {unknown} chunk */
    const onData = (chunk) => {
      pipe.isFull = target.write(chunk) === false;
      if (pipe.isFull) this.pause();
    };
    const onDrain = () => {
      pipe.isFull = false;
      if (pipes.size === 0) this.pause();
      else if (![...pipes.values()].some((other) => other.isFull)) this.resume();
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
    for (const [piped, pipe] of this._pipes ?? []) {
      if ((target === undefined || piped === target) && this._pipes?.delete(piped)) pipe.undo();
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
