// The page's one selection and one view. They live in the URL, as in
// `#timeline&select=stall.0&view=100,600`, so that Back, a reload and a pasted link all work.
'use strict';

/**
 * @typedef {object} Fields
 * @property {string} section The part of the page that the reader went to.
 * @property {string} [select] A focus's key, or nothing for no selection. Without it, the worst.
 * @property {string} [view] The first and the last moment that the timeline shows.
 * @property {string} [loop] The loop whose percentiles are shown.
 */

/** Browsers refuse to rewrite the URL for each frame of a drag. */
const WRITE_PAUSE_MS = 150;

class State {
  constructor() {
    this.fields = parse(location.hash);
    /** @type {(() => void)[]} */
    this.listeners = [];
    this.pendingWrite = 0;
    // The charts are drawn after the browser would have scrolled.
    history.scrollRestoration = 'manual';
    addEventListener('scroll', () => this.writeSoon());
    addEventListener('popstate', () => {
      clearTimeout(this.pendingWrite);
      this.fields = parse(location.hash);
      this.tellListeners();
      this.restoreScroll();
    });
  }

  /**
   * Calls `listener` now, and after each change.
   * @param {() => void} listener
   */
  follow(listener) {
    this.listeners.push(listener);
    listener();
  }

  /**
   * Takes a step that Back undoes.
   * @param {Partial<Fields>} changes
   */
  go(changes) {
    this.write();
    Object.assign(this.fields, changes);
    if (this.hash !== location.hash) history.pushState(null, '', this.hash);
    this.tellListeners();
    if (changes.section) document.getElementById(changes.section)?.scrollIntoView();
    this.writeSoon();
  }

  /**
   * Changes the step that the reader is on.
   * @param {Partial<Fields>} changes
   */
  adjust(changes) {
    Object.assign(this.fields, changes);
    this.tellListeners();
    this.writeSoon();
  }

  restoreScroll() {
    if (typeof history.state?.scrollY === 'number') scrollTo(0, history.state.scrollY);
    else document.getElementById(this.fields.section)?.scrollIntoView();
  }

  get hash() {
    const { section, ...others } = this.fields;
    const given = Object.entries(others).filter(([, value]) => value !== undefined);
    return `#${[section, ...given.map((pair) => pair.join('='))].join('&')}`;
  }

  tellListeners() {
    this.listeners.forEach((listener) => listener());
  }

  writeSoon() {
    clearTimeout(this.pendingWrite);
    this.pendingWrite = window.setTimeout(() => this.write(), WRITE_PAUSE_MS);
  }

  write() {
    clearTimeout(this.pendingWrite);
    history.replaceState({ scrollY }, '', this.hash === '#' ? undefined : this.hash);
  }
}

/**
 * @param {string} hash
 * @returns {Fields}
 */
function parse(hash) {
  const [section, ...pairs] = hash.slice(1).split('&');
  const { select, view, loop } = Object.fromEntries(new URLSearchParams(pairs.join('&')));
  return { section, select, view, loop };
}

module.exports = { State };
