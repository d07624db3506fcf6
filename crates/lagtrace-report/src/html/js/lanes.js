// Lays the timeline's lanes out in rows, and finds what lies under a point.
'use strict';

const { blocksBetween } = require('./data.js');
const { CALLBACKS, delayOf, identityOf, keyOfBlock } = require('./focus.js');
const { counted, duration, meaningOf, percent, workLabel } = require('./format.js');

/** @import {Block, Data, Delay, Request, Stall} from './data.js' */

/**
 * @typedef {object} Row
 * @property {'stalls' | 'requests' | 'phases' | 'callbacks' | 'gc' | 'victims' | 'pool'} kind
 * @property {number} top
 * @property {number} height
 * @property {Block[]} blocks
 * @property {Stall[]} stalls
 * @property {Request[]} requests
 * @property {number} number That of a row of blocks, as a key has it.
 *
 * @typedef {object} LaidLane
 * @property {number} loop
 * @property {number} top
 * @property {number} height
 * @property {Row[]} rows
 * @property {(Delay & {key: string})[]} victims Longest wait first.
 *
 * @typedef {{lines: string[], key?: string, block?: Block}} Hit
 */

const HEIGHTS = { stalls: 18, requests: 16, phases: 16, callbacks: 30, gc: 12, victims: 22, pool: 16 };
const TITLE_HEIGHT = 26;
const ROW_GAP = 3;
const MAX_REQUEST_ROWS = 3;
/** A click may miss by this many pixels. */
const REACH = 5;

/**
 * The loops that stalled longest come first.
 * @param {Data} data
 * @returns {LaidLane[]}
 */
function layOut(data) {
  const stalls = Map.groupBy(data.stalls, (stall) => stall.loop);
  const delays = Map.groupBy(data.delays.map((delay, index) => ({ ...delay, key: `delay.${index}` })), (delay) => delay.loop);
  const requests = Map.groupBy(data.requests, (request) => request.loop);
  const stalled = data.lanes.map((_, loop) => (stalls.get(loop) ?? []).reduce((sum, stall) => sum + stall.duration, 0));
  const order = [...data.lanes.keys()].sort((a, b) => stalled[b] - stalled[a]);
  let y = 0;
  return order.map((loop) => {
    const { phases, callbacks, gc, pool } = data.lanes[loop];
    const victims = victimsOf(data, loop, delays.get(loop) ?? []);
    const top = y;
    y += TITLE_HEIGHT;
    /** @type {(kind: Row['kind'], isWanted: boolean, contents?: Partial<Row>) => Row[]} */
    const row = (kind, isWanted, contents) => {
      if (!isWanted) return [];
      const made = { kind, top: y, height: HEIGHTS[kind], blocks: [], stalls: [], requests: [], number: CALLBACKS, ...contents };
      y += made.height + ROW_GAP;
      return [made];
    };
    // The pool can stall while the loop does.
    const { own, inPool } = Object.groupBy(stalls.get(loop) ?? [], ({ cause }) => (cause === 'pool' ? 'inPool' : 'own'));
    const hasOnePhase = data.percentiles[loop].phases.some(({ name }) => name === 'run');
    const rows = [
      ...row('stalls', Boolean(own), { stalls: own }),
      ...row('stalls', Boolean(inPool), { stalls: inPool }),
      ...stack(requests.get(loop) ?? []).flatMap((apart) => row('requests', true, { requests: apart })),
      ...row('phases', !hasOnePhase, { blocks: phases }),
      ...row('callbacks', true, { blocks: callbacks }),
      ...row('victims', victims.length > 0),
      ...row('gc', gc.length > 0, { blocks: gc }),
      ...pool.flatMap((blocks, index) => row('pool', true, { blocks, number: index + 1 })),
    ];
    y += 6;
    return { loop, top, height: y - top, rows, victims };
  });
}

/**
 * Rows in which no request overlaps another, but for the last, which takes all that are left.
 * @param {Request[]} requests Slowest first.
 */
function stack(requests) {
  /** @type {Request[][]} */
  const rows = [];
  for (const request of requests) {
    /** @param {Request} other */
    const overlaps = (other) => other.start < request.start + request.latency && request.start < other.start + other.latency;
    const free = rows.findIndex((row) => !row.some(overlaps));
    (rows[free < 0 ? Math.min(rows.length, MAX_REQUEST_ROWS - 1) : free] ??= []).push(request);
  }
  return rows;
}

