'use strict';
// Guesses what a CommonJS module exports without running it, from the forms that Node too looks for. A match inside a
// comment or a string only adds a name whose value is `undefined`.

const { folderOf, readSource } = require('./source');

const native = binding('modules');

const NAME = String.raw`[\w$\u0080-\uffff]+`;
const QUOTED = String.raw`['"]([^'"\n]*)['"]`;
const REQUIRE = String.raw`require\s*\(\s*${QUOTED}\s*\)`;
const BLANK = String.raw`(?:\s|//.*|/\*[^]*?\*/)*`;

const ASSIGNED = new RegExp(String.raw`\bexports\s*(?:\.\s*(${NAME})|\[\s*${QUOTED}\s*\])\s*=(?!=)`, 'g');
const DEFINED = new RegExp(String.raw`defineProperty\s*\(\s*(?:module\.)?exports\s*,\s*${QUOTED}`, 'g');
const LITERAL = /\bmodule\.exports\s*=\s*\{/g;
/** One entry of an object literal. The first whose value is more than a name ends the search. */
const ENTRY = new RegExp(
  String.raw`${BLANK}(?:\.\.\.(?:${REQUIRE}|${NAME})|(?:(${NAME})|${QUOTED})(?:\s*:\s*${NAME})?)${BLANK}(,)?`,
  'y',
);
/** By hand, by TypeScript and by Babel. */
const PASSED_ON = [
  new RegExp(String.raw`(?:\bmodule\.exports\s*=|__export(?:Star)?\s*\()\s*${REQUIRE}`, 'g'),
  new RegExp(String.raw`${REQUIRE}\)?;\s*Object\.keys\(_`, 'g'),
];

/** @type {(source: string, start: number) => Generator<RegExpExecArray>} */
function* entriesAt(source, start) {
  ENTRY.lastIndex = start;
  for (let entry = ENTRY.exec(source); entry; entry = entry[4] ? ENTRY.exec(source) : null) yield entry;
}

/** @type {(specifier: string | undefined, from: string) => string[]} The file that it means, if that is CommonJS. */
function commonJsFile(specifier, from) {
  try {
    const found = specifier && native.resolve(specifier, folderOf(from), false);
    return found && (found.format ?? 'commonjs') === 'commonjs' ? [found.path] : [];
  } catch {
    // Running the module reports it.
    return [];
  }
}

/** @type {(path: string, seen?: Set<string>) => string[]} */
function exportNames(path, seen = new Set()) {
  if (seen.has(path)) return [];
  seen.add(path);
  const source = readSource(path);
  const matches = (/** @type {RegExp} */ pattern) => [...source.matchAll(pattern)];
  const entries = matches(LITERAL).flatMap((match) => [...entriesAt(source, match.index + match[0].length)]);
  const others = [...entries, ...PASSED_ON.flatMap(matches)].flatMap((match) => commonJsFile(match[1], path));
  const names = [
    ...[ASSIGNED, DEFINED].flatMap(matches).map((match) => match[1] ?? match[2]),
    ...entries.flatMap((entry) => entry[2] ?? entry[3] ?? []),
    ...others.flatMap((other) => exportNames(other, seen)),
  ];
  return [...new Set(names)];
}

module.exports = { exportNames };
