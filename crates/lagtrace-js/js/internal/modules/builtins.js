'use strict';

const native = binding('modules');

/** @param {string} id */
const bareName = (id) => (id.startsWith('node:') ? id.slice('node:'.length) : id);

/** @param {string} id */
const isBuiltin = (id) => typeof id === 'string' && native.builtinNames.includes(bareName(id));

/** @param {string} word */
const quotedForShell = (word) => (/^[\w./=:@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @param {string} id the name of one of Node's modules */
function loadBuiltin(id) {
  if (isBuiltin(id)) return native.builtin(bareName(id));
  const [, script = '', ...args] = process.argv;
  const command = [require('../../path').relative(process.cwd(), script), ...args].map(quotedForShell).join(' ');
  const message =
    `lagtrace's built-in runtime has no module '${bareName(id)}'. ` +
    `Record the program on Node instead: lagtrace record -- node ${command}`;
  throw require('../errors').codedError(Error, 'ERR_UNKNOWN_BUILTIN_MODULE', message);
}

module.exports = { isBuiltin, loadBuiltin };
