// The timeline: a lane for each loop, and below it the details of what is selected.
'use strict';

const { button, element, followWidth, swatch } = require('./dom.js');
const { moment } = require('./format.js');
const { listenToKeys, listenToPointer, listenToWheel } = require('./gestures.js');
const { Inspector } = require('./inspector.js');
const { hitTest, layOut } = require('./lanes.js');
const { AXIS_HEIGHT, Painter } = require('./paint.js');
const { onThemeChange } = require('./theme.js');
const { View } = require('./view.js');

/** @import {Focus} from './focus.js' */

const ROW_NAMES = { stalls: 'stalls', phases: 'phases', callbacks: 'callbacks', victims: 'late', gc: 'gc', pool: 'pool' };
const HELP = 'Scroll or + − to zoom · drag or ← → to move · 0 for all · N and P for the next and previous';

class Timeline {
  /**
   * @param {HTMLElement} section
   * @param {import('./data.js').Data} data
   */
  constructor(section, data) {
    this.section = section;
    this.data = data;
    this.lanes = layOut(data);
    this.view = new View(data.start, data.end, () => this.redraw());
    /** @type {Focus | undefined} */
    this.focus = undefined;
    this.frameRequest = 0;
    this.canvas = /** @type {HTMLCanvasElement} */ (
      element('canvas', { tabindex: 0, role: 'application', 'aria-label': `Timeline. ${HELP}` })
    );
    this.names = element('div.lane-names', { tabindex: -1 }, ...this.lanes.map((lane) => this.nameOf(lane)));
    this.range = element('output.note');
    this.painter = new Painter(this.canvas, data, this.view);
    this.inspector = new Inspector(data, (focus) => this.show(focus));

    const stage = element('div.stage', this.canvas);
    section.firstElementChild?.append(this.range, this.controls());
    section.append(element('div.card',
      element('div.lanes', { style: `--axis: ${AXIS_HEIGHT}px` }, this.names, stage),
      element('div.legend', ...this.legend(), element('span.help', HELP)),
      this.inspector.root,
    ));
    this.names.onscroll = () => this.redraw();
    onThemeChange(() => this.redraw());
    [listenToPointer, listenToWheel, listenToKeys].forEach((listen) => listen(this));
    this.select(this.inspector.worst());
    this.scrollToSelection();
    followWidth(stage, (width) => {
      this.view.width = Math.max(1, width);
      this.paint();
    });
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

  /** @param {Focus | undefined} focus */
  select(focus) {
    this.focus = focus;
    this.inspector.describe(focus);
    this.redraw();
  }

  /**
   * Selects something and zooms to it.
   * @param {Focus} focus
   */
  show(focus) {
    this.select(focus);
    this.view.frame(focus.from, focus.to);
    this.scrollToSelection();
  }

  scrollToSelection() {
    const lane = this.lanes.find(({ loop }) => loop === this.focus?.loop);
    if (lane) this.names.scrollTop = lane.top + (lane.height - this.names.clientHeight) / 2;
  }

  /**
   * Brings the reader here from another part of the page.
   * @param {Focus} [focus]
   */
  reveal(focus) {
    if (focus) this.show(focus);
    this.section.scrollIntoView();
    this.canvas.focus({ preventScroll: true });
  }

  redraw() {
    this.frameRequest ||= requestAnimationFrame(() => this.paint());
  }

  paint() {
    const { from, to, span } = this.view;
    cancelAnimationFrame(this.frameRequest);
    this.frameRequest = 0;
    this.range.textContent = `${moment(from, span / 100)} to ${moment(Math.min(to, this.data.end), span / 100)}`;
    this.painter.paint(this.lanes, this.names.scrollTop, this.focus);
  }
}

module.exports = { Timeline };
