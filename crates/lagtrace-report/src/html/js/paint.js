// Draws the timeline on its canvas.
'use strict';

const { blocksBetween } = require('./data.js');
const { readyWord } = require('./focus.js');
const { duration, timeTicks, workLabel } = require('./format.js');
const { color } = require('./theme.js');

/** @import {Block, Delay} from './data.js' */
/** @import {LaidLane, Row} from './lanes.js' */

const AXIS_HEIGHT = 28;
const FONT = '11.5px system-ui, sans-serif';
/** The opacity of what the selection does not light up. */
const DIMMED = 0.45;

class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {import('./data.js').Data} data
   * @param {import('./view.js').View} view
   */
  constructor(canvas, data, view) {
    this.canvas = canvas;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.data = data;
    this.view = view;
  }

  /**
   * @param {LaidLane[]} lanes
   * @param {number} scroll How far the lanes are scrolled.
   * @param {import('./focus.js').Focus} [focus]
   */
  paint(lanes, scroll, focus) {
    const { canvas, pen, view } = this;
    const height = canvas.clientHeight;
    [canvas.width, canvas.height] = [view.width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    [pen.font, pen.textBaseline] = [FONT, 'middle'];
    this.axis(height);

    pen.beginPath();
    pen.rect(0, AXIS_HEIGHT, view.width, height);
    pen.clip();
    pen.translate(0, AXIS_HEIGHT - scroll);
    const isFocusInView = focus && focus.to >= view.from && focus.from <= view.to;
    for (const lane of lanes) {
      if (lane.top + lane.height > scroll && lane.top < scroll + height) {
        this.lane(lane, isFocusInView ? focus : undefined);
      }
    }
  }

  /** @param {number} height */
  axis(height) {
    for (const [time, label] of timeTicks(this.data.clock, this.view.from, this.view.to, this.view.width)) {
      const x = Math.round(this.view.x(time));
      this.box('grid', x, 8, 1, height);
      const fits = x + this.pen.measureText(label).width + 10 < this.view.width;
      if (fits) this.text(label, 'muted', x + 5, AXIS_HEIGHT / 2 + 1, Infinity);
    }
  }

  /**
   * @param {LaidLane} lane
   * @param {import('./focus.js').Focus} [focus]
   */
  lane(lane, focus) {
    this.box('line', 0, lane.top, this.view.width, 1);
    const { start, detailFrom } = this.data.lanes[lane.loop];
    if (detailFrom > start) this.dropped(lane, start, detailFrom);
    const ownFocus = focus?.loop === lane.loop ? focus : undefined;
    if (ownFocus && (ownFocus.delay || !ownFocus.block)) {
      const [x, width] = this.extent(ownFocus.from, ownFocus.to);
      this.box(ownFocus.stall ? 'stall-wash' : 'victim-wash', x, lane.top + 1, width, lane.height - 1);
    }
    for (const row of lane.rows) {
      if (row.kind === 'stalls') this.stalls(row, focus?.stall);
      else if (row.kind === 'requests') this.requests(row, focus?.request);
      else if (row.kind === 'victims') this.victims(lane, row, ownFocus?.delay);
      else this.blocks(row, focus && ((block) => focus.lights(block, lane.loop, row.kind === 'pool')));
    }
    if (ownFocus?.delay) this.deadline(lane, ownFocus.delay);
  }

  /**
   * @param {LaidLane} lane
   * @param {number} from
   * @param {number} to
   */
  dropped(lane, from, to) {
    const [left, width] = this.extent(from, to);
    for (let x = left; x < left + width; x += 6) this.box('grid', x, lane.top + 1, 3, lane.height - 1);
    const x = Math.max(0, left);
    // The row of callbacks is the one that is empty here.
    const { top, height } = lane.rows.find(({ kind }) => kind === 'callbacks') ?? lane;
    const words = 'Detail was dropped here; the worst stalls and delays remain';
    this.text(words, 'muted', x + 8, top + height / 2, left + width - x - 16);
  }

  /**
   * @param {Row} row
   * @param {import('./data.js').Stall} [selected]
   */
  stalls(row, selected) {
    for (const stall of row.stalls) {
      const [x, width] = this.extent(stall.start, stall.start + stall.duration);
      this.pen.globalAlpha = selected && selected !== stall ? DIMMED : 1;
      this.bar('stall', x, Math.max(2, width), row, () => `${duration(stall.duration)} · ${stall.cause}`);
    }
    this.pen.globalAlpha = 1;
  }

  /**
   * @param {Row} row
   * @param {import('./data.js').Request} [selected]
   */
  requests(row, selected) {
    for (const request of row.requests.toSorted((a, b) => Number(a === selected) - Number(b === selected))) {
      const [x, width] = this.extent(request.start, request.start + request.latency);
      this.pen.globalAlpha = selected && selected !== request ? DIMMED : 1;
      this.bar('request', x, Math.max(2, width), row, () => `${request.route} · ${duration(request.latency)}`);
    }
    this.pen.globalAlpha = 1;
  }

  /**
   * A block that is wide enough is a bar. The others add up to a column in each pixel, which is
   * as high as the loop was busy there.
   * @param {Row} row
   * @param {(block: Block) => boolean} [isLit] Without it, nothing is selected.
   */
  blocks(row, isLit) {
    const { pen, view, data } = this;
    const busy = new Float32Array(Math.ceil(view.width));
    /** @type {{block: Block, share: number}[]} */
    const owners = [];
    /** @param {Block} block */
    const colorOf = (block) => (row.kind === 'gc' || row.kind === 'pool' ? row.kind : data.phases[block.phase]);

    for (const block of blocksBetween(row.blocks, view.from, view.to)) {
      const [left, width] = this.extent(block.start, block.end);
      if (block.count === 1 && width >= 2) {
        const lit = isLit?.(block);
        pen.globalAlpha = lit === false ? DIMMED : 1;
        const label = () => (block.work === null ? colorOf(block) : workLabel(data.works[block.work]));
        this.bar(colorOf(block), left, width, row, label, lit && block.work !== null);
        continue;
      }
      const density = 1 - block.idle / Math.max(1, block.end - block.start);
      for (let x = Math.max(0, Math.floor(left)); x <= left + width && x < busy.length; x++) {
        const share = density * (Math.min(x + 1, left + width) - Math.max(x, left));
        busy[x] += share;
        if (!owners[x] || share > owners[x].share) owners[x] = { block, share };
      }
    }
    owners.forEach(({ block }, x) => {
      const height = row.kind === 'callbacks' ? row.height * Math.min(1, 0.2 + 0.8 * busy[x]) : row.height;
      const strength = row.kind === 'callbacks' ? 1 : Math.min(1, 0.45 + busy[x]);
      pen.globalAlpha = strength * (isLit?.(block) === false ? DIMMED : 1);
      this.box(colorOf(block), x, row.top + row.height - height, 1, height);
    });
    pen.globalAlpha = 1;
  }

  /**
   * A line for each wait, and a diamond where the victim ran.
   * @param {LaidLane} lane
   * @param {Row} row
   * @param {Delay} [selected]
   */
  victims(lane, row, selected) {
    const { pen, view } = this;
    const middle = row.top + row.height / 2;
    const taken = new Set();
    /** @type {(delay: Delay, size: number) => void} */
    const mark = (delay, size) => {
      const [x, width] = this.extent(delay.ran - delay.late, delay.ran);
      const [ran, spot] = [x + width, Math.round((x + width) / 3)];
      if (taken.has(spot) && delay !== selected) return;
      taken.add(spot);
      this.box('victim', x, middle - size / 8, width, size / 4);
      pen.beginPath();
      for (const [dx, dy] of [[-1, 0], [0, -1], [1, 0], [0, 1]]) pen.lineTo(ran + dx * size, middle + dy * size);
      pen.fill();
    };
    pen.globalAlpha = selected ? 0.55 : 1;
    for (const delay of lane.victims) {
      if (delay.ran >= view.from && delay.ran - delay.late <= view.to) mark(delay, 5);
    }
    pen.globalAlpha = 1;
    if (selected) mark(selected, 8);
  }

  /**
   * @param {LaidLane} lane
   * @param {Delay} delay
   */
  deadline(lane, delay) {
    const [x, width] = this.extent(delay.ran - delay.late, delay.ran);
    for (let y = lane.top + 4; y < lane.top + lane.height; y += 6) this.box('victim', x - 1, y, 1.5, 3.5);
    this.box('victim', x + width - 0.5, lane.top + 4, 1.5, lane.height - 4);

    this.pen.font = `600 ${FONT}`;
    const [before, after] = [readyWord(this.data, delay), `ran ${duration(delay.late)} late`];
    const [widthBefore, widthAfter] = [before, after].map((text) => this.pen.measureText(text).width + 12);
    // Each label goes outside the wait if there is room.
    const right = Math.min(x + width, this.view.width);
    const afterAt = right + widthAfter > this.view.width ? right - widthAfter : right;
    const beforeAt = Math.min(x, afterAt) >= widthBefore ? Math.min(x, afterAt) - widthBefore : x;
    if (x >= 0) this.text(before, 'victim-text', beforeAt + 6, lane.top + 14, Infinity);
    this.text(after, 'victim-text', Math.max(afterAt, beforeAt + widthBefore) + 6, lane.top + 14, Infinity);
    this.pen.font = FONT;
  }

  /**
   * The left edge and the width of a stretch, cut off a little outside the canvas.
   * @param {number} from
   * @param {number} to
   */
  extent(from, to) {
    const [left, right] = [from, to].map((time) => Math.max(-20, Math.min(this.view.x(time), this.view.width + 20)));
    return [left, right - left];
  }

  /**
   * @param {string} fill
   * @param {number} x
   * @param {number} width
   * @param {Row} row
   * @param {() => string} label
   * @param {boolean} [isOutlined]
   */
  bar(fill, x, width, { top, height }, label, isOutlined) {
    const { pen } = this;
    pen.fillStyle = color(fill);
    pen.beginPath();
    pen.roundRect(x, top, width > 4 ? width - 1 : width, height, width > 8 ? 3 : 0);
    pen.fill();
    if (isOutlined && width > 4) {
      [pen.strokeStyle, pen.lineWidth] = [color('text'), 1.5];
      pen.stroke();
    }
    const left = Math.max(0, x) + 6;
    if (width < 36 || height < 14) return;
    const ink = pen.globalAlpha < 1 ? 'text' : 'on-color';
    pen.globalAlpha = 1;
    this.text(label(), ink, left, top + height / 2 + 0.5, x + width - left - 5);
  }

  /** @type {(fill: string, x: number, y: number, width: number, height: number) => void} */
  box(fill, x, y, width, height) {
    this.pen.fillStyle = color(fill);
    this.pen.fillRect(x, y, width, height);
  }

  /** @type {(text: string, fill: string, x: number, y: number, room: number) => void} */
  text(text, fill, x, y, room) {
    const width = this.pen.measureText(text).width;
    const length = width <= room ? text.length : Math.floor((text.length * room) / width) - 2;
    this.pen.fillStyle = color(fill);
    if (length === text.length) this.pen.fillText(text, x, y);
    else if (length > 2) this.pen.fillText(`${text.slice(0, length)}…`, x, y, room);
  }
}

module.exports = { Painter, AXIS_HEIGHT };
