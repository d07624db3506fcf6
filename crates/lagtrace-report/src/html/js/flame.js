// The two flamegraphs, with the root at the top. A click zooms to a frame.
'use strict';

const { button, element, hideTooltip, moveWithArrows, showTooltip } = require('./dom.js');
const { duration, percent } = require('./format.js');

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
    this.readout = element('span', 'Click a frame to zoom in, and one above it to zoom out. Arrow keys, Enter and Esc work too.');

    moveWithArrows(this.root, (from, key) => this.neighbour(this.drawn.get(from), key)?.box);
    this.root.onpointermove = (event) => showTooltip(event, this.describe(event.target));
    this.root.onpointerleave = hideTooltip;
    this.root.addEventListener('focusin', ({ target }) => (this.readout.textContent = this.describe(target).join(': ')));
    this.root.onkeydown = ({ key }) => void (key === 'Escape' && this.zoomTo(this.top).focus());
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
    return node ? [node.label, `${duration(node.total)}, ${percent(node.total / this.top.node.total)} of all`] : [];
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
      frame.box = button('', () => this.zoomTo(frame).focus(), { style, tabindex: frame === chosen ? 0 : -1 }, frame.node.label);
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
    this.root.style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
    this.root.replaceChildren(boxes);
    return box;
  }
}

/**
 * @param {HTMLElement} section
 * @param {import('./data.js').Data} data
 */
function mountFlames(section, data) {
  GRAPHS.forEach(([title, meaning, whenEmpty], index) => {
    const graph = data.flames[index].length > 0 ? new FlameGraph(data.flames[index]) : null;
    section.append(element('div.card',
      element('h3', title, element('span.note', graph ? meaning : whenEmpty)),
      graph && element('div.scrolls', graph.root),
      graph && element('div.legend', graph.readout),
    ));
  });
}

module.exports = { mountFlames };
