'use strict';
// Errors of the operating system. Bindings report them as negative numbers, as libuv does.

const { describe } = binding('errno');

/** @type {(errno: number, syscall: string, path?: string, dest?: string) => Error} */
function fileError(errno, syscall, path, dest) {
  const [code, text] = describe(errno);
  const places = (path === undefined ? '' : ` '${path}'`) + (dest === undefined ? '' : ` -> '${dest}'`);
  const error = Object.assign(new Error(`${code}: ${text}, ${syscall}${places}`), { errno, code, syscall });
  return Object.assign(error, path !== undefined && { path }, dest !== undefined && { dest });
}

/** @type {(errno: number, syscall: string, address?: string, port?: number) => Error & { code: string }} */
function socketError(errno, syscall, address, port) {
  const [code, text] = describe(errno);
  const place = address === undefined ? '' : ` ${address}${port ? `:${port}` : ''}`;
  const message = syscall === 'listen' ? `listen ${code}: ${text}${place}` : `${syscall} ${code}${place}`;
  return Object.assign(new Error(message), { errno, code, syscall }, address !== undefined && { address, port });
}

/** @param {string} message */
const connectionReset = (message) => Object.assign(new Error(message), { code: 'ECONNRESET' });

module.exports = { connectionReset, fileError, socketError };
