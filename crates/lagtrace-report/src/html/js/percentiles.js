// The percentile plots of one loop, each with its figures in a table.
'use strict';

const { element, followWidth, hideTooltip, picture, shape, showTooltip, swatch } = require('./dom.js');
const { decadeLabel, duration, number } = require('./format.js');

/** @import {Curve} from './data.js' */

const [LEFT, TOP, RIGHT, PLOT_HEIGHT, BOTTOM] = [64, 10, 34, 170, 30];
const NINES = 5;
const TICKS = /** @type {const} */ ([[Math.log10(2), 'p50'], [1, 'p90'], [2, 'p99'], [3, 'p99.9'], [4, 'p99.99'], [5, 'p99.999']]);
const COLUMNS = ['Count', 'p50', 'p90', 'p99', 'p99.9', 'Max'];
/** A small screen leaves these out. */
const MINOR_COLUMNS = ['Count', 'p90', 'p99.9'];
/** @type {Record<string, string | undefined>} */
const COLORS = { 'loop delay': 'stall', 'timer lateness': 'victim', turn: 'accent' };

/** @param {Curve} curve */
const colorOf = ({ name }) => COLORS[name] ?? name;

/**
 * Both axes are logarithmic, and all below a microsecond lies on the floor.
 * @param {Curve[]} curves
 * @param {number} width
 */
function plot(curves, width) {
  const largest = Math.max(1e6, ...curves.map(({ points }) => points.at(-1)?.[1] ?? 0));
  const [floor, ceiling] = [3, Math.ceil(Math.log10(largest))];
  /** @param {number} nines */
  const xOf = (nines) => LEFT + (nines / NINES) * (width - LEFT - RIGHT);
  /** @param {number} value */
  const yOf = (value) => TOP + (PLOT_HEIGHT * (ceiling - Math.max(floor, Math.log10(value)))) / (ceiling - floor);
  const parts = [];

  for (let exponent = floor; exponent <= ceiling; exponent++) {
    const y = yOf(10 ** exponent);
    parts.push(shape('line.grid', { x1: LEFT, x2: xOf(NINES), y1: y, y2: y }));
    parts.push(shape('text.left', { x: LEFT - 8, y }, decadeLabel(exponent)));
  }
  for (const [nines, label] of TICKS) {
    const x = xOf(nines);
    parts.push(shape('line.grid', { x1: x, x2: x, y1: TOP, y2: TOP + PLOT_HEIGHT }));
    parts.push(shape('text.below', { x, y: TOP + PLOT_HEIGHT + 15 }, label));
  }
  for (const curve of curves) {
    const points = curve.points.map(([nines, value]) => [xOf(nines), yOf(value)]);
    const [last, style] = [points.at(-1), `color: var(--${colorOf(curve)})`];
    if (!last) continue;
    parts.push(shape('polyline.curve', { points: points.join(' '), style }));
    parts.push(shape('circle.curve-end', { cx: last[0], cy: last[1], r: 3, style }));
  }

  const svg = picture(width, TOP + PLOT_HEIGHT + BOTTOM, { 'aria-hidden': true }, ...parts);
  svg.onpointerleave = hideTooltip;
  svg.onpointermove = (event) => {
    const nines = (NINES * (event.clientX - svg.getBoundingClientRect().left - LEFT)) / (width - LEFT - RIGHT);
    showTooltip(event, nines >= 0 && nines <= NINES ? valuesAt(curves, nines) : []);
  };
  return svg;
}

/**
 * The figures of the percentile that is nearest, which are the table's where it has them.
 * @param {Curve[]} curves
 * @param {number} nines
 */
function valuesAt(curves, nines) {
  const distances = TICKS.map(([at]) => Math.abs(at - nines));
  const index = distances.indexOf(Math.min(...distances));
  const [at, label] = TICKS[index];
  /** @param {Curve} curve */
  const valueOf = ({ marks, points }) =>
    (index < marks.length - 1 ? marks[index] : points.findLast(([reached]) => reached <= at)?.[1]) ?? null;
  return [label, ...curves.map((curve) => `${curve.name}: ${duration(valueOf(curve))}`)];
}

/** @param {Curve[]} curves */
function table(curves) {
  /** @type {(tag: string) => (text: string, column: number) => HTMLElement} */
  const cell = (tag) => (text, column) => element(MINOR_COLUMNS.includes(COLUMNS[column]) ? `${tag}.minor` : tag, text);
  const heads = COLUMNS.map(cell('th'));
  const rows = curves.map((curve) => element('tr',
    element('th.phase', { scope: 'row' }, swatch(colorOf(curve)), curve.name),
    ...[number(curve.count), ...curve.marks.map(duration)].map(cell('td')),
  ));
  return element('table', element('thead', element('tr', element('td'), ...heads)), element('tbody', ...rows));
}

/**
 * @param {HTMLElement} section
 * @param {import('./data.js').Data} data
 * @param {import('./state.js').State} state
 */
function mountPercentiles(section, data, state) {
  const options = data.labels.map((label) => element('option', label));
  const chooser = /** @type {HTMLSelectElement} */ (element('select.button', { 'aria-label': 'Loop' }, ...options));
  if (options.length > 1) section.firstElementChild?.append(chooser);

  const pair = section.appendChild(element('div.pair'));
  const kinds = /** @type {const} */ ([['latency', 'Latency'], ['phases', 'Time in each visit to a phase']]);
  const cards = kinds.map(() => pair.appendChild(element('div.card')));
  const draw = () => kinds.forEach(([kind, title], index) => {
    const [card, curves] = [cards[index], data.percentiles[chooser.selectedIndex][kind]];
    card.replaceChildren(element('h3', title), plot(curves, card.clientWidth), element('div.scrolls', table(curves)));
  });
  chooser.onchange = () => state.go({ loop: String(chooser.selectedIndex) });
  let shown = -1;
  state.follow(() => {
    const wanted = Number(state.fields.loop);
    const loop = wanted in data.percentiles ? wanted : data.worstLoop;
    if (loop === shown) return;
    shown = chooser.selectedIndex = loop;
    draw();
  });
  followWidth(pair, draw);
}

module.exports = { mountPercentiles };
