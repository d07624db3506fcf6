'use strict';

const { continueAs } = binding('trace');
const { Buffer } = require('../../buffer');
const { codedError } = require('../errors');
const { HIGH_WATER_MARK, toChunk, writeAfterDestroy, writeAfterEnd } = require('./base');

/** @typedef {import('./base').Done} Done */
/** @typedef {string | Uint8Array} Chunk */

/** @type {(chunks: Chunk[]) => Chunk} */
function joined(chunks) {
  if (chunks.length === 1) return chunks[0];
  if (chunks.every((chunk) => typeof chunk === 'string')) return chunks.join('');
  return Buffer.concat(chunks.map((chunk) => (typeof chunk === 'string' ? Buffer.from(chunk) : chunk)));
}

/**
 * Adds a writing side to a stream. One write is under way at a time; what comes meanwhile goes out as one.
 * @template {new (...args: any[]) => InstanceType<typeof import('./base').Stream>} Base
 * @param {Base} Stream
 */
const writable = (Stream) =>
  class Writable extends Stream {
    writableEnded = false;
    writableFinished = false;
    writableNeedDrain = false;
    writableLength = 0;
    writableCorked = 0;
    /** @type {Chunk[]} */
    #chunks = [];
    /** @type {Done[]} */
    #callbacks = [];
    #underWay = { length: 0, callbacks: this.#callbacks };
    /** Set until the sink is open, and while it works. */
    #isBusy = true;

    get writable() {
      return !this.writableEnded && !this.destroyed;
    }

    get writableHighWaterMark() {
      return HIGH_WATER_MARK;
    }

    /**
     * Either returns true, as all of the chunk is written, or calls `_written` later.
     * @abstract
     * @type {(chunk: Chunk) => boolean}
     */
    _write(_chunk) {
      throw codedError(Error, 'ERR_METHOD_NOT_IMPLEMENTED', 'The _write() method is not implemented');
    }

    /** @param {Done} done */
    _final(done) {
      process.nextTick(done);
    }

    /** The sink is open, or has done its work. */
    _sinkReady() {
      this.#isBusy = false;
      this.#flush();
    }

    /** @type {(data: unknown, encoding?: any, callback?: Done) => boolean} */
    write(data, encoding, callback) {
      if (typeof encoding === 'function') return this.write(data, undefined, encoding);
      const chunk = toChunk(data, encoding);
      if (this.writableEnded || this.destroyed) {
        const error = this.writableEnded ? writeAfterEnd() : writeAfterDestroy();
        if (callback) process.nextTick(callback, error);
        this.destroy(error);
        return false;
      }
      return this._enqueue(chunk, callback);
    }

    /** @type {(chunk: Chunk, callback: Done | undefined) => boolean} `write`, without its checks. */
    _enqueue(chunk, callback) {
      if (this.#isBusy || this.writableCorked > 0) {
        this.#chunks.push(chunk);
        if (callback) this.#callbacks.push(callback);
      } else if (this._write(chunk)) {
        if (callback) process.nextTick(callback, null);
        return true;
      } else {
        this.#isBusy = true;
        this.#underWay = { length: chunk.length, callbacks: callback ? [callback] : [] };
      }
      this.writableLength += chunk.length;
      if (this.writableLength >= HIGH_WATER_MARK) this.writableNeedDrain = true;
      return this.writableLength < HIGH_WATER_MARK;
    }

    /** @type {(data?: any, encoding?: any, callback?: Done) => this} */
    end(data, encoding, callback) {
      if (typeof data === 'function') return this.end(undefined, undefined, data);
      if (typeof encoding === 'function') return this.end(data, undefined, encoding);
      if (data !== undefined && data !== null) this.write(data, encoding);
      if (callback) this.#whenFinished(callback);
      this.writableEnded = true;
      this.writableCorked = 0;
      this.#flush();
      return this;
    }

    cork() {
      this.writableCorked++;
    }

    uncork() {
      this.writableCorked = Math.max(this.writableCorked - 1, 0);
      this.#flush();
    }

    /** @param {unknown} [error] */
    destroy(error) {
      this.#chunks = [];
      for (const callback of this.#callbacks.splice(0)) process.nextTick(callback, error ?? writeAfterDestroy());
      return super.destroy(error);
    }

    /** @param {Done} callback */
    #whenFinished(callback) {
      if (this.writableFinished || this.destroyed) {
        process.nextTick(callback, writeAfterEnd());
        return;
      }
      const fail = () => callback(this.errored ?? writeAfterDestroy());
      this.once('close', fail).prependOnceListener('finish', () => this.off('close', fail) && callback());
    }

    #flush() {
      if (this.#isBusy || this.writableCorked > 0 || this.destroyed) return;
      if (this.#chunks.length > 0) this.#writeQueued();
      if (this.#isBusy || !this.writableEnded || this.destroyed) return;
      this.#isBusy = true;
      this._final((error) => {
        if (error) this.destroy(error);
        if (this.destroyed) return;
        this.writableFinished = true;
        this._emit('finish');
        this._sideEnded();
      });
    }

    #writeQueued() {
      const chunk = joined(this.#chunks);
      const callbacks = this.#callbacks;
      this.#underWay = { length: this.writableLength, callbacks };
      this.#chunks = [];
      this.#callbacks = [];
      this.#isBusy = !this._write(chunk);
      if (this.#isBusy) return;
      this.writableLength = 0;
      if (callbacks.length > 0 || this.writableNeedDrain) process.nextTick(() => this.#afterWrite(callbacks, null));
    }

    /** @param {unknown} error */
    _written(error) {
      const { length, callbacks } = this.#underWay;
      this.writableLength -= length;
      if (error) this.destroy(error);
      else this._sinkReady();
      this.#afterWrite(callbacks, error);
    }

    /** @type {(callbacks: Done[], error: unknown) => void} */
    #afterWrite(callbacks, error) {
      if (this.writableNeedDrain && this.writableLength === 0 && this.writable && !error) {
        this.writableNeedDrain = false;
        this._emit('drain');
      }
      for (const callback of callbacks) {
        continueAs(`${this._family}.write`, callback);
        callback(error ?? null);
      }
    }
  };

module.exports = { writable };
