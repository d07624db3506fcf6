'use strict';

const { elapsed } = binding('scheduling');
const { formatArguments } = require('./internal/format');

/** @typedef {{ write(text: string): unknown, isTTY?: boolean }} Output */

/** @param {number} ms */
function formatDuration(ms) {
  if (ms < 1000) return `${Number(ms.toFixed(3))}ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(3)}s`;
  const seconds = ((ms % 60_000) / 1000).toFixed(3).padStart(6, '0');
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes}:${seconds} (m:ss.mmm)`;
  return `${Math.floor(minutes / 60)}:${`${minutes % 60}`.padStart(2, '0')}:${seconds} (h:mm:ss.mmm)`;
}

/** @param {Output} output */
function wantsColor(output) {
  if (!output.isTTY) return false;
  const { NO_COLOR, NODE_DISABLE_COLORS, TERM } = process.env;
  return NO_COLOR === undefined && NODE_DISABLE_COLORS === undefined && TERM !== 'dumb';
}

/** @param {any} output Logging to a closed pipe, as under `| head`, does not end a program. */
function ignoreErrors(output) {
  if (output.listenerCount('error') === 0) output.on('error', () => {});
}

/**
 * The methods are closures because programs pass them around unbound.
 * @param {Record<string, Output>} outputs `stdout` and `stderr`, read at each write, as `process` makes its own on first use
 * @param {{ colorMode?: boolean | 'auto', groupIndentation?: number, inspectOptions?: object }} options
 */
function consoleMethods(outputs, { colorMode = 'auto', groupIndentation = 2, inspectOptions }) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  /** @type {Map<string, number>} */
  const startTimes = new Map();
  let indent = '';

  /** @param {Output} output */
  const optionsFor = (output) =>
    (colorMode === 'auto' ? wantsColor(output) : colorMode) ? { colors: true, ...inspectOptions } : inspectOptions;

  /** @type {(output: Output, args: unknown[]) => void} */
  const print = (output, args) => {
    const text = formatArguments(optionsFor(output), args);
    const isWritten = output.write(indent === '' ? `${text}\n` : `${indent}${text.replaceAll('\n', `\n${indent}`)}\n`);
    if (isWritten === false && outputs === process) ignoreErrors(output);
  };

  /** @type {(...args: unknown[]) => void} */
  const log = (...args) => print(outputs.stdout, args);
  /** @type {(...args: unknown[]) => void} */
  const error = (...args) => print(outputs.stderr ?? outputs.stdout, args);

  /** @type {(...label: unknown[]) => void} */
  const group = (...label) => {
    if (label.length > 0) methods.log(...label);
    indent += ' '.repeat(groupIndentation);
  };

  /** @type {(caller: string, label: string, extra: unknown[]) => void} */
  const logTime = (caller, label, extra) => {
    const start = startTimes.get(label);
    if (start === undefined) process.emitWarning(`No such label '${label}' for console.${caller}()`);
    else methods.log('%s: %s', label, formatDuration(elapsed() - start), ...extra);
  };

  const methods = {
    log,
    info: log,
    debug: log,
    dirxml: log,
    error,
    warn: error,
    group,
    groupCollapsed: group,
    groupEnd() {
      indent = indent.slice(groupIndentation);
    },
    /** @type {(value: unknown, options?: object) => void} */
    dir(value, options) {
      log(
        require('./internal/inspect').inspect(value, {
          customInspect: false,
          ...optionsFor(outputs.stdout),
          ...options,
        }),
      );
    },
    /** @type {(data: unknown, columns?: string[]) => void} */
    table(data, columns) {
      const isTabular = typeof data === 'object' && data !== null;
      methods.log(isTabular ? require('./internal/table').table(data, columns, optionsFor(outputs.stdout)) : data);
    },
    /** @type {(...args: unknown[]) => void} */
    trace(...args) {
      const frames = `${new Error().stack}`.split('\n').filter((line) => line.startsWith('    at '));
      const message = formatArguments(undefined, args);
      methods.error([message ? `Trace: ${message}` : 'Trace', ...frames.slice(1)].join('\n'));
    },
    /** @type {(condition: unknown, ...args: unknown[]) => void} */
    assert(condition, ...args) {
      if (!condition)
        methods.warn(args.length > 0 ? `Assertion failed: ${args[0]}` : 'Assertion failed', ...args.slice(1));
    },
    count(label = 'default') {
      const count = (counts.get(`${label}`) ?? 0) + 1;
      counts.set(`${label}`, count);
      methods.log(`${label}: ${count}`);
    },
    countReset(label = 'default') {
      if (!counts.delete(`${label}`)) process.emitWarning(`Count for '${label}' does not exist`);
    },
    time(label = 'default') {
      if (startTimes.has(`${label}`)) process.emitWarning(`Label '${label}' already exists for console.time()`);
      else startTimes.set(`${label}`, elapsed());
    },
    /** @type {(label?: string, ...extra: unknown[]) => void} */
    timeLog(label = 'default', ...extra) {
      logTime('timeLog', `${label}`, extra);
    },
    timeEnd(label = 'default') {
      logTime('timeEnd', `${label}`, []);
      startTimes.delete(`${label}`);
    },
    clear() {
      if (outputs.stdout.isTTY) outputs.stdout.write('\x1b[1;1H\x1b[0J');
    },
  };
  return methods;
}

/**
 * @param {any} stdout an output, or an object of options that holds one
 * @param {Output} [stderr]
 */
function Console(stdout, stderr) {
  const options = typeof stdout?.write === 'function' ? { stdout, stderr } : stdout;
  if (typeof options?.stdout?.write !== 'function') {
    const message = 'Console expects a writable stream instance for stdout';
    throw require('./internal/errors').codedError(TypeError, 'ERR_CONSOLE_WRITABLE_STREAM', message);
  }
  return Object.setPrototypeOf(consoleMethods(options, options), (new.target ?? Console).prototype);
}

module.exports = Object.assign(Object.setPrototypeOf(consoleMethods(process, {}), Console.prototype), { Console });
