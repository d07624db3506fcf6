// What is selected, and which blocks that lights up. Each selection has a key, which the URL holds.
'use strict';

/** @import {Block, Data, Delay, Request, Stall} from './data.js' */

/**
 * @typedef {object} Focus
 * @property {string} key
 * @property {number} loop
 * @property {number} from
 * @property {number} to
 * @property {Delay} [delay]
 * @property {Stall} [stall]
 * @property {Request} [request]
 * @property {Block} [block]
 * @property {boolean} [isJob]
 * @property {(block: Block, loop: number, inPool: boolean) => boolean} lights
 */

/** The row of a lane that has its callbacks. The pool's rows count from 1. */
const CALLBACKS = 0;

/**
 * Keys are `stall.N`, `delay.N` and `request.N`, and `run.LOOP.ROW.N` for a block. `late.…` stands
 * for that block's wait, and `site.…` for all runs of its site.
 * @param {Data} data
 * @param {string} key
 * @returns {Focus | undefined}
 */
function focusOf(data, key) {
  const [kind, ...numbers] = key.split('.');
  const [index, row, place] = numbers.map(Number);
  if (kind === 'stall') return data.stalls[index] && onStall(key, data.stalls[index]);
  if (kind === 'delay') return data.delays[index] && onDelay(key, data.delays[index]);
  if (kind === 'request') return data.requests[index] && onRequest(key, data, data.requests[index]);

  const lane = data.lanes[index];
  const block = (row === CALLBACKS ? lane?.callbacks : lane?.pool[row - 1])?.[place];
  if (!block) return undefined;
  const isJob = row !== CALLBACKS;
  if (kind === 'late') return { ...onDelay(key, delayOf(block, index, isJob)), block };
  /** @type {Focus['lights']} */
  const lights = (other) => (kind === 'site' ? other.work === block.work : other === block);
  return { key, loop: index, from: block.start, to: block.end, block, isJob, lights };
}

/**
 * All that held the victim's own loop while it waited has a part in the blame. Of other loops,
 * only the work that the blame names has.
 * @param {string} key
 * @param {Delay} delay
 * @returns {Focus}
 */
function onDelay(key, delay) {
  const [from, to] = [delay.ran - delay.late, delay.ran];
  /** @type {Focus['lights']} */
  const lights = (block, loop, inPool) =>
    inPool === delay.inPool && block.start < to && block.end > from &&
    (loop === delay.loop || Boolean(delay.blame?.some((part) => part.loop === loop && part.work === block.work)));
  return { key, loop: delay.loop, from, to, delay, lights };
}

/**
 * @param {string} key
 * @param {Stall} stall
 * @returns {Focus}
 */
function onStall(key, stall) {
  const [from, to] = [stall.start, stall.start + stall.duration];
  /** @type {Focus['lights']} */
  const lights = (block, loop, inPool) =>
    loop === stall.loop && inPool === (stall.cause === 'pool') && block.start < to && block.end > from;
  return { key, loop: stall.loop, from, to, stall, lights };
}

/**
 * Lights what its blame names, or what worked for a route that it names.
 * @param {string} key
 * @param {Data} data
 * @param {Request} request
 * @returns {Focus}
 */
function onRequest(key, data, request) {
  const [from, to] = [request.start, request.start + request.latency];
  /** @param {number | null} work */
  const ownerOf = (work) => (work === null ? null : (data.works[work][3] ?? work));
  /** @type {Focus['lights']} */
  const lights = (block, loop, inPool) =>
    !inPool && block.start < to && block.end > from &&
    request.blame.some((part) => part.loop === loop && ownerOf(part.work) === ownerOf(block.work));
  return { key, loop: request.loop, from, to, request, lights };
}

/**
 * The key of a block. One that ran noticeably late stands for its delay.
 * @param {Data} data
 * @param {Block} block
 * @param {number} loop
 * @param {number} row
 */
function keyOfBlock(data, block, loop, row) {
  const { callbacks, pool } = data.lanes[loop];
  const place = `${loop}.${row}.${(row === CALLBACKS ? callbacks : pool[row - 1]).indexOf(block)}`;
  if (block.late < Math.max(1e6, (block.end - block.start) / 10)) return `run.${place}`;
  const identity = identityOf(delayOf(block, loop, row !== CALLBACKS));
  const listed = data.delays.findIndex((delay) => identityOf(delay) === identity);
  return listed < 0 ? `late.${place}` : `delay.${listed}`;
}

/**
 * @param {Block} block
 * @param {number} loop
 * @param {boolean} inPool
 * @returns {Delay}
 */
function delayOf({ work, start, late }, loop, inPool) {
  return { loop, work: work ?? 0, ran: start, late, scheduled: null, inPool, blame: null };
}

/**
 * Equal for a listed delay and the same one as its block has it.
 * @param {Delay} delay
 */
function identityOf({ loop, ran, late, inPool }) {
  return `${loop} ${ran} ${late} ${inPool}`;
}

/**
 * What to call the moment from which a victim waited.
 * @param {Data} data
 * @param {Delay} delay
 */
function readyWord(data, delay) {
  const isTimer = delay.scheduled !== null || ['timeout', 'interval'].includes(data.works[delay.work][0]);
  return delay.inPool ? 'queued' : isTimer ? 'deadline' : 'ready';
}

module.exports = { CALLBACKS, focusOf, keyOfBlock, delayOf, identityOf, readyWord };
