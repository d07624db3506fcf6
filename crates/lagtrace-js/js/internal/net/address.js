'use strict';
// Ports, hosts and the arguments that name them.

const tcp = binding('tcp');
const { codedError, received, unsupported } = require('../errors');
const { refuseOptions } = require('../validators');

/** @type {(text: unknown) => number} 4, 6, or 0 if it is no address. */
const isIP = (text) => tcp.ipVersion(`${text}`.toWellFormed());

/** @type {(port: any, name: string) => number} */
function toPort(port, name) {
  const number = typeof port === 'string' && port.trim() !== '' ? Number(port) : port;
  if (Number.isInteger(number) && number >= 0 && number <= 0xffff) return number;
  throw codedError(
    RangeError,
    'ERR_SOCKET_BAD_PORT',
    `${name} should be >= 0 and < 65536. Received ${received(port)}.`,
  );
}

/**
 * The arguments of `listen` and `connect`: options, or a port and a host, and then a listener.
 * @type {(args: any[]) => [Record<string, any>, ((...args: any[]) => void) | undefined]}
 */
function endpointArguments(args) {
  const listener = typeof args.at(-1) === 'function' ? args.pop() : undefined;
  const [first, host] = args;
  const options =
    typeof first === 'object' && first !== null
      ? first
      : { port: first, host: typeof host === 'string' ? host : undefined };
  if (options.path || (typeof first === 'string' && Number.isNaN(Number(first)))) throw unsupported('A Unix socket');
  refuseOptions(options, ['fd', 'ipv6Only', 'localAddress', 'localPort', 'lookup', 'onread']);
  return [options, listener];
}

/** @type {(parts: [string, number] | undefined) => { address: string, family: string, port: number } | undefined} */
const describeAddress = (parts) => parts && { address: parts[0], family: `IPv${isIP(parts[0])}`, port: parts[1] };

/** @type {(hostname: string, callback: (error: Error | null, addresses: string[]) => void) => void} */
function lookUp(hostname, callback) {
  if (isIP(hostname)) return process.nextTick(callback, null, [hostname]);
  return tcp.lookUp(hostname, (addresses) => {
    if (addresses.length > 0) return callback(null, addresses);
    const facts = { errno: -3008, code: 'ENOTFOUND', syscall: 'getaddrinfo', hostname };
    return callback(Object.assign(new Error(`getaddrinfo ENOTFOUND ${hostname}`), facts), []);
  });
}

module.exports = { describeAddress, endpointArguments, isIP, lookUp, toPort };
