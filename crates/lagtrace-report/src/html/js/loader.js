// Runs the report's modules, which the page holds in one script.
'use strict';

/** @typedef {(module: {exports: any}, require: (name: string) => any) => void} Definition */

/** @param {Record<string, Definition>} definitions */
module.exports = async function start(definitions) {
  /** @type {Record<string, {exports: any}>} */
  const loaded = {};
  /** @param {string} name */
  function load(name) {
    if (!loaded[name]) definitions[name]((loaded[name] = { exports: {} }), load);
    return loaded[name].exports;
  }
  await load('./main.js').main();
};
