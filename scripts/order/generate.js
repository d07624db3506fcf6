'use strict';
// Writes random programs whose output the rules of Node's loop fix, however fast or busy the machine is.
//
// Three things would make it a race. A timer may or may not be due when the loop looks, so whoever sets one blocks
// until it is. File I/O may land in any turn, so it is started only when nothing else is scheduled. And Node 20
// repeats the timers phase if its clock ticks between two timers of the last drain, so no such drain sets two in a row.

const PRELUDE = `const { log } = console;
const handles = {};
const refreshed = new Set();
const cell = new Int32Array(new SharedArrayBuffer(4));
const outwait = (ms) => Atomics.wait(cell, 0, 0, ms + 2);
process.on('exit', (code) => log('exit', code));`;

const HANDLERS = `process.on('uncaughtException', (error, origin) => log('caught', error.message, origin));
process.on('rejectionHandled', () => log('handled late'));`;

const CALLBACKS_PER_ROUND = 14;
const MAX_DEPTH = 5;

/**
 * @typedef {object} Scope
 * @property {number} depth
 * @property {boolean} [alone] nothing else is scheduled while this runs
 * @property {boolean} [quiet] it may not leave anything for a later phase
 * @property {boolean} [inTimer]
 * @property {boolean} [mayEndTimersPhase] it may run in the last drain of that phase
 */

/** @typedef {'timer' | 'immediate' | 'rejection'} HandleKind */

class Writer {
  #state;
  #count = 0;
  #budget = 0;
  /** @type {Record<HandleKind, string[]>} */
  #names = { timer: [], immediate: [], rejection: [] };
  #throwChance = 0;
  /** A throw in a tick or in `beforeExit` leaves the drain to the next callback, which may be a timer. */
  #ticksThrow = false;
  /** Unreferenced work can outlive its round. */
  #mayLeaveWork = false;

  /** @param {number} seed */
  constructor(seed) {
    this.#state = seed;
  }

