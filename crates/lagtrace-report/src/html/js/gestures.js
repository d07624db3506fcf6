// Turns the mouse, the wheel and the keys into moves of the timeline.
'use strict';

const { hideTooltip, showTooltip } = require('./dom.js');

/** A wheel that turns this soon after the page moved is still scrolling the page. */
const SCROLL_PAUSE_MS = 400;
/** A press that moves further than this many pixels is a drag. */
const SLACK = 4;

/** @param {import('./timeline.js').Timeline} timeline */
function listenToPointer(timeline) {
  const { canvas, view, names } = timeline;
  /** @type {{x: number, y: number, isDrag: boolean} | null} */
  let press = null;

  canvas.onpointerdown = (event) => {
    press = event.button === 0 ? { x: event.clientX, y: event.clientY, isDrag: false } : null;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const [dx, dy] = press ? [press.x - event.clientX, press.y - event.clientY] : [0, 0];
    if (press?.isDrag || Math.hypot(dx, dy) > SLACK) {
      press = { x: event.clientX, y: event.clientY, isDrag: true };
      view.pan(dx);
      names.scrollTop += dy;
      return hideTooltip();
    }
    const hit = timeline.hitAt(event);
    canvas.style.cursor = hit?.focus ? 'pointer' : '';
    showTooltip(event, hit?.lines);
  };
  canvas.onpointerup = (event) => {
    if (press && !press.isDrag) timeline.select(timeline.hitAt(event)?.focus);
    press = null;
  };
  canvas.onpointercancel = () => (press = null);
  canvas.onpointerleave = hideTooltip;
  canvas.ondblclick = (event) => {
    const focus = timeline.hitAt(event)?.focus;
    if (focus) view.frame(focus.from, focus.to);
    else view.zoom(1 / 3, event.offsetX);
  };
}

/** @param {import('./timeline.js').Timeline} timeline */
function listenToWheel({ canvas, view }) {
  let pageMoved = -Infinity;
  addEventListener('wheel', (event) => {
    if (!event.defaultPrevented) pageMoved = event.timeStamp;
    hideTooltip();
  });
  /** @param {WheelEvent} event */
  const onWheel = (event) => {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [dx, dy] = [event.deltaX * scale, event.deltaY * scale];
    const isForThePage = event.timeStamp - pageMoved < SCROLL_PAUSE_MS || (dy > 0 && view.showsAll);
    if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) view.pan(dx || dy);
    else if (event.ctrlKey || !isForThePage) view.zoom(Math.exp(dy / (event.ctrlKey ? 100 : 300)), event.offsetX);
    else return;
    event.preventDefault();
  };
  canvas.addEventListener('wheel', onWheel, { passive: false });
}

/** @param {import('./timeline.js').Timeline} timeline */
function listenToKeys(timeline) {
  const { canvas, view, names } = timeline;
  /** @type {[keys: string[], action: () => void][]} */
  const bindings = [
    [['+', '=', 'w'], () => timeline.zoom(1 / 2)],
    [['-', 's'], () => timeline.zoom(2)],
    [['ArrowLeft', 'a'], () => view.pan(-view.width / 6)],
    [['ArrowRight', 'd'], () => view.pan(view.width / 6)],
    [['ArrowUp'], () => (names.scrollTop -= 60)],
    [['ArrowDown'], () => (names.scrollTop += 60)],
    [['0', 'Home'], () => view.showAll()],
    [['n'], () => timeline.inspector.step(1)],
    [['p'], () => timeline.inspector.step(-1)],
    [['Escape'], () => timeline.select(undefined)],
  ];
  canvas.onkeydown = (event) => {
    const [, action] = bindings.find(([keys]) => keys.includes(event.key)) ?? [];
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  };
}

module.exports = { listenToPointer, listenToWheel, listenToKeys };
