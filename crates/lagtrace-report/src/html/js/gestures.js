// Turns the mouse, the wheel and the keys into moves of the timeline.
'use strict';

const { hideTooltip, showTooltip } = require('./dom.js');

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
    canvas.style.cursor = hit?.key ? 'pointer' : '';
    showTooltip(event, hit?.lines);
  };
  canvas.onpointerup = (event) => {
    if (press && !press.isDrag) timeline.select(timeline.hitAt(event)?.key);
    press = null;
  };
  canvas.onpointercancel = () => (press = null);
  canvas.onpointerleave = hideTooltip;
  canvas.ondblclick = (event) => {
    const block = timeline.hitAt(event)?.block;
    const { from, to } = block ? { from: block.start, to: block.end } : (timeline.focus ?? view);
    // What already fills the view is not framed again, as that would zoom out.
    if (to - from < view.span / 2) view.frame(from, to);
    else view.zoom(1 / 3, event.offsetX);
  };
}

/** @param {import('./timeline.js').Timeline} timeline */
function listenToWheel({ canvas, view }) {
  /** @param {WheelEvent} event */
  const onWheel = (event) => {
    hideTooltip();
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [dx, dy] = [event.deltaX * scale, event.deltaY * scale];
    // A pinch comes as a wheel with Ctrl, in small steps. The plain wheel is the page's.
    if (event.ctrlKey || event.metaKey) view.zoom(Math.exp(dy / (Math.abs(dy) < 50 ? 100 : 300)), event.offsetX);
    else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) view.pan(dx || dy);
    else return;
    event.preventDefault();
  };
  canvas.addEventListener('wheel', onWheel, { passive: false });
}

/** @param {import('./timeline.js').Timeline} timeline */
function listenToKeys(timeline) {
  const { section, canvas, view, names } = timeline;
  /** @type {[keys: string[], action: () => void][]} */
  const bindings = [
    [['+', '=', 'w'], () => timeline.zoom(1 / 2)],
    [['-', 's'], () => timeline.zoom(2)],
    [['arrowleft', 'a'], () => view.pan(-view.width / 6)],
    [['arrowright', 'd'], () => view.pan(view.width / 6)],
    [['0'], () => view.showAll()],
    [['n'], () => timeline.inspector.step(1)],
    [['p'], () => timeline.inspector.step(-1)],
    [['j'], () => timeline.stepThroughCallbacks(1)],
    [['k'], () => timeline.stepThroughCallbacks(-1)],
    [['escape'], () => timeline.select()],
  ];
  /** @type {typeof bindings} These scroll the page unless the canvas has the focus. */
  const onCanvas = [
    [['arrowup'], () => (names.scrollTop -= 60)],
    [['arrowdown'], () => (names.scrollTop += 60)],
    [['home'], () => view.showAll()],
  ];
  addEventListener('keydown', (event) => {
    const { top, bottom } = section.getBoundingClientRect();
    const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    const isTaken = event.defaultPrevented || isTyping || event.ctrlKey || event.metaKey || event.altKey;
    if (isTaken || bottom < 0 || top > innerHeight) return;
    const usable = event.target === canvas ? [...bindings, ...onCanvas] : bindings;
    const [, action] = usable.find(([keys]) => keys.includes(event.key.toLowerCase())) ?? [];
    if (action) {
      event.preventDefault();
      action();
    }
  });
}

module.exports = { listenToPointer, listenToWheel, listenToKeys };
