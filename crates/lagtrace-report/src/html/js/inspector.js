// Below the timeline: the lists of requests, delays and stalls, and the details of what is selected.
'use strict';

const { detailsOf } = require('./details.js');
const { button, element, moveWithArrows, switcher } = require('./dom.js');
const { focusOf } = require('./focus.js');
const { duration, timeOfDay, workLabel } = require('./format.js');

/** @import {Data} from './data.js' */
/** @import {Focus} from './focus.js' */

/** A list has this many rows, and more when the selection is further down. */
const FIRST_ROWS = 200;

class Inspector {
  /**
   * @param {Data} data
   * @param {(focus: Focus) => void} onChoose
   */
  constructor(data, onChoose) {
    this.data = data;
    this.onChoose = onChoose;
    this.lists = [
      { name: 'Requests', kind: 'request', count: data.requests.length },
      { name: 'Delays', kind: 'delay', count: data.delays.length },
      { name: 'Stalls', kind: 'stall', count: data.stalls.length },
    ].filter(({ count }) => count > 0);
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

    this.tabs = switcher('The worst', this.lists.map(({ name }) => name), (index) => this.fill(index));
    this.root = element('div.inspector', this.lists.length > 0 && element('div.chooser', this.tabs, this.list), this.details);
    if (this.lists.length > 0) this.fill(0);
  }

  /** @param {number} list */
  fill(list) {
    const { kind, count } = this.lists[list];
    const [selectedKind, selected] = this.focus?.key.split('.') ?? [];
    const length = Math.min(count, (selectedKind === kind ? Number(selected) : 0) + FIRST_ROWS);
    this.items = Array.from({ length }).flatMap((_, index) => focusOf(this.data, `${kind}.${index}`) ?? []);
    this.list.replaceChildren(...this.items.map((focus, index) => this.row(focus, index)));
    this.markSelection();
  }

  /** @type {(focus: Focus, index: number) => HTMLElement} */
  row(focus, index) {
    const { works, labels, clock } = this.data;
    const label = focus.request?.route ?? focus.stall?.place ?? workLabel(works[(focus.stall ?? focus.delay)?.work ?? 0]);
    const where = [...(labels.length > 1 ? [labels[focus.loop]] : []), timeOfDay(clock, focus.from, 1e8)];
    const parts = [element('b', duration(focus.to - focus.from)), element('span', label), ...where.map((text) => element('small', text))];
    return button('', () => this.onChoose(focus), { tabindex: index === 0 ? 0 : -1, title: [label, ...where].join('\n') }, ...parts);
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
    this.list.querySelector('[aria-current]')?.removeAttribute('aria-current');
    this.index = this.items.findIndex(({ key }) => key === this.focus?.key);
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
    const tab = this.tabs.children[this.lists.findIndex(({ kind }) => focus?.key.startsWith(kind))];
    if (this.index < 0 && tab instanceof HTMLElement) tab.click();
    this.details.replaceChildren(...detailsOf(this.data, focus));
  }
}

module.exports = { Inspector };
