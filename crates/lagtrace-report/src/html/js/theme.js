// Light and dark. The page follows the system until the button is pressed, and always prints light.
'use strict';

const { element } = require('./dom.js');

const STORAGE_KEY = 'lagtrace-theme';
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
    const chosen = isDark() ? 'light' : 'dark';
    document.documentElement.style.colorScheme = chosen;
    withStorage((storage) => storage.setItem(STORAGE_KEY, chosen));
    update();
  };
  withStorage((storage) => (document.documentElement.style.colorScheme = storage.getItem(STORAGE_KEY) ?? ''));
  systemIsDark.onchange = update;
  matchMedia('print').onchange = update;
  update();
}

/**
 * A sandboxed page, as CI systems serve it, has no storage, and then the choice is not kept.
 * @param {(storage: Storage) => void} use
 */
function withStorage(use) {
  try {
    use(localStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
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
