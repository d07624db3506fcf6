'use strict';
// Runs each script on `lagtrace run`, with its trace and summary, and on bare Node, in turns.
// A script prints the milliseconds that its work took.

const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const [lagtrace, rounds = '7'] = process.argv.slice(2);

/** @type {{ work: string, script: string, target?: number, wholeProcess?: boolean }[]} */
const ROWS = [
  { work: 'chain of 1M immediates', script: 'immediates.js', target: 3 },
  { work: 'start and exit', script: 'hello.js', target: 10, wholeProcess: true },
  { work: '1M timers', script: 'timers.js', target: 1 },
  { work: '1M timers that the program keeps', script: 'kept-timers.js' },
  { work: 'chain of 1M ticks', script: 'ticks.js' },
  { work: '1M awaits', script: 'awaits.js' },
  { work: 'computing: recursive arithmetic', script: 'arithmetic.js' },
  { work: 'computing: JSON, sorting and strings', script: 'records.js' },
];

/** @type {(command: string[], wholeProcess?: boolean) => number} */
function milliseconds([program, ...args], wholeProcess) {
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), 'lagtrace-bench-'));
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, encoding: 'utf8' });
  const elapsed = performance.now() - start;
  fs.rmSync(cwd, { recursive: true });
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} failed: ${stderr}`);
  return wholeProcess ? elapsed : Number(stdout);
}

/** @type {(values: number[], fraction: number) => number} */
const quantile = (values, fraction) => values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * fraction)];

for (const { work, script, target, wholeProcess } of ROWS) {
  const file = path.join(__dirname, script);
  const pairs = Array.from({ length: Number(rounds) * (wholeProcess ? 10 : 1) }, () => ({
    ours: milliseconds([path.resolve(lagtrace), 'run', file], wholeProcess),
    node: milliseconds([process.execPath, file], wholeProcess),
  }));
  const speedUps = pairs.map(({ ours, node }) => node / ours);
  const [least, median, most] = [0, 0.5, 1].map((fraction) => quantile(speedUps, fraction));
  const [ours, node] = [pairs.map((pair) => pair.ours), pairs.map((pair) => pair.node)].map((times) => quantile(times, 0.5));
  const cells = [
    `JavaScript: ${work}`,
    `${ours.toFixed(1)} ms`,
    `Node ${node.toFixed(1)} ms`,
    `${median.toPrecision(2)}× (${least.toPrecision(2)}–${most.toPrecision(2)})`,
    target ? `${target}× Node` : 'none',
    target ? (median >= target ? 'met' : 'missed') : '',
  ];
  console.log(`| ${cells.join(' | ')} |`);
}
