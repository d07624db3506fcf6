'use strict';

const { defineRefusals } = require('./internal/lazy');

const { elapsed } = binding('scheduling');

const errors = () => require('./internal/errors');
const validators = () => require('./internal/validators');

class PerformanceEntry {
  /** @param {{ name: unknown, entryType: string, startTime: number, duration: number, detail: unknown }} fields */
  constructor({ name, entryType, startTime, duration, detail }) {
    this.name = `${name}`;
    this.entryType = entryType;
    this.startTime = startTime;
    this.duration = duration;
    this.detail = detail === undefined ? null : require('./internal/structured-clone').structuredClone(detail);
  }

  toJSON() {
    return { ...this };
  }
}

class PerformanceMark extends PerformanceEntry {
  /**
   * @param {string} name
   * @param {{ startTime?: number, detail?: unknown }} [options]
   */
  constructor(name, options) {
    const startTime = options?.startTime ?? elapsed();
    validators().validateNumber(startTime, 'startTime');
    super({ name, entryType: 'mark', startTime: timeOf(startTime), duration: 0, detail: options?.detail });
  }
}

class PerformanceMeasure extends PerformanceEntry {}

/** @type {PerformanceEntry[]} */
let entries = [];

/** @param {string | number} markOrTime */
function timeOf(markOrTime) {
  if (typeof markOrTime === 'number') {
    if (markOrTime >= 0) return markOrTime;
    throw errors().codedError(TypeError, 'ERR_PERFORMANCE_INVALID_TIMESTAMP', `${markOrTime} is not a valid timestamp`);
  }
  const mark = entries.findLast(({ entryType, name }) => entryType === 'mark' && name === `${markOrTime}`);
  if (mark) return mark.startTime;
  throw new DOMException(`The "${markOrTime}" performance mark has not been set`, 'SyntaxError');
}

/** @type {(entry: PerformanceEntry, type?: string, name?: string) => boolean} */
const matches = (entry, type, name) =>
  (type === undefined || entry.entryType === type) && (name === undefined || entry.name === `${name}`);

/** @type {(type?: string, name?: string) => PerformanceEntry[]} */
const select = (type, name) =>
  entries.filter((entry) => matches(entry, type, name)).sort((a, b) => a.startTime - b.startTime);

/** @type {(type: string, name?: string) => void} */
function clear(type, name) {
  entries = entries.filter((entry) => !matches(entry, type, name));
}

/** @type {(entry: PerformanceEntry) => PerformanceEntry} */
function add(entry) {
  entries.push(entry);
  return entry;
}

/** @type {(name: string, startOrOptions?: any, endMark?: string) => PerformanceEntry} */
function measure(name, startOrOptions, endMark) {
  validators().validateString(name, 'name');
  const options = typeof startOrOptions === 'object' ? { ...startOrOptions } : { start: startOrOptions };
  const [start, end] = [options.start, endMark ?? options.end].map((at) => (at === undefined ? at : timeOf(at)));
  const { duration, detail } = options;
  const endTime = end ?? (start !== undefined && duration !== undefined ? start + duration : elapsed());
  const startTime = start ?? (end !== undefined && duration !== undefined ? end - duration : 0);
  return add(new PerformanceMeasure({ name, entryType: 'measure', startTime, duration: endTime - startTime, detail }));
}

const performance = {
  timeOrigin: Date.now() - elapsed(),
  now: elapsed,
  measure,
  /** @type {(name: string, options?: object) => PerformanceEntry} */
  mark: (name, options) => add(new PerformanceMark(name, options)),
  /** @param {string} [name] */
  clearMarks: (name) => clear('mark', name),
  /** @param {string} [name] */
  clearMeasures: (name) => clear('measure', name),
  getEntries: () => select(),
  /** @type {(name: string, type?: string) => PerformanceEntry[]} */
  getEntriesByName: (name, type) => select(type, name),
  /** @param {string} type */
  getEntriesByType: (type) => select(type),
};

defineRefusals(performance, 'performance', 'eventLoopUtilization timerify');

module.exports = { PerformanceEntry, PerformanceMark, PerformanceMeasure, performance };
defineRefusals(module.exports, 'perf_hooks', 'createHistogram monitorEventLoopDelay PerformanceObserver');
