// The heat map: how many durations of each length there were at each moment.
'use strict';

const { element, followWidth, hideTooltip, shape, showTooltip, switcher } = require('./dom.js');
const { counted, decadeLabel, duration, moment, number, timeTicks } = require('./format.js');

/** @type {{key: import('./data.js').Measure, name: string, noun: string}[]} */
const MEASURES = [
  { key: 'turns', name: 'Turns', noun: 'turn' },
  { key: 'callbacks', name: 'Callbacks', noun: 'callback' },
  { key: 'lateness', name: 'Lateness', noun: 'wait' },
];
const [LEFT, TOP, RIGHT, PLOT_HEIGHT, BOTTOM] = [64, 16, 18, 200, 28];

class HeatMap {
  /**
   * @param {import('./data.js').Data} data
   * @param {(from: number, to: number) => void} onPick
   */
  constructor(data, onPick) {
    this.data = data;
    this.measure = MEASURES[0];
    this.width = 0;
    this.column = 0;
    this.cursor = shape('rect.cursor', { y: TOP, height: PLOT_HEIGHT });
    this.scale = element('span.heat-scale');
    this.readout = element('span.help', { 'aria-live': 'polite' }, 'Click a column, or use ← → and Enter, to see it on the timeline');
    this.root = element('div.heat', { tabindex: 0, role: 'application', 'aria-label': 'Heat map' });

    const pick = () => onPick(this.timeOf(this.column), this.timeOf(this.column + 1));
    this.root.onpointermove = (event) => showTooltip(event, this.pointAt(event));
    this.root.onpointerleave = hideTooltip;
    this.root.onclick = (event) => (this.pointAt(event), hideTooltip(), pick());
    this.root.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (event.key === 'Enter') pick();
      if (!step) return;
      event.preventDefault();
      this.moveTo(this.column + step);
      this.readout.textContent = this.describeColumn();
    };
  }

  get columns() {
    return this.data.heat[this.measure.key];
  }

  /** High enough to show the threshold, so that a healthy run looks it. */
  get rowCount() {
    return Math.max(Math.ceil(Math.log2(this.data.threshold / 1000 + 1)) + 3, ...this.columns.map((it) => it.length));
  }

  get cellWidth() {
    return Math.max(1, this.width - LEFT - RIGHT) / this.columns.length;
  }

  /**
   * The least duration that a row holds.
   * @param {number} row
   */
  floorOf(row) {
    return row === 0 ? 0 : this.data.heat.firstRow * 2 ** (row - 1);
  }

  /** @param {number} column */
  timeOf(column) {
    return this.data.heat.start + column * this.data.heat.columnWidth;
  }

  /** @param {number} column */
  moveTo(column) {
    this.column = Math.max(0, Math.min(column, this.columns.length - 1));
    this.cursor.setAttribute('x', String(LEFT + this.column * this.cellWidth));
    this.cursor.setAttribute('width', String(this.cellWidth));
  }

  /**
   * Moves the cursor to the pointer, and describes the cell there.
   * @param {MouseEvent} event
   */
  pointAt({ clientX, clientY }) {
    const { left, top } = this.root.getBoundingClientRect();
    this.moveTo(Math.floor((clientX - left - LEFT) / this.cellWidth));
    const row = Math.floor((1 - (clientY - top - TOP) / PLOT_HEIGHT) * this.rowCount);
    const count = this.columns[this.column][row];
    if (!count) return [];
    const range = `of ${duration(this.floorOf(row))} to ${duration(this.floorOf(row + 1))}`;
    return [`${counted(count, this.measure.noun)} ${range}`, this.columnTime()];
  }

  columnTime() {
    return [0, 1].map((it) => moment(this.timeOf(this.column + it), this.data.heat.columnWidth / 2)).join(' to ');
  }

  describeColumn() {
    const cells = this.columns[this.column];
    const count = counted(cells.reduce((sum, it) => sum + it, 0), this.measure.noun);
    const longest = cells.length > 0 ? `, all under ${duration(this.floorOf(cells.length))}` : '';
    return `${this.columnTime()}: ${count}${longest}`;
  }

  draw() {
    const { columns, rowCount, cellWidth, width } = this;
    const cellHeight = PLOT_HEIGHT / rowCount;
    const most = Math.max(1, ...columns.flat());
    /** @param {number} nanoseconds */
    const yOf = (nanoseconds) => TOP + PLOT_HEIGHT - (Math.log2(nanoseconds / this.data.heat.firstRow) + 1) * cellHeight;
    /** @type {(kind: string, y: number) => SVGElement} */
    const rule = (kind, y) => shape(`line.${kind}`, { x1: LEFT, x2: width - RIGHT, y1: y, y2: y });
    const parts = [];

    for (let exponent = 3; 10 ** exponent <= this.floorOf(rowCount); exponent++) {
      const y = yOf(10 ** exponent);
      parts.push(rule('grid', y), shape('text.left', { x: LEFT - 8, y }, decadeLabel(exponent)));
    }
    const [from, to] = [this.timeOf(0), this.timeOf(columns.length)];
    for (const [time, label] of timeTicks(from, to, width - LEFT - RIGHT)) {
      const x = LEFT + ((time - from) / (to - from)) * cellWidth * columns.length;
      if (x < width - 30) parts.push(shape('text.below', { x, y: TOP + PLOT_HEIGHT + 15 }, label));
    }
    columns.forEach((cells, column) => cells.forEach((count, row) => {
      if (count === 0) return;
      parts.push(shape(this.floorOf(row + 0.5) > this.data.threshold ? 'rect.cell.over' : 'rect.cell', {
        x: LEFT + column * cellWidth,
        y: TOP + PLOT_HEIGHT - (row + 1) * cellHeight,
        width: cellWidth - (cellWidth > 4 ? 1 : 0),
        height: cellHeight - 1,
        style: `--share: ${Math.round((100 * Math.log(count)) / Math.log(Math.max(2, most)))}%`,
      }));
    }));
    if (this.data.threshold >= 1000) parts.push(rule('threshold', yOf(this.data.threshold)));

    this.root.replaceChildren(shape('svg', { width, height: TOP + PLOT_HEIGHT + BOTTOM }, ...parts, this.cursor));
    this.scale.replaceChildren('1', element('i'), `${number(most)} in a cell`);
    this.moveTo(this.column);
  }
}

/**
 * @param {HTMLElement} section
 * @param {import('./data.js').Data} data
 * @param {import('./timeline.js').Timeline} timeline
 */
function mountHeat(section, data, timeline) {
  const map = new HeatMap(data, (from, to) => {
    timeline.view.frame(from, to);
    timeline.reveal();
  });
  const since = data.heat.start > data.start ? `, from ${moment(data.heat.start, 1e6)} on` : '';
  section.firstElementChild?.append(
    element('span.note', `How long things took, over time${since}`),
    switcher('Measure', MEASURES.map(({ name }) => name), (index) => {
      map.measure = MEASURES[index];
      map.draw();
    }),
  );
  const threshold = element('span', element('i.dashes'), `${duration(data.threshold)} threshold`);
  section.append(element('div.card', map.root, element('div.legend', map.scale, threshold, map.readout)));
  followWidth(map.root, (width) => {
    map.width = width;
    map.draw();
  });
}

module.exports = { mountHeat };
