// The heat map: how many durations of each length there were at each moment.
'use strict';

const { keyOfCell } = require('./cells.js');
const { element, followWidth, hideTooltip, picture, shape, showTooltip, switcher } = require('./dom.js');
const { focusOf } = require('./focus.js');
const { counted, decadeLabel, duration, number, timeOfDay, timeTicks } = require('./format.js');

/** @type {{key: import('./data.js').Measure, name: string, noun: string}[]} */
const MEASURES = [
  { key: 'turns', name: 'Turns', noun: 'turn' },
  { key: 'callbacks', name: 'Callbacks', noun: 'callback' },
  { key: 'lateness', name: 'Lateness', noun: 'wait' },
];
const [LEFT, TOP, RIGHT, PLOT_HEIGHT, BOTTOM] = [64, 16, 18, 200, 28];
/** A click may miss a cell above the threshold by this many pixels. */
const REACH = 18;

class HeatMap {
  /**
   * @param {import('./data.js').Data} data
   * @param {import('./timeline.js').Timeline['reveal']} onPick
   */
  constructor(data, onPick) {
    this.data = data;
    this.measure = MEASURES[0];
    this.width = 0;
    this.column = 0;
    /** The row of the cell that is pointed at, or -1. */
    this.row = -1;
    this.cursor = shape('rect.cursor', { y: TOP, height: PLOT_HEIGHT });
    this.scale = element('span.heat-scale');
    this.readout = element('span.help', { 'aria-live': 'polite' }, 'Click a cell, or use ← → and Enter, to see it on the timeline');
    this.root = element('div.heat', { tabindex: 0, role: 'application', 'aria-label': 'Heat map' });

    const pick = () => onPick(this.target());
    this.root.onpointermove = (event) => showTooltip(event, this.pointAt(event));
    this.root.onpointerleave = hideTooltip;
    this.root.onclick = (event) => (this.pointAt(event), hideTooltip(), pick());
    this.root.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (event.key === 'Enter') {
        this.row = this.columns[this.column].length - 1;
        pick();
      }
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
    return Math.max(Math.ceil(Math.log2(this.data.threshold / 1000 + 1)) + 3, ...this.columns.map((cells) => cells.length));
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
    const [x, y] = [(clientX - left - LEFT) / this.cellWidth, (1 - (clientY - top - TOP) / PLOT_HEIGHT) * this.rowCount];
    let [column, row] = [Math.floor(x), Math.floor(y)];
    let least = this.columns[column]?.[row] && this.isOver(row) ? 0 : REACH;
    this.columns.forEach((cells, near) => cells.forEach((count, high) => {
      const distance = Math.hypot((near + 0.5 - x) * this.cellWidth, ((high + 0.5 - y) * PLOT_HEIGHT) / this.rowCount);
      if (count > 0 && this.isOver(high) && distance < least) [column, row, least] = [near, high, distance];
    }));
    this.moveTo(column);
    this.row = row;
    const count = this.columns[this.column][row];
    if (!count) return [];
    const range = `of ${duration(this.floorOf(row))} to ${duration(this.floorOf(row + 1))}`;
    return [`${counted(count, this.measure.noun)} ${range}`, this.columnTime()];
  }

  /** @param {number} row */
  isOver(row) {
    return this.floorOf(row + 0.5) > this.data.threshold;
  }

  /** What the cell stands for, or else its column's stretch of time. */
  target() {
    const { data, row } = this;
    const [from, to] = [this.timeOf(this.column), this.timeOf(this.column + 1)];
    if (!this.columns[this.column][row]) return { from, to };
    const cell = { from, to, least: this.floorOf(row), limit: this.floorOf(row + 1) };
    return focusOf(data, keyOfCell(data, this.measure.key, cell) ?? '') ?? { from, to: to + cell.limit };
  }

  columnTime() {
    const { clock, heat } = this.data;
    return [0, 1].map((edge) => timeOfDay(clock, this.timeOf(this.column + edge), heat.columnWidth / 2)).join(' to ');
  }

  describeColumn() {
    const cells = this.columns[this.column];
    const count = counted(cells.reduce((sum, cell) => sum + cell, 0), this.measure.noun);
    const longest = cells.length > 0 ? `, all under ${duration(this.floorOf(cells.length))}` : '';
    return `${this.columnTime()}: ${count}${longest}`;
  }

  /**
   * Of the columns that reach this high, the one with the longest stall or delay.
   * @param {number} height
   */
  worstColumn(height) {
    const { stalls, delays, heat } = this.data;
    const time = this.measure.key === 'lateness' ? delays[0]?.ran : stalls[0]?.start;
    const column = Math.floor((time - heat.start) / heat.columnWidth);
    return this.columns[column]?.length === height ? column : this.columns.findIndex((cells) => cells.length === height);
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
    for (const [time, label] of timeTicks(this.data.clock, from, to, width - LEFT - RIGHT)) {
      const x = LEFT + ((time - from) / (to - from)) * cellWidth * columns.length;
      if (x < width - 30) parts.push(shape('text.below', { x, y: TOP + PLOT_HEIGHT + 15 }, label));
    }
    columns.forEach((cells, column) => cells.forEach((count, row) => {
      if (count === 0) return;
      parts.push(shape(this.isOver(row) ? 'rect.cell.over' : 'rect.cell', {
        x: LEFT + column * cellWidth,
        y: TOP + PLOT_HEIGHT - (row + 1) * cellHeight,
        width: cellWidth - (cellWidth > 4 ? 1 : 0),
        height: cellHeight - 1,
        style: `--share: ${Math.round((100 * Math.log(count)) / Math.log(Math.max(2, most)))}%`,
      }));
    }));
    const height = Math.max(...columns.map((cells) => cells.length));
    if (height === 0) {
      parts.push(shape('text.below.empty', { x: width / 2, y: TOP + PLOT_HEIGHT / 2 }, `No ${this.measure.noun} was recorded here.`));
    } else if (this.isOver(height - 1)) {
      const cx = LEFT + (this.worstColumn(height) + 0.5) * cellWidth;
      parts.push(shape('circle.worst', { cx, cy: TOP + PLOT_HEIGHT - (height - 0.5) * cellHeight, r: 11 }, shape('title', 'The worst')));
    }
    if (this.data.threshold >= 1000) parts.push(rule('threshold', yOf(this.data.threshold)));

    this.root.replaceChildren(picture(width, TOP + PLOT_HEIGHT + BOTTOM, ...parts, this.cursor));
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
  const map = new HeatMap(data, (target) => timeline.reveal(target));
  const since = data.heat.start > data.start ? `, from ${timeOfDay(data.clock, data.heat.start, 1e9)} on` : '';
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
