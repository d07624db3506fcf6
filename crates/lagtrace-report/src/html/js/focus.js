// What is selected on the timeline, and which blocks that lights up.
'use strict';

/** @import {Block, Data, Delay, Stall} from './data.js' */

/**
 * @typedef {object} Focus
 * @property {number} loop
 * @property {number} from
 * @property {number} to
 * @property {Delay} [delay]
 * @property {Stall} [stall]
 * @property {Block} [block]
 * @property {(block: Block, loop: number, inPool: boolean) => boolean} lights
 */

/**
 * All that held the victim's own loop while it waited has a part in the blame. Of other loops,
 * only the work that the blame names has.
 * @param {Delay} delay
 * @returns {Focus}
 */
function focusOnDelay(delay) {
  const [from, to] = [delay.ran - delay.late, delay.ran];
  /** @type {Focus['lights']} */
  const lights = (block, loop, inPool) =>
    inPool === delay.inPool && block.start < to && block.end > from &&
    (loop === delay.loop || Boolean(delay.blame?.some((it) => it.loop === loop && it.work === block.work)));
  return { loop: delay.loop, from, to, delay, lights };
}

/**
 * @param {Stall} stall
 * @returns {Focus}
 */
function focusOnStall(stall) {
  const [from, to] = [stall.start, stall.start + stall.duration];
  /** @type {Focus['lights']} */
  const lights = (block, loop, inPool) =>
    loop === stall.loop && inPool === (stall.cause === 'pool') && block.start < to && block.end > from;
  return { loop: stall.loop, from, to, stall, lights };
}

/**
 * A block that ran noticeably late stands for its delay.
 * @param {Data} data
 * @param {Block} block
 * @param {number} loop
 * @param {boolean} inPool
 * @returns {Focus}
 */
function focusOnBlock(data, block, loop, inPool) {
  if (block.late < Math.max(1e6, (block.end - block.start) / 10)) {
    return { loop, from: block.start, to: block.end, block, lights: (other) => other === block };
  }
  const delay = delayOf(block, loop, inPool);
  return focusOnDelay(data.delays.find((listed) => keyOf(listed) === keyOf(delay)) ?? delay);
}

/**
 * One run of a site, with all its other runs lit.
 * @param {{block: Block, loop: number}} run
 * @returns {Focus}
 */
function focusOnSite({ block, loop }) {
  return { loop, from: block.start, to: block.end, block, lights: (other) => other.work === block.work };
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
function keyOf({ loop, ran, late, inPool }) {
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

module.exports = { focusOnDelay, focusOnStall, focusOnBlock, focusOnSite, delayOf, keyOf, readyWord };
