#!/usr/bin/env node
'use strict';
// Runs generated programs on Node and under another command, and reports those whose output or status differs.
//
//   scripts/order/compare.js --count 5000 -- lagtrace run -q
//   scripts/order/compare.js --count 5000 -- lagtrace record -q -- node

const { execFile } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { parseArgs } = require('node:util');
const { generate } = require('./generate');

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { count: { type: 'string', default: '100' }, seed: { type: 'string', default: '1' } },
});
const [executable, ...prefix] = positionals;
const command = executable.includes('/') ? path.resolve(executable) : executable;
const root = fs.mkdtempSync(path.join(os.tmpdir(), 'lagtrace-order-'));

/** @type {(program: string, args: string[], cwd: string) => Promise<string[]>} */
const outputOf = (program, args, cwd) =>
  new Promise((resolve) => {
    execFile(program, args, { cwd, timeout: 60_000 }, (error, stdout) => {
      resolve([...stdout.split('\n'), `status ${error?.code ?? error?.signal ?? 0}`]);
    });
  });

/**
 * A program that differs stays on disk.
 * @param {number} seed
 */
async function agrees(seed) {
  const { extension, source } = generate(seed);
  const folder = path.join(root, `${seed}`);
  const file = path.join(folder, `program.${extension}`);
  fs.mkdirSync(folder);
  fs.writeFileSync(file, source);
  const expected = await outputOf(process.execPath, [file], folder);
  const actual = await outputOf(command, [...prefix, file], folder);
  const at = expected.findIndex((line, index) => line !== actual[index]);
  if (at >= 0) console.log(`${file}: output line ${at + 1} is "${actual[at]}", and on Node "${expected[at]}"`);
  else if (expected.length < 3) console.log(`${file}: printed nothing on Node`);
  else fs.rmSync(folder, { recursive: true });
  return !fs.existsSync(folder);
}

async function main() {
  const count = Number(values.count);
  const seeds = Array.from({ length: count }, (_, index) => Number(values.seed) + index).values();
  let agreeing = 0;
  const worker = async () => {
    for (const seed of seeds) if (await agrees(seed)) agreeing++;
  };
  // The programs spend most of their time blocked.
  await Promise.all(Array.from({ length: 3 * os.availableParallelism() }, worker));
  console.log(`${agreeing} of ${count} programs agree with Node`);
  if (agreeing === count) fs.rmSync(root, { recursive: true });
  else process.exitCode = 1;
}

main();
