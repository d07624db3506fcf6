'use strict';

const EventEmitter = require('./events');
const { defineLazily, defineRefusals } = require('./internal/lazy');

const native = binding('process');
const { census, elapsed, nanoseconds, nextTick } = binding('scheduling');

const errors = () => require('./internal/errors');
const validators = () => require('./internal/validators');
const lifecycle = () => require('./internal/lifecycle');
const signals = () => require('./internal/process/signals');
const usage = () => require('./internal/process/usage');
const warnings = () => require('./internal/process/warnings');

/** The release of Node whose behaviour this runtime follows. */
const NODE_VERSION = '20.20.0';
/** @type {Record<string, string>} Node's words for Rust's. */
const NODE_NAMES = { macos: 'darwin', x86_64: 'x64', x86: 'ia32', aarch64: 'arm64' };

Object.setPrototypeOf(process, class process extends EventEmitter {}.prototype);

/** @type {number | string | null | undefined} */
let exitCode;

Object.defineProperties(process, {
  [Symbol.toStringTag]: { value: 'process', writable: true },
  ppid: { get: native.parentPid, enumerable: true, configurable: true },
  exitCode: {
    enumerable: true,
    get: () => exitCode,
    set(code) {
      if (code !== undefined && code !== null) {
        const isNumeric = typeof code === 'string' && code !== '' && !Number.isNaN(Number(code));
        const value = isNumeric ? Number(code) : code;
        if (!Number.isSafeInteger(value)) validators().validateInteger(value, 'code');
      }
      exitCode = code;
    },
  },
});

/** @param {[number, number]} [since] */
function hrtime(since) {
  const time = nanoseconds();
  if (since !== undefined) {
    if (!Array.isArray(since)) throw errors().invalidArgType('time', 'Array', since);
    if (since.length !== 2) throw errors().outOfRange('time', '2', since.length);
  }
  const [seconds, rest] = [Number(time / 1_000_000_000n), Number(time % 1_000_000_000n)];
  if (since === undefined) return [seconds, rest];
  return rest < since[1] ? [seconds - since[0] - 1, rest - since[1] + 1e9] : [seconds - since[0], rest - since[1]];
}
hrtime.bigint = nanoseconds;

Object.assign(process, {
  title: 'lagtrace',
  version: `v${NODE_VERSION}`,
  versions: { node: NODE_VERSION, lagtrace: native.version },
  release: { name: 'lagtrace' },
  platform: NODE_NAMES[native.os] ?? native.os,
  arch: NODE_NAMES[native.arch] ?? native.arch,
  pid: native.pid,
  execPath: native.execPath,
  execArgv: [],
  argv: [native.execPath],
  argv0: 'lagtrace',
  _exiting: false,
  _kill: native.kill,
  abort: native.abort,
  getegid: native.getegid,
  geteuid: native.geteuid,
  getgid: native.getgid,
  getuid: native.getuid,
  hrtime,
  nextTick,
  reallyExit: native.exit,
  uptime: () => elapsed() / 1000,

  cwd() {
    const folder = native.cwd();
    if (folder === undefined) throw require('./internal/system-error').fileError(-2, 'uv_cwd');
    return folder;
  },

  /** @param {string} directory */
  chdir(directory) {
    validators().validateString(directory, 'directory');
    const status = native.chdir(directory);
    if (status < 0) throw require('./internal/system-error').fileError(status, 'chdir', native.cwd(), directory);
  },

  /** @param {number | string} [mask] */
  umask(mask) {
    const wanted = typeof mask === 'string' ? Number(`0o${mask}`) : mask;
    if (typeof mask === 'string' && !/^[0-7]+$/.test(mask)) {
      throw errors().invalidArgValue('mask', mask, 'must be a 32-bit unsigned integer or an octal string');
    }
    if (wanted !== undefined) validators().validateInteger(wanted, 'mask', 0, 2 ** 32 - 1);
    // The system tells the mask only in exchange for a new one.
    const before = native.umask((wanted ?? 0o077) & 0o777);
    if (wanted === undefined) native.umask(before);
    return before;
  },

  getActiveResourcesInfo() {
    const [jobs, listeners, streams, timers, immediates] = census();
    const counts = {
      FSReqCallback: jobs,
      TCPServerWrap: listeners,
      TCPSocketWrap: streams,
      Timeout: timers + Number(binding('timers').isInReferencedTimeout?.() ?? false),
      Immediate: immediates,
    };
    return Object.entries(counts).flatMap(([name, count]) => Array(count).fill(name));
  },

  /** @param {number | string | null} [code] */
  exit(code) {
    if (arguments.length > 0) process.exitCode = code;
    lifecycle().exit();
  },

  /** @param {((error: unknown) => void) | null} callback */
  setUncaughtExceptionCaptureCallback(callback) {
    const { state } = lifecycle();
    if (callback !== null && typeof callback !== 'function') {
      throw errors().invalidArgType('fn', ['function', 'null'], callback);
    }
    if (callback !== null && state.captureCallback !== null) {
      const message = '`process.setupUncaughtExceptionCapture()` was called while a capture callback was already active';
      throw errors().codedError(Error, 'ERR_UNCAUGHT_EXCEPTION_CAPTURE_ALREADY_SET', message);
    }
    state.captureCallback = callback;
  },

  hasUncaughtExceptionCaptureCallback: () => lifecycle().state.captureCallback !== null,

  /** @param {string} id */
  getBuiltinModule(id) {
    validators().validateString(id, 'id');
    const { isBuiltin, loadBuiltin } = require('./internal/modules/builtins');
    return isBuiltin(id) ? loadBuiltin(id) : undefined;
  },
});

defineLazily(process, {
  cpuUsage: () => usage().cpuUsage,
  emitWarning: () => warnings().emitWarning,
  env: () => require('./internal/process/environment').environment,
  kill: () => signals().kill,
  mainModule: () => require('./internal/modules/commonjs').mainModule(),
  memoryUsage: () => usage().memoryUsage,
  stderr: () => require('./internal/process/output').outputTo(2),
  stdin: () => require('./internal/process/input').stdin,
  stdout: () => require('./internal/process/output').outputTo(1),
});

defineRefusals(process, 'process', 'dlopen getgroups loadEnvFile resourceUsage setgid setuid');

/** @param {unknown} event */
const mayBeSignal = (event) => typeof event === 'string' && event.startsWith('SIG');

process.on('newListener', (/** @type {string} */ event) => {
  if (mayBeSignal(event)) signals().listen(event);
  if (event === 'multipleResolves') require('./internal/process/late-resolves').watch();
});
process.on('removeListener', (/** @type {string} */ event) => mayBeSignal(event) && signals().release(event));
process.on('warning', (/** @type {unknown} */ warning) => warnings().printWarning(warning));

module.exports = process;