  /** A counter, scrambled by multiplying and shifting. */
  #random() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    const once = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
    return ((twice ^ (twice >>> 16)) >>> 0) / 2 ** 32;
  }

  /** @param {number} odds */
  #chance(odds) {
    return this.#random() < odds;
  }

  /** @type {<T>(choices: T[]) => T} */
  #pick(choices) {
    return choices[Math.floor(this.#random() * choices.length)];
  }

  /** @param {HandleKind} kind */
  #newHandle(kind) {
    const name = `handles.${kind}${++this.#count}`;
    this.#names[kind].push(name);
    return name;
  }

  /** @type {(label: string, scope: Scope, first?: string) => string} */
  #callback(label, scope, first = '') {
    return `() => {\n${first}${this.#body(label, { ...scope, depth: scope.depth + 1 })}\n}`;
  }

  /** @type {(label: string, scope: Scope) => string} */
  #body(label, scope) {
    const name = `${label} ${++this.#count}`;
    const lines = [`log('${name}');`];
    const goesOnAlone = scope.alone && scope.depth < MAX_DEPTH && this.#chance(0.4);
    const inner = { ...scope, alone: false, quiet: scope.quiet || goesOnAlone };
    let steps = scope.depth >= MAX_DEPTH ? 0 : this.#pick(scope.alone || scope.depth === 0 ? [2, 3, 4, 5] : [0, 1, 1, 2, 3]);
    for (; steps > 0 && this.#budget > 0; steps--) {
      this.#budget--;
      if (inner.quiet || this.#chance(0.35)) lines.push(this.#inDrain(inner));
      else lines.push(this.#chance(0.5) ? this.#withTimers(inner) : this.#withoutTimers(inner));
    }
    const mayThrow = !scope.quiet && (label !== 'tick' || this.#ticksThrow);
    if (goesOnAlone) lines.push(this.#fileCall(scope));
    else if (mayThrow && this.#chance(this.#throwChance)) lines.push(`throw new Error('${name}');`);
    return lines.join('\n');
  }

  /** @param {Scope} outer */
  #inDrain(outer) {
    const scope = { ...outer, mayEndTimersPhase: outer.mayEndTimersPhase || outer.inTimer || this.#ticksThrow };
    const tick = () => `process.nextTick(${this.#callback('tick', scope)});`;
    const job = () => this.#callback('job', scope);
    return this.#pick([
      tick,
      tick,
      () => `queueMicrotask(${job()});`,
      () => `Promise.resolve().then(${job()});`,
      () => `Promise.resolve().then(${job()}).finally(${job()});`,
      () => `Promise.resolve().then(() => Promise.resolve()).then(${job()});`,
      () => `(async () => {\nawait null;\n(${job()})();\nawait (async () => {})();\n(${job()})();\n})();`,
    ])();
  }

  /** @param {HandleKind} kind */
  #recent(kind) {
    return this.#pick(this.#names[kind].slice(-4)) ?? 'undefined';
  }

  /** @param {Scope} outer */
  #withTimers({ depth, mayEndTimersPhase }) {
    const scope = { depth, inTimer: true };
    const delay = this.#pick([0, 1, 1, 2, 2.7, 3]);
    const outwait = `outwait(${Math.max(delay, 1)});`;
    const timeout = () => `${this.#newHandle('timer')} = setTimeout(${this.#callback('timeout', scope)}, ${delay});`;
    return this.#pick([
      () => `${timeout()}\n${outwait}`,
      () => `${timeout()}\n${mayEndTimersPhase ? outwait : ''}${timeout()}\n${outwait}`,
      () => {
        const beat = this.#callback('interval', scope, `if (++beats === 2) clearInterval(self);\n${outwait}\n`);
        return `{\nlet beats = 0;\nconst self = ${this.#newHandle('timer')} = setInterval(${beat}, ${delay});\n}\n${outwait}`;
      },
      () => this.#unreferenced(`setTimeout(${this.#callback('timeout', scope)}, ${delay})`) + outwait,
      () => `timers.setTimeout(${delay}).then(${this.#callback('job', { ...scope, mayEndTimersPhase: true })});\n${outwait}`,
      () => {
        const id = ++this.#count;
        return `if (!refreshed.has(${id})) {\nrefreshed.add(${id});\n${this.#recent('timer')}?.refresh();\noutwait(3);\n}`;
      },
    ])();
  }

  /** @param {Scope} outer */
  #withoutTimers({ depth }) {
    const immediate = () => `setImmediate(${this.#callback('immediate', { depth })})`;
    const named = () => `${this.#newHandle('immediate')} = ${immediate()};`;
    const handle = () => `${this.#recent('rejection')}?.catch(() => log('catch'));`;
    const reject = () => `${this.#newHandle('rejection')} = Promise.reject(new Error('rejection ${this.#count}'));`;
    return this.#pick([
      named,
      named,
      () => `${named()}\n${named()}`,
      () => this.#unreferenced(immediate()),
      () => `timers.setImmediate().then(${this.#callback('job', { depth, mayEndTimersPhase: this.#ticksThrow })});`,
      () => `clearTimeout(${this.#recent('timer')});`,
      () => `clearImmediate(${this.#recent('immediate')});`,
      () => (this.#throwChance > 0 && this.#chance(0.5) ? reject() : handle()),
    ])();
  }

  /** @param {string} handle */
  #unreferenced(handle) {
    this.#mayLeaveWork = true;
    return `${handle}.unref();\n`;
  }

  /** @param {Scope} scope */
  #fileCall(scope) {
    const callback = this.#callback('file', scope);
    return this.#pick([
      `fs.readFile(process.argv[1], ${callback});`,
      `fs.readFile('/no/such/file', ${callback});`,
      `fs.stat(process.argv[1], ${callback});`,
      `fs.promises.readFile(process.argv[1]).then(${callback});`,
    ]);
  }

  /**
   * What runs when the loop is empty: the script itself, or what `beforeExit` starts.
   * @param {boolean} mayThrow
   */
  #round(mayThrow) {
    this.#budget = CALLBACKS_PER_ROUND;
    const body = this.#body('round', { depth: 0, alone: !this.#mayLeaveWork });
    return mayThrow ? body : body.replace(/\nthrow .*$/, '');
  }

  program() {
    const catches = this.#chance(0.6);
    this.#throwChance = catches ? 0.15 : this.#pick([0, 0, 0.02]);
    this.#ticksThrow = this.#chance(0.4);
    const isModule = this.#chance(0.2);
    const imports = isModule
      ? "import fs from 'node:fs';\nimport timers from 'node:timers/promises';"
      : "const fs = require('node:fs');\nconst timers = require('node:timers/promises');";
    // How many promise jobs pass before Node reports a module's exception is an accident of its loader.
    const script = this.#round(!isModule);
    const rounds = `const rounds = [() => {\n${this.#round(this.#ticksThrow)}\n}];\nprocess.on('beforeExit', () => rounds.shift()?.());`;
    const source = [imports, PRELUDE, catches ? HANDLERS : '', rounds, script, ''].join('\n');
    return { extension: isModule ? 'mjs' : 'cjs', source };
  }
}

/** @param {number} seed */
const generate = (seed) => new Writer(seed).program();

module.exports = { generate };