/**
 * The delays that get a mark: the listed ones that are worth a look, and all others above the
 * threshold whose callback is drawn.
 * @param {Data} data
 * @param {number} loop
 * @param {LaidLane['victims']} listed
 */
function victimsOf(data, loop, listed) {
  const known = new Set(listed.map(identityOf));
  const others = data.lanes[loop].callbacks
    .flatMap((block, index) =>
      block.late > data.threshold ? [{ ...delayOf(block, loop, false), key: `late.${loop}.${CALLBACKS}.${index}` }] : [])
    .filter((delay) => !known.has(identityOf(delay)));
  const least = Math.min(data.threshold, data.delays[0]?.late ?? 0) / 5;
  return [...listed.filter((delay) => delay.late >= least), ...others].sort((a, b) => b.late - a.late);
}

/**
 * @param {Data} data
 * @param {LaidLane[]} lanes
 * @param {import('./view.js').View} view
 * @param {number} x
 * @param {number} y From the top of the first lane.
 * @returns {Hit | undefined}
 */
function hitTest(data, lanes, view, x, y) {
  const lane = lanes.find(({ top, height }) => y >= top && y < top + height);
  const row = lane?.rows.find(({ top, height }) => y >= top - 1 && y < top + height + ROW_GAP);
  if (!lane || !row) return undefined;
  /** @type {(from: number, to: number) => number} */
  const distanceTo = (from, to) => Math.max(0, view.x(from) - x, x - view.x(to));

  if (row.kind === 'stalls') {
    const stall = nearest(row.stalls, ({ start, duration: length }) => distanceTo(start, start + length));
    return stall && {
      lines: [`${duration(stall.duration)} stall: ${stall.cause}`, stall.place ?? workLabel(data.works[stall.work])],
      key: `stall.${data.stalls.indexOf(stall)}`,
    };
  }
  if (row.kind === 'requests') {
    const request = nearest(row.requests, ({ start, latency }) => distanceTo(start, start + latency));
    return request && {
      lines: [request.route, `${duration(request.latency)}, of which it waited ${duration(request.loopWait)} for the loop`],
      key: `request.${data.requests.indexOf(request)}`,
    };
  }
  if (row.kind === 'victims') {
    // Of marks that lie on top of each other, the longest wait is meant.
    const delay =
      nearest(lane.victims, ({ ran }) => Math.max(2, distanceTo(ran, ran) - 3)) ??
      nearest(lane.victims, ({ ran, late }) => distanceTo(ran - late, ran));
    return delay && {
      lines: [`${duration(delay.late)} late`, workLabel(data.works[delay.work])],
      key: delay.key,
    };
  }
  const near = blocksBetween(row.blocks, view.timeAt(x - REACH), view.timeAt(x + REACH));
  const block = nearest(near, ({ start, end }) => distanceTo(start, end));
  if (!block) return undefined;
  const key = block.work === null ? undefined : keyOfBlock(data, block, lane.loop, row.number);
  return { lines: describeBlock(data, block, row.kind), key, block };
}

/**
 * The first of the nearest items, if it is within reach.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} distanceOf
 */
function nearest(items, distanceOf) {
  let [best, least] = [/** @type {Item | undefined} */ (undefined), REACH];
  for (const item of items) {
    const distance = distanceOf(item);
    if (distance < least) [best, least] = [item, distance];
  }
  return best;
}

/**
 * @param {Data} data
 * @param {Block} block
 * @param {Row['kind']} kind
 */
function describeBlock(data, block, kind) {
  const [length, phase] = [block.end - block.start, `${data.phases[block.phase]} phase`];
  const work = block.work === null ? null : workLabel(data.works[block.work]);
  if (block.count > 1) {
    const noun = kind === 'gc' ? 'collection' : kind === 'phases' ? 'phase' : kind === 'pool' ? 'job' : 'callback';
    const busy = `busy for ${percent(1 - block.idle / Math.max(1, length))} of ${duration(length)}`;
    return [`${counted(block.count, noun)}, summarised`, busy, work ? `longest: ${work}` : `mostly in the ${phase}`];
  }
  if (work === null) return [kind === 'gc' ? 'garbage collection' : phase, duration(length)];
  const late = block.late > 0 ? `, after waiting ${duration(block.late)}` : '';
  const meaning = block.work !== null && meaningOf(data.works[block.work]);
  return [work, `${duration(length)} ${kind === 'pool' ? 'on the pool' : `in the ${phase}`}${late}`, ...(meaning ? [meaning] : [])];
}

module.exports = { layOut, hitTest, describeBlock };
