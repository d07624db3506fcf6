// Compares the report on examples/store with what its clients saw. `scripts/test-store` runs this.
'use strict';

const assert = require('node:assert');
const fs = require('node:fs');
const path = require('node:path');

const TOLERANCE_MS = 5;
const report = JSON.parse(fs.readFileSync('report.json', 'utf8'));
const source = fs.readFileSync(path.join(__dirname, '../../../examples/store/server.js'), 'utf8').split('\n');
const lineOf = (code) => source.findIndex((line) => line.includes(code)) + 1;
const routeOf = (name) => report.routes.find(({ route }) => route === name);

const seen = {};
for (const line of fs.readFileSync('latencies', 'utf8').trim().split('\n')) {
  const [route, ms] = line.split('\t');
  (seen[route] ??= []).push(Number(ms));
}
const rows = Object.entries(seen).flatMap(([route, latencies]) => {
  latencies.sort((a, b) => a - b);
  const { latency, aborted } = routeOf(route);
  return [50, 99].map((percent) => {
    // The requests that were under way when wrk stopped are in the trace only, and move the ranks.
    const unseen = latency.count - latencies.length;
    assert(unseen >= 0 && unseen <= 10 && aborted <= unseen, `${route}: ${latency.count} against ${latencies.length}`);
    const rank = Math.ceil((latency.count * percent) / 100) - 1;
    const [least, most] = [latencies[rank - unseen] ?? 0, latencies[rank] ?? Infinity];
    const ours = latency[`p${percent}_ms`];
    const client = latencies[Math.ceil((latencies.length * percent) / 100) - 1];
    return { route, percent, client, ours, agrees: ours >= least - TOLERANCE_MS && ours <= most + TOLERANCE_MS };
  });
});
console.table(rows);
assert(rows.every(({ agrees }) => agrees));

const faults = { 'POST /login': lineOf('scryptSync(password'), 'GET /orders': lineOf('toLocaleString') };
const [first, second] = routeOf('GET /products/:id').delayed_by;
assert.deepStrictEqual([first.route, second.route].sort(), Object.keys(faults).sort());
const paragraph = fs.readFileSync('summary', 'utf8').trim().split('\n\n')[0];
for (const text of ['GET /products/:id', ...Object.entries(faults).flatMap(([route, line]) => [route, `server.js:${line}`])]) {
  assert(paragraph.includes(text), `no ${text} in:\n${paragraph}`);
}
