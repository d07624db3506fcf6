// Light and dark. The page follows the system until the button is pressed.
'use strict';

const { element } = require('./dom.js');

const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
/** @type {(() => void)[]} */
const listeners = [];
/** @type {Map<string, string>} */
const colors = new Map();

function isDark() {
  const chosen = document.documentElement.style.colorScheme;
  return chosen ? chosen === 'dark' : systemIsDark.matches;
}

/** @param {HTMLElement} button */
function mountThemeButton(button) {
  function update() {
    button.textContent = isDark() ? 'Light theme' : 'Dark theme';
    colors.clear();
    listeners.forEach((listener) => listener());
  }
  button.onclick = () => {
    document.documentElement.style.colorScheme = isDark() ? 'light' : 'dark';
    update();
  };
  systemIsDark.onchange = update;
  update();
}

/** @param {() => void} listener */
function onThemeChange(listener) {
  listeners.push(listener);
}

/**
 * One of the style sheet's colours as it is now, for a canvas.
 * @param {string} name
 */
function color(name) {
  if (!colors.has(name)) {
    const probe = document.body.appendChild(element('i', { hidden: '', style: `color: var(--${name})` }));
    colors.set(name, getComputedStyle(probe).color);
    probe.remove();
  }
  return colors.get(name) ?? '';
}

module.exports = { mountThemeButton, onThemeChange, color };
