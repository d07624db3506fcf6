// Builds the page's elements. Strings only ever become text nodes, so no name can become markup.
'use strict';

/** @typedef {Node | string | null | false | undefined} Child */
/** @typedef {Record<string, string | number | boolean>} Attributes */

/**
 * @template {Element} Made
 * @param {Made} made
 * @param {string[]} classes
 * @param {(Child | Attributes)[]} parts
 */
function fill(made, classes, parts) {
  if (classes.length > 0) made.classList.add(...classes);
  for (const part of parts) {
    if (typeof part === 'string' || part instanceof Node) made.append(part);
    else if (part) for (const name in part) made.setAttribute(name, String(part[name]));
  }
  return made;
}

/**
 * @param {string} selector A tag and its classes, as in `p.note`.
 * @param {...(Child | Attributes)} parts
 */
function element(selector, ...parts) {
  const [tag, ...classes] = selector.split('.');
  return fill(document.createElement(tag), classes, parts);
}

/**
 * Like `element`, for SVG.
 * @param {string} selector
 * @param {...(Child | Attributes)} parts
 */
function shape(selector, ...parts) {
  const [tag, ...classes] = selector.split('.');
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), classes, parts);
}

/**
 * An SVG picture that can shrink to the width of a printed page.
 * @param {number} width
 * @param {number} height
 * @param {...(Child | Attributes)} parts
 */
function picture(width, height, ...parts) {
  return shape('svg', { width, height, viewBox: `0 0 ${width} ${height}` }, ...parts);
}

/**
 * @param {string} selector The classes, as in `.link`.
 * @param {() => void} onClick
 * @param {...(Child | Attributes)} parts
 */
function button(selector, onClick, ...parts) {
  const made = element(`button${selector}`, ...parts);
  made.onclick = onClick;
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * A dot in the colour that the style sheet has for a name.
 * @param {string} color
 */
function swatch(color) {
  return element('i.swatch', { style: `background: var(--${color})` });
}

/**
 * Buttons of which one is pressed, at first the first.
 * @param {string} label
 * @param {string[]} names
 * @param {(index: number) => void} onChoose
 */
function switcher(label, names, onChoose) {
  /** @param {number} chosen */
  const press = (chosen) => buttons.forEach((each, index) => (each.ariaPressed = String(index === chosen)));
  const buttons = names.map((name, index) => button('', () => (press(index), onChoose(index)), name));
  press(0);
  return element('div.switcher', { role: 'group', 'aria-label': label }, ...buttons);
}

/**
 * Makes a group of buttons one stop for the Tab key, within which the arrow keys move.
 * @param {HTMLElement} group
 * @param {(from: HTMLElement, key: string) => Element | null | undefined} neighbour
 */
function moveWithArrows(group, neighbour) {
  group.addEventListener('focusin', ({ target }) => {
    for (const stop of group.querySelectorAll('[tabindex="0"]')) stop.setAttribute('tabindex', '-1');
    /** @type {HTMLElement} */ (target).tabIndex = 0;
  });
  group.addEventListener('keydown', (event) => {
    const next = neighbour(/** @type {HTMLElement} */ (event.target), event.key);
    if (next instanceof HTMLElement) {
      event.preventDefault();
      next.focus();
    }
  });
}

/**
 * Calls `draw` now, and whenever the element's width changes.
 * @param {HTMLElement} host
 * @param {(width: number) => void} draw
 */
function followWidth(host, draw) {
  let width = host.clientWidth;
  draw(width);
  new ResizeObserver(() => {
    if (host.clientWidth !== width) requestAnimationFrame(() => draw((width = host.clientWidth)));
  }).observe(host);
}

/**
 * Shows lines of text beside a point of the window, or hides them if there are none.
 * @param {{clientX: number, clientY: number}} point
 * @param {string[]} [lines]
 */
function showTooltip({ clientX, clientY }, lines = []) {
  const tooltip = byId('tooltip');
  tooltip.hidden = lines.length === 0;
  tooltip.replaceChildren(...lines.map((line) => element('div', line)));
  const { clientWidth, clientHeight } = document.documentElement;
  const isLow = clientY + tooltip.offsetHeight + 24 > clientHeight;
  const x = Math.max(4, Math.min(clientX + 12, clientWidth - tooltip.offsetWidth - 8));
  tooltip.style.translate = `${x}px ${isLow ? clientY - tooltip.offsetHeight - 10 : clientY + 16}px`;
}

function hideTooltip() {
  byId('tooltip').hidden = true;
}

module.exports = {
  element, shape, picture, button, byId, swatch, switcher, moveWithArrows, followWidth, showTooltip, hideTooltip,
};
