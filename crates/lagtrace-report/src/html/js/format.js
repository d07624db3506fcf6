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
 * Round moments for an axis of this many pixels, each with its label.
 * @param {number} from
 * @param {number} to
 * @param {number} width
 * @returns {[number, string][]}
 */
function timeTicks(from, to, width) {
  const least = Math.max(1, ((to - from) * 110) / Math.max(110, width));
  const decade = 10 ** Math.floor(Math.log10(least));
  const onTheClock = [15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200].map((it) => it * 1e9);
  const steps = [...(least > 10e9 ? onTheClock : []), decade, 2 * decade, 5 * decade];
  const step = steps.find((it) => it >= least) ?? 10 * decade;
  const first = Math.ceil(from / step);
  const times = Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
  return times.map((time) => [time, moment(time, step)]);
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
function workLabel([kind, name, place]) {
  return [kind, name, name && place ? `(${place})` : place].filter(Boolean).join(' ');
}

module.exports = { duration, moment, timeTicks, decadeLabel, number, counted, percent, workLabel };
