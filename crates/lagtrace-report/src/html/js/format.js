// Numbers and names as text.
'use strict';

/** The least time that is given in each unit, with the unit's length and name. */
const UNITS = /** @type {const} */ ([
  [36e12, 3600e9, 'h'],
  [600e9, 60e9, 'min'],
  [9.9995e9, 1e9, 's'],
  [999.5e3, 1e6, 'ms'],
  [1e3, 1e3, 'µs'],
]);
const THOUSANDS = new Intl.NumberFormat('en');

/**
 * A duration with about three digits, as the terminal has it.
 * @param {number | null} nanoseconds
 */
function duration(nanoseconds) {
  if (nanoseconds === null) return '–';
  const [, length, unit] = UNITS.find(([least]) => nanoseconds >= least) ?? [0, 1, 'ns'];
  const value = nanoseconds / length;
  return `${Number(value.toFixed(Number(value < 9.995) + Number(value < 99.95)))} ${unit}`;
}

/**
 * A moment, with enough digits to tell it from one that is `step` away.
 * @param {number} time
 * @param {number} step
 */
function moment(time, step) {
  if (time === 0) return '0';
  /** @param {number} unit */
  const digits = (unit) => Math.min(9, Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9)));
  if (time < 1e9) return `${(time / 1e6).toFixed(digits(1e6))} ms`;
  if (time < 60e9) return `${(time / 1e9).toFixed(digits(1e9))} s`;
  const places = digits(1e9);
  const rounded = Number((time / 1e9).toFixed(places));
  const seconds = (rounded % 60).toFixed(places).replace(/^\d(?!\d)/, '0$&');
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  return hours > 0 ? `${hours}:${String(minutes).padStart(2, '0')}:${seconds}` : `${minutes}:${seconds}`;
}

/**
 * The time of day at a moment, with enough digits to tell it from one that is `step` away.
 * @param {import('./data.js').Data['clock']} clock
 * @param {number} time
 * @param {number} step
 */
function timeOfDay(clock, time, step) {
  const places = Math.min(6, Math.max(0, Math.ceil(Math.log10(1e9 / step) - 1e-9)));
  const unit = 10 ** (9 - places);
  const local = Math.round((time + sinceMidnight(clock, time)) / unit) * unit;
  const text = new Date(Math.floor(local / 1e9) * 1e3).toISOString().slice(11, step < 60e9 ? 19 : 16);
  return places > 0 ? `${text}.${String((local % 1e9) / unit).padStart(places, '0')}` : text;
}

/**
 * What to add to moments near this one to get nanoseconds since a midnight.
 * @param {import('./data.js').Data['clock']} clock
 * @param {number} time
 */
function sinceMidnight(clock, time) {
  const [since, local] = clock.findLast(([from]) => from <= time) ?? clock[0] ?? [0, 0];
  return Math.round((local % 864e5) * 1e3) * 1e3 - since;
}

/**
 * Round times of day for an axis of this many pixels, each as a moment with its label.
 * @param {import('./data.js').Data['clock']} clock
 * @param {number} from
 * @param {number} to
 * @param {number} width
 * @returns {[number, string][]}
 */
function timeTicks(clock, from, to, width) {
  const least = Math.max(1e3, ((to - from) * 120) / Math.max(120, width));
  const decade = 10 ** Math.floor(Math.log10(least));
  const onTheClock = [15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200].map((seconds) => seconds * 1e9);
  const steps = [...(least > 10e9 ? onTheClock : []), decade, 2 * decade, 5 * decade];
  const step = steps.find((length) => length >= least) ?? 10 * decade;
  const shift = sinceMidnight(clock, from);
  const first = Math.ceil((from + shift) / step);
  const times = Array.from({ length: Math.floor((to + shift) / step) - first + 1 }, (_, i) => (first + i) * step - shift);
  return times.map((time) => [time, timeOfDay(clock, time, step)]);
}

/**
 * A power of ten of nanoseconds, for a logarithmic axis.
 * @param {number} exponent At least 3.
 */
function decadeLabel(exponent) {
  const unit = Math.min(3, Math.floor(exponent / 3));
  return `${10 ** (exponent - 3 * unit)} ${['ns', 'µs', 'ms', 's'][unit]}`;
}

/** @param {number | null} value */
function number(value) {
  return value === null ? '–' : THOUSANDS.format(value);
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} share From 0 to 1. */
function percent(share) {
  return `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

/**
 * `timeout render (app.js:6)`.
 * @param {import('./data.js').Work} work
 */
function workLabel([kind, name, place, route]) {
  return [route ?? kind, name, name && place ? `(${place})` : place].filter(Boolean).join(' ');
}

/** @type {Record<string, string | undefined>} */
const MEANINGS = {
  loop: "the loop's own code, and waking up",
  io: 'an event of a source that the probe cannot name',
  pending: 'I/O results that were put off from the turn before',
  message: 'another thread woke the loop',
  'v8.task': "V8's own work, mostly garbage collection",
  gc: 'garbage collection',
  descheduled: 'the operating system did not run the thread',
  unrecorded: 'the trace does not cover this time',
  other: 'many small parts together',
  exit: 'the handlers that run as the process ends',
  microtask: 'promise jobs and ticks',
  'net.read': 'data arrived on a socket',
  'net.accept': 'a client connected',
  'net.connect': 'a connection to a server opened',
  pipe: 'data arrived on a pipe, as from another process',
  close: 'a socket or another handle closed',
  script: 'the entry script of a process or worker',
};

/**
 * What a kind of work is, for those whose name does not say.
 * @param {import('./data.js').Work} work
 */
function meaningOf([kind, name, place]) {
  return !name && !place && Object.hasOwn(MEANINGS, kind) ? MEANINGS[kind] : undefined;
}

module.exports = { duration, moment, timeOfDay, timeTicks, decadeLabel, number, counted, percent, workLabel, meaningOf };
