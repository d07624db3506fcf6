// Finds what a cell of the heat map has counted, on the timeline.
'use strict';

const { blocksBetween } = require('./data.js');
const { CALLBACKS, keyOfBlock } = require('./focus.js');

/** @import {Block, Data, Measure} from './data.js' */

/**
 * @typedef {object} Cell It counts what began from `from` to `to`, and lasted from `least` to `limit`.
 * @property {number} from
 * @property {number} to
 * @property {number} least
 * @property {number} limit
 */

/**
 * The key of the longest thing in a cell, if the timeline has one.
 * @param {Data} data
 * @param {Measure} measure
 * @param {Cell} cell
 */
function keyOfCell(data, measure, cell) {
  if (measure === 'lateness') return listedDelay(data, cell) ?? callback(data, cell, (block) => block.late) ?? stallBehind(data, cell);
  const lengthOf = (/** @type {Block} */ block) => block.end - block.start;
  if (measure === 'turns') return stallOfTurn(data, cell) ?? callback(data, cell, lengthOf);
  return stallOfCallback(data, cell, lengthOf) ?? callback(data, cell, lengthOf);
}

/** @type {(cell: Cell, moment: number, length: number) => boolean} */
const isIn = ({ from, to, least, limit }, moment, length) => moment >= from && moment < to && length >= least && length < limit;

/** @type {(kind: string, index: number) => string | undefined} */
const keyOf = (kind, index) => (index < 0 ? undefined : `${kind}.${index}`);

/** @type {(data: Data, cell: Cell) => string | undefined} */
function listedDelay(data, cell) {
  return keyOf('delay', data.delays.findIndex(({ ran, late, inPool }) => !inPool && isIn(cell, ran, late)));
}

/**
 * For victims that the timeline has summarised, the stall that they ran in or after.
 * @type {(data: Data, cell: Cell) => string | undefined}
 */
function stallBehind(data, { from, to, least, limit }) {
  const isBehind = (/** @type {import('./data.js').Stall} */ { start, duration, cause }) =>
    cause !== 'pool' && start < to && start + duration >= from - least;
  return limit > data.threshold ? keyOf('stall', data.stalls.findIndex(isBehind)) : undefined;
}

/**
 * A stall may begin later than its turn, and so in a later column. It may also be only a part of it.
 * @type {(data: Data, cell: Cell) => string | undefined}
 */
function stallOfTurn(data, cell) {
  const { from, to, limit } = cell;
  /** @type {((start: number, length: number) => boolean)[]} The best fit first. */
  const fits = [
    (start, length) => isIn(cell, start, length),
    (start, length) => isIn({ ...cell, to: to + limit - length }, start, length),
    (start, length) => start >= from && start + length < to + limit && length < limit,
  ];
  const found = fits.map((fit) => data.stalls.findIndex(({ start, duration, cause }) => cause !== 'pool' && fit(start, duration)));
  return keyOf('stall', found.find((index) => index >= 0) ?? -1);
}

/** @type {(data: Data, cell: Cell, lengthOf: (block: Block) => number) => string | undefined} */
function stallOfCallback(data, cell, lengthOf) {
  const found = longestBlock(data, cell, lengthOf);
  if (!found || cell.limit <= data.threshold) return undefined;
  const { start: began, end: ended } = found.block;
  return keyOf('stall', data.stalls.findIndex(({ loop, start, duration, cause }) =>
    loop === found.loop && cause !== 'pool' && start < ended && start + duration > began));
}

/** @type {(data: Data, cell: Cell, lengthOf: (block: Block) => number) => string | undefined} */
function callback(data, cell, lengthOf) {
  const found = longestBlock(data, cell, lengthOf);
  return found && keyOfBlock(data, found.block, found.loop, CALLBACKS);
}

/** @type {(data: Data, cell: Cell, lengthOf: (block: Block) => number) => {block: Block, loop: number} | undefined} */
function longestBlock(data, cell, lengthOf) {
  const inCell = data.lanes.flatMap(({ callbacks }, loop) => blocksBetween(callbacks, cell.from, cell.to)
    .filter((block) => block.count === 1 && isIn(cell, block.start, lengthOf(block)))
    .map((block) => ({ block, loop })));
  return inCell.sort((a, b) => lengthOf(b.block) - lengthOf(a.block))[0];
}

module.exports = { keyOfCell };
