// The table of callback sites, which can be sorted and filtered.
'use strict';

const { button, element, swatch } = require('./dom.js');
const { CALLBACKS, focusOf } = require('./focus.js');
const { counted, duration, meaningOf, number, workLabel } = require('./format.js');

/** @import {Data, SiteRow} from './data.js' */
/** @typedef {SiteRow & {site: string, kind: string, text: string}} Row */
/** @typedef {'site' | 'kind' | 'phase' | 'count' | 'total' | 'p50' | 'p99' | 'max'} Column */

/** @type {[Column, string][]} */
const COLUMNS = [
  ['site', 'Site'], ['kind', 'Kind'], ['phase', 'Phase'],
  ['count', 'Runs'], ['p50', 'p50'], ['p99', 'p99'], ['max', 'Max'], ['total', 'Total'],
];
const TEXT_COLUMNS = ['site', 'kind', 'phase'];
const FIRST_ROWS = 15;
const MORE_ROWS = 200;
const NO_RUN = ' (not on the timeline: its runs were summarised or dropped)';

/** @param {{work: number | null, phase: number}} site */
const keyOf = ({ work, phase }) => (work ?? -1) * 16 + phase;

/**
 * The key of each site's longest run on the timeline, or else of a summary in which it ran longest.
 * @param {Data} data
 */
function longestRuns(data) {
  /** @type {Map<number, {key: string, length: number}>} */
  const runs = new Map();
  data.lanes.forEach(({ callbacks }, loop) => callbacks.forEach((block, index) => {
    const length = block.count === 1 ? block.end - block.start : -1;
    if (length > (runs.get(keyOf(block))?.length ?? -2)) runs.set(keyOf(block), { key: `site.${loop}.${CALLBACKS}.${index}`, length });
  }));
  return runs;
}

class SiteTable {
  /**
   * @param {Data} data
   * @param {import('./timeline.js').Timeline} timeline
   */
  constructor(data, timeline) {
    this.data = data;
    this.timeline = timeline;
    /** @type {Row[]} */
    this.rows = data.sites.rows.map((row) => {
      const [kind, name, place, route] = data.works[row.work];
      const text = `${kind} ${workLabel(data.works[row.work])} ${data.phases[row.phase]}`.toLowerCase();
      return { ...row, kind, site: `${route ?? ''} ${name ?? ''} ${place ?? ''}`.trim(), text };
    });
    this.largestTotal = Math.max(1, ...this.rows.map((row) => row.total));
    this.runs = longestRuns(data);
    this.limit = FIRST_ROWS;
    this.filter = /** @type {HTMLInputElement} */ (
      element('input.button', { type: 'search', placeholder: 'Filter', 'aria-label': 'Filter the sites' })
    );
    this.filter.oninput = () => this.draw();
    this.heads = COLUMNS.map(([column, name], index) =>
      element(TEXT_COLUMNS.includes(column) ? `th.text.of-${column}` : `th.of-${column}`, button('.sort', () => this.sortBy(index), name)));
    this.body = element('tbody');
    this.table = element('table', element('thead', element('tr', ...this.heads, element('td.share'))), this.body);
    this.status = element('span', { 'aria-live': 'polite' });
    this.more = button('.link', () => {
      this.limit += MORE_ROWS;
      this.draw();
    }, 'Show more');
    this.sortBy(COLUMNS.length - 1);
  }

  /**
   * Text sorts upwards at first and figures downwards. A second time reverses that.
   * @param {number} index
   */
  sortBy(index) {
    const [[column], before] = [COLUMNS[index], this.heads[index].ariaSort];
    const ascends = before ? before === 'descending' : TEXT_COLUMNS.includes(column);
    this.table.dataset.sort = column;
    this.heads.forEach((head) => (head.ariaSort = null));
    this.heads[index].ariaSort = ascends ? 'ascending' : 'descending';
    const { compare } = new Intl.Collator('en', { numeric: true });
    this.rows.sort(({ [column]: a }, { [column]: b }) =>
      (ascends ? 1 : -1) * (typeof a === 'number' ? a - Number(b) : compare(a, String(b))));
    this.draw();
  }

  draw() {
    const words = this.filter.value.toLowerCase().split(/\s+/);
    const rows = this.rows.filter(({ text }) => words.every((word) => text.includes(word)));
    this.body.replaceChildren(...rows.slice(0, this.limit).map((row) => this.line(row)));
    this.more.hidden = rows.length <= this.limit;
    const leftOut = this.data.sites.count - this.rows.length;
    this.status.textContent =
      `${number(Math.min(rows.length, this.limit))} of ${counted(rows.length, 'site')}` +
      (leftOut > 0 ? `; ${number(leftOut)} more, with less time and shorter runs, are left out` : '');
  }

  /** @param {Row} row */
  line(row) {
    const [, name, place, route] = this.data.works[row.work];
    const phase = this.data.phases[row.phase];
    const where = place ?? (name ? '' : (meaningOf(this.data.works[row.work]) ?? `${row.kind} callbacks of no known site`));
    const label = [route !== null && `${route} `, name !== null && element('b', `${name} `), element('span.note', where)];
    const run = this.runs.get(keyOf(row));
    const site = run
      ? button('.site', () => this.timeline.reveal(focusOf(this.data, run.key)), { title: `Show ${row.site} on the timeline` }, ...label)
      : element('span.site', ...label, element('small.note', row.kind === 'gc' ? " (see the timeline's gc row)" : NO_RUN));
    /** @param {'p50' | 'p99' | 'max'} column */
    const time = (column) => element(`td.of-${column}${row[column] > this.data.threshold ? '.stalled' : ''}`, duration(row[column]));
    const bar = element('i', { style: `width: ${(100 * row.total) / this.largestTotal}%; background: var(--${phase})` });
    return element('tr',
      element('td.text.of-site', site),
      element('td.text.kind.of-kind', row.kind),
      element('td.phase.of-phase', swatch(phase), phase),
      element('td.of-count', number(row.count)),
      time('p50'), time('p99'), time('max'),
      element('td.of-total', duration(row.total)),
      element('td.share', bar),
    );
  }
}

/**
 * @param {HTMLElement} section
 * @param {Data} data
 * @param {import('./timeline.js').Timeline} timeline
 */
function mountSites(section, data, timeline) {
  const { filter, table, status, more } = new SiteTable(data, timeline);
  section.firstElementChild?.append(filter);
  section.append(element('div.card', element('div.scrolls', table), element('div.legend', status, more)));
}

module.exports = { mountSites };
