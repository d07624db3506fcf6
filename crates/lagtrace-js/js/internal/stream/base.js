'use strict';
// What sockets, HTTP messages and file streams have in common: their end of life, and what may be written to them.

const { emitOwn } = binding('emitter');
const { Buffer } = require('../../buffer');
const EventEmitter = require('../../events');
const { abortError, codedError, invalidArgType } = require('../errors');
const { validateAbortSignal } = require('../validators');

/** @typedef {(error?: any) => void} Done */

const HIGH_WATER_MARK = 16 * 1024;

/**
 * Stands in for class fields. The engine is slow to give an object a property, and a server makes two streams for
 * each request. With the first values on a prototype, an instance pays only for what changes.
 * @template {new (...args: any[]) => object} Base
 * @template {object} Fields
 * @param {Base} Class
 * @param {Fields} defaults
 * @returns {new () => InstanceType<Base> & Fields}
 */
function withDefaults(Class, defaults) {
  const Extended = class extends Class {};
  Object.assign(Extended.prototype, defaults);
  return /** @type {any} */ (Extended);
}

const DEFAULTS = {
  /** What the kinds of this stream's callbacks start with in the trace. */
  _family: 'stream',
  destroyed: false,
  closed: false,
  errored: /** @type {unknown} */ (null),
  _emit: emitOwn,
};

class Stream extends withDefaults(EventEmitter, DEFAULTS) {
  /** @param {unknown} [error] */
  destroy(error) {
    if (this.destroyed) return this;
    this.destroyed = true;
    if (error) this.errored = error;
    this._destroy(error, (failure) => process.nextTick(() => this._emitClosed(failure)));
    return this;
  }

  /** @type {(error: unknown, done: Done) => void} Gives up what the stream holds. */
  _destroy(error, done) {
    done(error);
  }

  /** @type {(error: unknown) => void} */
  _emitClosed(error) {
    this.closed = true;
    if (error) this._emit('error', error);
    this._emit('close');
  }

  /** One side has come to its end. */
  _sideEnded() {
    this.destroy();
  }

  /** @param {AbortSignal | undefined} signal */
  _destroyOnAbort(signal) {
    validateAbortSignal(signal, 'options.signal');
    if (signal === undefined) return;
    const abort = () => this.destroy(abortError(signal));
    if (signal.aborted) process.nextTick(abort);
    this.once('close', require('../abort').whenAborted(signal, abort));
  }
}

/** @type {(chunk: unknown, encoding: any) => string | Uint8Array} A string that comes back is to be sent as UTF-8. */
function toChunk(chunk, encoding) {
  if (typeof chunk === 'string') return !encoding || encoding === 'utf8' ? chunk : Buffer.from(chunk, encoding);
  if (chunk instanceof Uint8Array) return chunk;
  if (chunk === null) throw codedError(TypeError, 'ERR_STREAM_NULL_VALUES', 'May not write null values to stream');
  throw invalidArgType('chunk', ['string', 'Buffer', 'Uint8Array'], chunk);
}

const writeAfterEnd = () => codedError(Error, 'ERR_STREAM_WRITE_AFTER_END', 'write after end');
const writeAfterDestroy = () =>
  codedError(Error, 'ERR_STREAM_DESTROYED', 'Cannot call write after a stream was destroyed');

module.exports = { HIGH_WATER_MARK, Stream, toChunk, withDefaults, writeAfterDestroy, writeAfterEnd };
