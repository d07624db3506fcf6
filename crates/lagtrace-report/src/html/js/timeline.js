// The timeline: a lane for each loop, and below it the details of what is selected.
'use strict';

const { blocksBetween } = require('./data.js');
const { button, element, followWidth, swatch } = require('./dom.js');
const { CALLBACKS, focusOf, keyOfBlock } = require('./focus.js');
const { moment, timeOfDay } = require('./format.js');
const { listenToKeys, listenToPointer, listenToWheel } = require('./gestures.js');
const { Inspector } = require('./inspector.js');
const { hitTest, layOut } = require('./lanes.js');
const { AXIS_HEIGHT, Painter } = require('./paint.js');
const { onThemeChange } = require('./theme.js');
const { View, withMargins } = require('./view.js');

/** @import {Focus} from './focus.js' */

const ROW_NAMES = {
  stalls: 'stalls', requests: 'slowest requests', phases: 'phases', callbacks: 'callbacks', victims: 'late', gc: 'gc', pool: 'pool',
};
const HELP = 'Ctrl-scroll or + − to zoom · drag or ← → to move · 0 for all · N and P through the list · J and K through callbacks';

class Timeline {
  /**
   * @param {HTMLElement} section
   * @param {import('./data.js').Data} data
   * @param {import('./state.js').State} state
   */
  constructor(section, data, state) {
    this.section = section;
    this.data = data;
    this.state = state;
    this.lanes = layOut(data);
    this.view = new View(data.start, data.end, () => state.adjust({ view: textOf(this.view.from, this.view.to) }));
    /** @type {Focus | undefined} */
    this.focus = undefined;
    /** @type {string | undefined} */
    this.key = undefined;
    this.frameRequest = 0;
    this.canvas = /** @type {HTMLCanvasElement} */ (
      element('canvas', { tabindex: 0, role: 'application', 'aria-label': `Timeline. ${HELP}` })
    );
    this.names = element('div.lane-names', { tabindex: -1 }, ...this.lanes.map((lane) => this.nameOf(lane)));
    this.range = element('output.note');
    this.times = element('span.note.times');
    this.painter = new Painter(this.canvas, data, this.view);
    this.inspector = new Inspector(data, (focus) => this.show(focus));

    const stage = element('div.stage', this.canvas);
    section.firstElementChild?.append(this.times, this.range, this.controls());
    section.append(element('div.card',
      element('div.lanes', { style: `--axis: ${AXIS_HEIGHT}px` }, this.names, stage),
      element('div.legend', ...this.legend(), element('span.help', HELP)),
      this.inspector.root,
    ));
    this.names.onscroll = () => this.redraw();
    // A page that is being printed gets no further frame.
    onThemeChange(() => this.paint());
    [listenToPointer, listenToWheel, listenToKeys].forEach((listen) => listen(this));
    state.follow(() => this.takeState());
    followWidth(stage, (width) => {
      this.view.width = Math.max(1, width);
      this.paint();
    });
  }

  takeState() {
    const { select = this.data.firstKey ?? '', view = '' } = this.state.fields;
    const [from, to] = view.split(',').map(parseFloat);
    if (Number.isFinite(to - from)) this.view.set(from, to);
    else this.view.set(this.view.start, this.view.end);
    if (select !== this.key) {
      [this.key, this.focus] = [select, focusOf(this.data, select)];
      this.inspector.describe(this.focus);
      this.scrollToSelection();
    }
    this.redraw();
  }

  /** @param {import('./lanes.js').LaidLane} lane */
  nameOf({ loop, top, height, rows }) {
    const firstOfEach = rows.filter((row, index) => row.kind !== rows[index - 1]?.kind);
    const label = this.data.labels[loop];
    return element('div', { style: `height: ${height}px` },
      element('b', { title: label }, label),
      ...firstOfEach.map((row) =>
        element('span', { style: `top: ${row.top - top}px; line-height: ${row.height}px` }, ROW_NAMES[row.kind])),
    );
  }

