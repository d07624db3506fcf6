// Lays the timeline's lanes out in rows, and finds what lies under a point.
'use strict';

const { blocksBetween } = require('./data.js');
const { delayOf, focusOnBlock, focusOnDelay, focusOnStall, keyOf } = require('./focus.js');
const { counted, duration, percent, workLabel } = require('./format.js');

/** @import {Block, Data, Delay, Stall} from './data.js' */

/**
 * @typedef {object} Row
 * @property {'stalls' | 'phases' | 'callbacks' | 'gc' | 'victims' | 'pool'} kind
 * @property {number} top
 * @property {number} height
 * @property {Block[]} blocks
 * @property {Stall[]} stalls
 *
 * @typedef {object} LaidLane
 * @property {number} loop
 * @property {number} top
 * @property {number} height
 * @property {Row[]} rows
 * @property {Delay[]} victims Longest wait first.
 *
 * @typedef {{lines: string[], focus?: import('./focus.js').Focus}} Hit
 */

const HEIGHTS = { stalls: 18, phases: 16, callbacks: 30, gc: 12, victims: 22, pool: 16 };
const TITLE_HEIGHT = 26;
const ROW_GAP = 3;
/** A click may miss by this many pixels. */
const REACH = 5;

/**
 * The loops that stalled longest come first.
 * @param {Data} data
 * @returns {LaidLane[]}
 */
function layOut(data) {
  const stalls = Map.groupBy(data.stalls, (stall) => stall.loop);
  const delays = Map.groupBy(data.delays, (delay) => delay.loop);
  const stalled = data.lanes.map((_, loop) => (stalls.get(loop) ?? []).reduce((sum, it) => sum + it.duration, 0));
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
      const made = { kind, top: y, height: HEIGHTS[kind], blocks: [], stalls: [], ...contents };
      y += made.height + ROW_GAP;
      return [made];
    };
    // The pool can stall while the loop does.
    const { own, inPool } = Object.groupBy(stalls.get(loop) ?? [], (it) => (it.cause === 'pool' ? 'inPool' : 'own'));
    const hasOnePhase = data.percentiles[loop].phases.some(({ name }) => name === 'run');
    const rows = [
      ...row('stalls', Boolean(own), { stalls: own }),
      ...row('stalls', Boolean(inPool), { stalls: inPool }),
      ...row('phases', !hasOnePhase, { blocks: phases }),
      ...row('callbacks', true, { blocks: callbacks }),
      ...row('victims', victims.length > 0),
      ...row('gc', gc.length > 0, { blocks: gc }),
      ...pool.flatMap((blocks) => row('pool', true, { blocks })),
    ];
    y += 6;
    return { loop, top, height: y - top, rows, victims };
  });
}

/**
 * The delays that get a mark: the listed ones that are worth a look, and all others above the
 * threshold whose callback is drawn.
 * @param {Data} data
 * @param {number} loop
 * @param {Delay[]} listed
 */
function victimsOf(data, loop, listed) {
  const known = new Set(listed.map(keyOf));
  const others = data.lanes[loop].callbacks
    .filter((block) => block.late > data.threshold)
    .map((block) => delayOf(block, loop, false))
    .filter((delay) => !known.has(keyOf(delay)));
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
    const stall = nearest(row.stalls, (it) => distanceTo(it.start, it.start + it.duration));
    return stall && {
      lines: [`${duration(stall.duration)} stall: ${stall.cause}`, stall.place ?? workLabel(data.works[stall.work])],
      focus: focusOnStall(stall),
    };
  }
  if (row.kind === 'victims') {
    // Of marks that lie on top of each other, the longest wait is meant.
    const delay =
      nearest(lane.victims, (it) => Math.max(2, distanceTo(it.ran, it.ran) - 3)) ??
      nearest(lane.victims, (it) => distanceTo(it.ran - it.late, it.ran));
    return delay && {
      lines: [`${duration(delay.late)} late`, workLabel(data.works[delay.work])],
      focus: focusOnDelay(delay),
    };
  }
  const near = blocksBetween(row.blocks, view.timeAt(x - REACH), view.timeAt(x + REACH));
  const block = nearest(near, (it) => distanceTo(it.start, it.end));
  if (!block) return undefined;
  const focus = block.work === null ? undefined : focusOnBlock(data, block, lane.loop, row.kind === 'pool');
  return { lines: describeBlock(data, block, row.kind), focus };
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
  return [work, `${duration(length)} ${kind === 'pool' ? 'on the pool' : `in the ${phase}`}${late}`];
}

module.exports = { layOut, hitTest, describeBlock };
