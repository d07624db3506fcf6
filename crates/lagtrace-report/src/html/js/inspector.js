// Below the timeline: the lists of delays and stalls, and the details of what is selected.
'use strict';

const { blocksBetween } = require('./data.js');
const { button, element, moveWithArrows, swatch, switcher } = require('./dom.js');
const { focusOnDelay, focusOnStall, readyWord } = require('./focus.js');
const { duration, moment, workLabel } = require('./format.js');
const { describeBlock } = require('./lanes.js');

/** @import {Blame, Data, Delay} from './data.js' */
/** @import {Focus} from './focus.js' */

const MAX_CHOICES = 200;
/** The parts that are listed for a delay that has no blame of its own. */
const MAX_PARTS = 12;

class Inspector {
  /**
   * @param {Data} data
   * @param {(focus: Focus) => void} onChoose
   */
  constructor(data, onChoose) {
    this.data = data;
    this.onChoose = onChoose;
    const lists = [
      { name: 'Worst delays', items: data.delays.slice(0, MAX_CHOICES).map(focusOnDelay) },
      { name: 'Worst stalls', items: data.stalls.slice(0, MAX_CHOICES).map(focusOnStall) },
    ].filter(({ items }) => items.length > 0);
    // A stall that made nothing late matters more than the small delays that every run has.
    if ((data.delays[0]?.late ?? 0) < (data.stalls[0]?.duration ?? 0) / 5) lists.reverse();

    /** @type {Focus[]} */
    this.items = [];
    /** Where the selection is among the items, or -1. */
    this.index = -1;
    /** @type {Focus | undefined} */
    this.focus = undefined;
    this.list = element('div.choices');
    this.details = element('div.details', { 'aria-live': 'polite' });
    moveWithArrows(this.list, (from, key) =>
      key === 'ArrowDown' ? from.nextElementSibling : key === 'ArrowUp' ? from.previousElementSibling : null);

    const tabs = switcher('List', lists.map(({ name }) => name), (index) => this.fill(lists[index].items));
    this.root = element('div.inspector', lists.length > 0 && element('div.chooser', tabs, this.list), this.details);
    this.fill(lists[0]?.items ?? []);
  }

  /** What to select at first: nothing, if the run was healthy. */
  worst() {
    const [first] = this.items;
    return first && (this.data.stalls.length > 0 || first.to - first.from > this.data.threshold) ? first : undefined;
  }

  /** @param {Focus[]} items */
  fill(items) {
    this.items = items;
    this.list.replaceChildren(...items.map((focus, index) => {
      const label = focus.stall?.place ?? workLabel(this.data.works[(focus.stall ?? focus.delay)?.work ?? 0]);
      const parts = [element('b', duration(focus.to - focus.from)), element('span', label)];
      return button('', () => this.onChoose(focus), { tabindex: index === 0 ? 0 : -1 }, ...parts);
    }));
    this.markSelection();
  }

  /**
   * Chooses the item after or before the selected one.
   * @param {1 | -1} direction
   */
  step(direction) {
    const next = this.items[Math.max(0, Math.min(this.index + direction, this.items.length - 1))];
    if (next) this.onChoose(next);
  }

  markSelection() {
    this.list.children[this.index]?.removeAttribute('aria-current');
    const { focus } = this;
    this.index = this.items.findIndex((it) => focus && it.delay === focus.delay && it.stall === focus.stall);
    const chosen = this.list.children[this.index];
    if (!(chosen instanceof HTMLElement)) return;
    chosen.ariaCurrent = 'true';
    const top = chosen.offsetTop - this.list.scrollTop;
    if (top < 0 || top + chosen.offsetHeight > this.list.clientHeight) this.list.scrollTop = chosen.offsetTop;
  }

  /** @param {Focus | undefined} focus */
  describe(focus) {
    this.focus = focus;
    this.markSelection();
    this.details.replaceChildren(...detailsOf(this.data, focus));
  }
}

/**
 * @param {Data} data
 * @param {Focus | undefined} focus
 */
function detailsOf(data, focus) {
  if (!focus) return [element('p.note', 'Click a callback, a stall or a late mark (◆) to see what is known of it.')];
  /** @param {number} time */
  const at = (time) => moment(time, Math.min(1e6, (focus.to - focus.from) / 10 || 1e3));
  /** @param {...(string | false)} facts */
  const factList = (...facts) => element('ul.facts',
    ...[...facts, data.labels.length > 1 && `loop ${data.labels[focus.loop]}`].map((it) => it && element('li', it)));
  const { delay, stall, block } = focus;

  if (delay) {
    const late = element('em.late', `${duration(delay.late)} ${delay.inPool ? 'for a thread' : 'late'}`);
    return [
      element('h3', workLabel(data.works[delay.work]), delay.inPool ? ' waited ' : ' ran ', late),
      factList(
        delay.scheduled !== null && `set for ${duration(delay.scheduled)}`,
        `${readyWord(data, delay)} at ${at(focus.from)}`,
        `ran at ${at(focus.to)}`,
      ),
      ...blameTable(data, delay),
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
  const isJob = data.lanes[focus.loop].pool.some((jobs) => block && jobs.includes(block));
  const [title, ...facts] = block ? describeBlock(data, block, isJob ? 'pool' : 'callbacks') : [];
  return [element('h3', title), factList(`began at ${at(focus.from)}`, ...facts)];
}

/**
 * @param {Data} data
 * @param {Delay} delay
 */
function blameTable(data, delay) {
  const parts = delay.blame ?? ranMeanwhile(data, delay);
  const rows = parts.map((part) => {
    const phase = delay.inPool ? 'pool' : data.phases[part.phase];
    const style = `width: ${(100 * part.time) / delay.late}%; background: var(--${phase})`;
    return element('tr',
      element('td', duration(part.time)),
      element('td.share', element('i', { style })),
      element('td.phase', swatch(phase), phase),
      element('td.text', workLabel(data.works[part.work]),
        part.line !== null && element('span.note', ` at ${part.line}`),
        part.loop !== delay.loop && element('span.note', ` on loop ${data.labels[part.loop]}`)),
    );
  });
  const table = element('table.blame', { 'aria-label': 'Blame' }, element('tbody', ...rows));
  if (delay.blame) return [table];
  const note = "Only each site's worst delays keep their full blame. This is what ran while this one waited.";
  return parts.length > 0 ? [table, element('p.note', note)] : [];
}

/**
 * The time that each site's own blocks have within a wait. Summaries are nobody's in particular.
 * @param {Data} data
 * @param {Delay} delay
 */
function ranMeanwhile(data, { loop, ran, late, inPool }) {
  /** @type {Map<number, Blame>} */
  const parts = new Map();
  const blocks = inPool ? [] : blocksBetween(data.lanes[loop].callbacks, ran - late, ran);
  for (const { work, phase, start, end, count } of blocks) {
    const time = Math.min(end, ran) - Math.max(start, ran - late);
    if (work === null || count > 1 || time <= 0) continue;
    parts.set(work, { loop, work, phase, line: null, time: time + (parts.get(work)?.time ?? 0) });
  }
  return [...parts.values()].sort((a, b) => b.time - a.time).slice(0, MAX_PARTS);
}

module.exports = { Inspector };
