// The two flamegraphs, with the root at the top. A click zooms to a frame.
'use strict';

const { button, element, hideTooltip, moveWithArrows, showTooltip, swatch } = require('./dom.js');
const { duration, meaningOf, percent } = require('./format.js');

/**
 * @typedef {object} Frame
 * @property {import('./data.js').FlameNode} node
 * @property {Frame | undefined} parent
 * @property {Frame[]} children Widest first.
 * @property {HTMLElement} [box] While it is drawn.
 */

const GRAPHS = [
  ['Where the time went', 'A frame is as wide as the time for which it held a loop.', 'No loop was busy.'],
  ['What caused the waiting', 'A frame is as wide as its time multiplied by the victims that waited for it.', 'Nothing had to wait.'],
];
const LEGEND = [
  ['poll', 'phase'], ['request', 'route'], ['work', 'callback'], ['span', 'span'],
  ['user', 'your code'], ['library', 'package'], ['runtime', 'runtime'],
];
const ROW_HEIGHT = 21;
/** A frame with a smaller share of the width is drawn only after zooming in. */
const MIN_SHARE = 0.002;
const MIN_LABELLED_SHARE = 0.03;

class FlameGraph {
  /** @param {import('./data.js').FlameNode[]} nodes */
  constructor(nodes) {
    /** @type {Frame[]} */
    const frames = [];
    for (const node of nodes) {
      const parent = frames[node.parent ?? -1];
      frames.push({ node, parent, children: [] });
      parent?.children.push(frames[frames.length - 1]);
    }
    this.top = frames[0];
    /** @type {Map<EventTarget | null, Frame>} */
    this.drawn = new Map();
    this.root = element('div.flame');
    this.readout = element('span.help', 'Click a frame to zoom in, and one above it to zoom out. Arrow keys, Enter and Esc work too.');

    moveWithArrows(this.root, (from, key) => this.neighbour(this.drawn.get(from), key)?.box);
    this.root.onpointermove = (event) => showTooltip(event, this.describe(event.target));
    this.root.onpointerleave = hideTooltip;
    this.root.addEventListener('focusin', ({ target }) => (this.readout.textContent = this.describe(target).join(': ')));
    this.reset = button('.link', () => this.zoomTo(this.top).focus(), 'Reset zoom');
    this.root.addEventListener('keydown', (event) => {
      if (event.key === 'Escape') this.reset.click();
      if (event.key === 'Escape' || event.key.startsWith('Arrow')) event.preventDefault();
    });
    this.zoomTo(this.top);
  }

  /**
   * @param {Frame | undefined} frame
   * @param {string} key
   */
  neighbour(frame, key) {
    const siblings = frame?.parent?.children ?? [];
    const index = frame ? siblings.indexOf(frame) : 0;
    return { ArrowUp: frame?.parent, ArrowDown: frame?.children[0], ArrowLeft: siblings[index - 1], ArrowRight: siblings[index + 1] }[key];
  }

  /** @param {EventTarget | null} box */
  describe(box) {
    const node = this.drawn.get(box)?.node;
    if (!node) return [];
    const meaning = node.class === 'work' && meaningOf([node.label, null, null, null]);
    const figures = `${duration(node.total)}, ${percent(node.total / this.top.node.total)} of all`;
    return meaning ? [node.label, meaning, figures] : [node.label, figures];
  }

  /**
   * Draws a frame at full width, under its callers, and gives its box.
   * @param {Frame} chosen
   */
  zoomTo(chosen) {
    this.drawn.forEach((frame) => delete frame.box);
    this.drawn.clear();
    const boxes = document.createDocumentFragment();
    let deepest = 0;
    /** @type {(frame: Frame, depth: number, left: number, share: number) => HTMLElement} */
    const place = (frame, depth, left, share) => {
      const style = `top: ${depth * ROW_HEIGHT}px; left: ${100 * left}%; width: ${100 * share}%; --tint: var(--${frame.node.class})`;
      frame.box = button('', () => this.zoomTo(frame).focus({ preventScroll: true }), { style, tabindex: frame === chosen ? 0 : -1 }, frame.node.label);
      frame.box.classList.toggle('narrow', share < MIN_LABELLED_SHARE);
      this.drawn.set(frame.box, frame);
      deepest = Math.max(deepest, depth);
      return boxes.appendChild(frame.box);
    };

    const callers = [];
    for (let caller = chosen.parent; caller; caller = caller.parent) callers.unshift(caller);
    callers.forEach((caller, depth) => place(caller, depth, 0, 1).classList.add('caller'));
    const box = place(chosen, callers.length, 0, 1);
    const queue = [{ frame: chosen, depth: callers.length, left: 0 }];
    for (const { frame, depth, left: first } of queue) {
      let left = first;
      for (const child of frame.children) {
        const share = child.node.total / chosen.node.total;
        if (share < MIN_SHARE) break;
        place(child, depth + 1, left, share);
        queue.push({ frame: child, depth: depth + 1, left });
        left += share;
      }
    }
    // A graph that shrank would pull the page, and the frame with it, from under the pointer.
    this.root.style.height = `${Math.max((deepest + 1) * ROW_HEIGHT, this.root.offsetHeight)}px`;
    this.reset.style.visibility = chosen === this.top ? 'hidden' : '';
    this.root.replaceChildren(boxes);
    return box;
  }
}

/** @param {import('./data.js').FlameNode[]} nodes */
function legendOf(nodes) {
  const drawn = LEGEND.filter(([color, name]) => name === 'phase' || nodes.some((node) => node.class === color));
  return drawn.map(([color, name]) => element('span', swatch(color), name));
}

/**
 * @param {HTMLElement} section
 * @param {import('./data.js').Data} data
 */
function mountFlames(section, data) {
  GRAPHS.forEach(([title, meaning, whenEmpty], index) => {
    const graph = data.flames[index].length > 0 ? new FlameGraph(data.flames[index]) : null;
    section.append(element('div.card',
      element('h3', title, element('span.note', graph ? meaning : whenEmpty), graph?.reset),
      graph && element('div.scrolls', graph.root),
      graph && element('div.legend', ...legendOf(data.flames[index]), graph.readout),
    ));
  });
}

module.exports = { mountFlames };