  controls() {
    return element('div.switcher',
      button('', () => this.zoom(2), { 'aria-label': 'Zoom out' }, '−'),
      button('', () => this.zoom(1 / 2), { 'aria-label': 'Zoom in' }, '+'),
      button('', () => this.view.showAll(), 'Show all'),
    );
  }

  legend() {
    const seen = new Set(this.data.percentiles.flatMap((plots) => plots.phases.map((curve) => curve.name)));
    return this.data.phases.filter((name) => seen.has(name)).map((name) => element('span', swatch(name), name));
  }

  /** @param {MouseEvent} event */
  hitAt({ offsetX, offsetY }) {
    if (offsetY < AXIS_HEIGHT) return undefined;
    return hitTest(this.data, this.lanes, this.view, offsetX, offsetY - AXIS_HEIGHT + this.names.scrollTop);
  }

  /**
   * Zooms about the selection if that is in view, or else about the middle.
   * @param {number} factor
   */
  zoom(factor) {
    const x = this.focus ? this.view.x((this.focus.from + this.focus.to) / 2) : -1;
    this.view.zoom(factor, x >= 0 && x <= this.view.width ? x : undefined);
  }

  /** @param {string} [key] */
  select(key = '') {
    this.state.go({ select: key });
  }

  /**
   * Selects something and zooms to it.
   * @param {Focus} focus
   */
  show(focus) {
    this.state.go({ select: focus.key, view: textOf(...withMargins(focus.from, focus.to)) });
  }

  /**
   * Brings the reader here from another part of the page.
   * @param {Focus | {from: number, to: number, key?: undefined} | undefined} target A selection, or just a stretch.
   */
  reveal(target) {
    if (!target) return;
    this.state.go({ section: 'timeline', select: target.key ?? '', view: textOf(...withMargins(target.from, target.to)) });
    this.scrollToSelection();
    this.canvas.focus({ preventScroll: true });
  }

  /**
   * Selects the callback after or before the selection on its lane, or else the first in view.
   * @param {1 | -1} direction
   */
  stepThroughCallbacks(direction) {
    const { focus, view, data } = this;
    const loop = focus?.loop ?? this.lanes[0].loop;
    const { callbacks } = data.lanes[loop];
    const ran = focus?.delay?.ran;
    const current = callbacks.findIndex((block) => block === focus?.block || (block.start === ran && block.late > 0));
    const [first] = blocksBetween(callbacks, (focus?.from ?? view.from) + 1, Infinity);
    const block = current < 0 ? first : callbacks[current + direction];
    if (!block) return;
    this.select(keyOfBlock(data, block, loop, CALLBACKS));
    if (block.end < view.from || block.start > view.to) view.pan(view.x(block.start) - view.width / 2);
  }

  /** Brings the selection's lane into view, from its name on. */
  scrollToSelection() {
    const lane = this.lanes.find(({ loop }) => loop === this.focus?.loop);
    const { scrollTop, clientHeight } = this.names;
    if (lane && (lane.top < scrollTop || lane.top + lane.height > scrollTop + clientHeight)) this.names.scrollTop = lane.top;
  }

  redraw() {
    this.frameRequest ||= requestAnimationFrame(() => this.paint());
  }

  paint() {
    const { from, to, span } = this.view;
    cancelAnimationFrame(this.frameRequest);
    this.frameRequest = 0;
    this.range.textContent = `${moment(from, span / 100)} to ${moment(Math.min(to, this.data.end), span / 100)}`;
    this.times.textContent = `${timeOfDay(this.data.clock, from, span / 10)} ·`;
    this.painter.paint(this.lanes, this.names.scrollTop, this.focus);
  }
}

/** @type {(from: number, to: number) => string} */
const textOf = (from, to) => `${Math.round(from)},${Math.round(to)}`;

module.exports = { Timeline };
