// All that is known of the selection.
'use strict';

const { blocksBetween } = require('./data.js');
const { element, swatch } = require('./dom.js');
const { readyWord } = require('./focus.js');
const { duration, meaningOf, moment, timeOfDay, workLabel } = require('./format.js');
const { describeBlock } = require('./lanes.js');

/** @import {Blame, Data, Delay} from './data.js' */
/** @typedef {Blame | {time: number, words: string}} Part */

/** The sites that are listed for a delay that has no blame of its own. */
const MAX_PARTS = 12;

/**
 * @param {Data} data
 * @param {import('./focus.js').Focus | undefined} focus
 */
function detailsOf(data, focus) {
  if (!focus) return [element('p.note', 'Click a callback, a stall or a late mark (◆) to see what is known of it.')];
  const { delay, stall, request, block, loop } = focus;
  /** @param {number} time */
  const at = (time) => moment(time, Math.min(1e6, (focus.to - focus.from) / 10 || 1e3));
  const whereAndWhen = [timeOfDay(data.clock, focus.from, 1e6), data.labels.length > 1 && `loop ${data.labels[loop]}`];
  /** @param {...(string | false)} facts */
  const factList = (...facts) => element('ul.facts', ...[...facts, ...whereAndWhen].map((fact) => fact && element('li', fact)));

  if (delay) {
    const late = element('em.late', `${duration(delay.late)} ${delay.inPool ? 'for a thread' : 'late'}`);
    return [
      element('h3', workLabel(data.works[delay.work]), delay.inPool ? ' waited ' : ' ran ', late),
      factList(
        delay.scheduled !== null && `set for ${duration(delay.scheduled)}`,
        `${readyWord(data, delay)} at ${at(focus.from)}`,
        `ran at ${at(focus.to)}`,
      ),
      blameTable(data, delay.blame ?? ranMeanwhile(data, delay), loop, delay.inPool),
    ];
  }
  if (request) {
    const waited = element('em.late', duration(request.loopWait));
    return [
      element('h3', `${request.route} took ${duration(request.latency)}, and waited `, waited, ' for the loop'),
      factList(...request.facts),
      blameTable(data, request.blame, loop, false),
    ];
  }
  if (stall) {
    const culprit = stall.place ?? workLabel(data.works[stall.work]);
    return [
      element('h3', element('em.stalled', `${duration(stall.duration)} stall`), ` · ${culprit}`),
      factList(`cause: ${stall.cause}`, `began at ${at(stall.start)}`, ...stall.facts),
      element('ol.stack', ...stall.stack.map(([label, isUsers]) => element(isUsers ? 'li.user' : 'li', label))),
    ];
  }
  const [title, ...facts] = block ? describeBlock(data, block, focus.isJob ? 'pool' : 'callbacks') : [];
  return [element('h3', title), factList(`began at ${at(focus.from)}`, ...facts)];
}

/**
 * @param {Data} data
 * @param {Part[]} parts
 * @param {number} loop The victim's.
 * @param {boolean} inPool
 */
function blameTable(data, parts, loop, inPool) {
  const total = parts.reduce((sum, part) => sum + part.time, 0);
  const rows = parts.map((part) => {
    const phase = 'words' in part ? null : inPool ? 'pool' : data.phases[part.phase];
    const style = `width: ${(100 * part.time) / total}%; background: var(--${phase ?? 'runtime'})`;
    return element('tr',
      element('td', duration(part.time)),
      element('td.share', element('i', { style })),
      element('td.phase', phase && swatch(phase), phase),
      element('td.text', ...('words' in part ? [element('span.note', part.words)] : culpritCell(data, part, loop))),
    );
  });
  return element('table.blame', { 'aria-label': 'Blame' }, element('tbody', ...rows));
}

/** @type {(data: Data, part: Blame, loop: number) => (HTMLElement | string)[]} */
function culpritCell(data, part, loop) {
  const meaning = meaningOf(data.works[part.work]);
  const notes = [part.line ? ` at ${part.line}` : meaning && ` · ${meaning}`, part.loop !== loop && ` on loop ${data.labels[part.loop]}`];
  return [workLabel(data.works[part.work]), ...notes.flatMap((note) => (note ? [element('span.note', note)] : []))];
}

/**
 * Splits a wait by the timeline's blocks, for a delay that is not among those which keep their blame.
 * @param {Data} data
 * @param {Delay} delay
 * @returns {Part[]} They sum to the wait.
 */
function ranMeanwhile(data, { loop, ran, late, inPool }) {
  if (inPool) return [{ time: late, words: 'the jobs that had the threads' }];
  /** @type {Map<number, Blame>} */
  const byWork = new Map();
  let busy = 0;
  for (const { work, phase, start, end, idle, workTime } of blocksBetween(data.lanes[loop].callbacks, ran - late, ran)) {
    const share = (Math.min(end, ran) - Math.max(start, ran - late)) / Math.max(1, end - start);
    if (work === null || share <= 0) continue;
    busy += share * (end - start - idle);
    byWork.set(work, { loop, work, phase, line: null, time: share * workTime + (byWork.get(work)?.time ?? 0) });
  }
  const named = [...byWork.values()].sort((a, b) => b.time - a.time).slice(0, MAX_PARTS);
  const dropped = Math.max(0, Math.min(ran, data.lanes[loop].detailFrom) - (ran - late));
  const others = [
    { time: busy - named.reduce((sum, part) => sum + part.time, 0), words: 'other short callbacks' },
    { time: Math.min(dropped, late - busy), words: 'a stretch whose detail was dropped' },
    { time: late - busy - dropped, words: "no callback: the loop's own code, or a wait to be woken" },
  ];
  return [...named, ...others.filter(({ time }) => time >= 1)].sort((a, b) => b.time - a.time);
}

module.exports = { detailsOf };
