// Runs subject.js bare and under each profiler, taking turns, and prints one row for each pair.
'use strict';

const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const os = require('node:os');
const path = require('node:path');

const ROUNDS = Number(process.env.ROUNDS ?? 6);
const CONNECTIONS = 32;
/** The machine's speed drifts, so the load moves to the next server after this many milliseconds. */
const SLICE = 40;
const [WARM_UP_SLICES, SLICES] = [14, 20];
const REQUEST = 'GET / HTTP/1.1\r\nHost: localhost\r\n\r\n';

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'lagtrace-bench-'));
const subject = path.join(__dirname, 'subject.js');
const node = process.execPath;

/** @type {Record<string, (work: string) => string[]>} */
const commands = {
  bare: (work) => [node, subject, work],
  ours: (work) => [String(process.env.LAGTRACE), 'record', '-q', '-o', 'trace', '--', node, subject, work],
  'second bare Node': (work) => [node, subject, work],
  OpenTelemetry: (work) => [node, subject, work, 'otel'],
  '--cpu-prof': (work) => [node, '--cpu-prof', subject, work],
  '@datadog/pprof': (work) => [node, subject, work, 'pprof'],
};
const tools = Object.keys(commands);

/** @typedef {Record<string, number>} Round One figure for each tool. */

/** @type {(tool: string, work: string) => Promise<{ pid: number, printed: number, ended: Promise<unknown> }>} */
async function launch(tool, work) {
  const [program, ...args] = commands[tool](work);
  const child = spawn(program, args, { cwd: scratch, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(child, 'close');
  const [output] = await once(child.stdout, 'data');
  return { pid: Number(child.pid), printed: Number(output), ended };
}

/** @type {(file: string) => string} */
const proc = (file) => fs.readFileSync(`/proc/${file}`, 'latin1');
/** @type {(pid: number) => number[]} */
const family = (pid) => [pid, ...proc(`${pid}/task/${pid}/children`).split(' ').filter(Boolean).map(Number)];
/** @type {(values: number[]) => number} */
const sum = (values) => values.reduce((total, value) => total + value, 0);
/** @type {(values: number[]) => number} */
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Microseconds, over all threads. @param {number[]} pids */
function cpuOf(pids) {
  const threads = pids.flatMap((pid) => fs.readdirSync(`/proc/${pid}/task`).map((id) => `${pid}/task/${id}`));
  return sum(threads.map((thread) => parseInt(proc(`${thread}/schedstat`)))) / 1000;
}

/** Megabytes that no file holds. @param {number[]} pids */
function memoryOf(pids) {
  return sum(pids.map((pid) => Number(/RssAnon:\s*(\d+)/.exec(proc(`${pid}/status`))?.[1]))) / 1024;
}

/** Loads the server for one slice, and gives its CPU time per request.
 * @param {{ sockets: net.Socket[], pids: number[] }} server */
async function slice({ sockets, pids }) {
  const [before, end] = [cpuOf(pids), performance.now() + SLICE];
  let requests = 0;
  const drive = (/** @type {net.Socket} */ socket) =>
    new Promise((resolve) => {
      const next = () => {
        if (performance.now() > end) return resolve(socket.off('data', next));
        requests++;
        socket.write(REQUEST);
      };
      socket.on('data', next).write(REQUEST, () => requests++);
    });
  await Promise.all(sockets.map(drive));
  return (cpuOf(pids) - before) / requests;
}

/** @type {(work: string, round: number) => Promise<{ cpu: Round, memory: Round }>} */
async function serverRound(work, round) {
  const servers = [];
  // The first and the last server get two slices in a row, so the places go round.
  for (const tool of tools.map((_, place) => tools[(place + round) % tools.length])) {
    const { pid, printed: port, ended } = await launch(tool, work);
    const sockets = Array.from({ length: CONNECTIONS }, () => net.connect(port, '127.0.0.1'));
    servers.push({ tool, pid, ended, sockets, pids: family(pid), costs: /** @type {number[]} */ ([]) });
  }
  for (let turn = -WARM_UP_SLICES; turn < SLICES; turn++) {
    for (const server of turn % 2 ? servers : servers.toReversed()) {
      const cost = await slice(server);
      if (turn >= 0) server.costs.push(cost);
    }
  }
  const cpu = Object.fromEntries(servers.map(({ tool, costs }) => [tool, median(costs)]));
  const memory = Object.fromEntries(servers.map(({ tool, pids }) => [tool, memoryOf(pids)]));
  for (const { pid, sockets, ended } of servers) {
    sockets.forEach((socket) => socket.destroy());
    process.kill(pid);
    await ended;
  }
  return { cpu, memory };
}

/** @type {(work: string) => Promise<Round>} */
async function scriptRound(work) {
  /** @type {Round} */
  const round = {};
  for (const tool of tools) {
    const { printed, ended } = await launch(tool, work);
    round[tool] = printed;
    await ended;
  }
  return round;
}

/** @type {(cells: string[], isMet?: boolean | string) => void} */
function row(cells, isMet = '') {
  console.log(`| ${cells.join(' | ')} | ${typeof isMet === 'string' ? isMet : isMet ? 'met' : 'missed'} |`);
}

/** @type {(label: string, unit: string, rounds: Round[], target?: number) => void} */
function printRows(label, unit, rounds, target) {
  const figure = (/** @type {string} */ tool) => `${median(rounds.map((round) => round[tool])).toFixed(1)} ${unit}`;
  const ratios = (/** @type {string} */ tool) => rounds.map((round) => round[tool] / round.bare);
  const spread = (/** @type {number[]} */ all) =>
    `${median(all).toFixed(3)}× (${Math.min(...all).toFixed(2)}–${Math.max(...all).toFixed(2)})`;
  const ours = median(ratios('ours'));
  // Two bare Nodes differ by this much, so a ratio that close to its target could be on either side.
  const noise = median(ratios('second bare Node').map((ratio) => Math.abs(ratio - 1)));
  const verdict = (/** @type {number} */ limit) => (Math.abs(ours - limit) < noise ? 'cannot tell' : ours <= limit);
  const cells = [`Node: ${label}`, figure('ours'), `bare ${figure('bare')}`, spread(ratios('ours'))];
  row([...cells, target ? `≤ ${target}×` : 'none'], target ? verdict(target) : undefined);
  for (const tool of tools.slice(2)) {
    const isRival = tool === 'OpenTelemetry' && label.includes('request');
    const cells = [`Node: ${label}, ${tool} against bare`, '', figure(tool), spread(ratios(tool))];
    row([...cells, isRival ? 'ours adds at most a tenth' : 'none'], isRival ? verdict(1 + (median(ratios(tool)) - 1) / 10) : undefined);
  }
}

/** @type {(work: string, label: string, target: number) => Promise<void>} */
async function compareServers(work, label, target) {
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await serverRound(work, rounds.length));
  printRows(`CPU per ${label} request`, 'µs', rounds.map((round) => round.cpu), target);
  const memories = rounds.map((round) => round.memory);
  const [ours, bare] = ['ours', 'bare'].map((tool) => median(memories.map((memory) => memory[tool])));
  const cells = [`${ours.toFixed(1)} MB`, `bare ${bare.toFixed(1)} MB`, `${(ours - bare).toFixed(1)} MB more`];
  row([`Node: memory of the ${label} server`, ...cells, 'under 20 MB more'], ours - bare < 20);
}

/** @type {(work: string, label: string, target?: number) => Promise<void>} */
async function compareScripts(work, label, target) {
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await scriptRound(work));
  printRows(label, 'ms', rounds, target);
}

/** @type {Record<string, () => Promise<void>>} */
const comparisons = {
  http: () => compareServers('http', 'HTTP', 1.05),
  express: () => compareServers('express', 'Express', 1.03),
  fastify: () => compareServers('fastify', 'Fastify', 1.03),
  immediates: () => compareScripts('immediates', 'chain of a million immediates', 1.15),
  awaits: () => compareScripts('awaits', 'chain of 3 million awaits', 1.03),
  stall: () => compareScripts('stall', 'one long callback, 38 frames deep'),
  start: () => compareScripts('start', 'start and load Express', 1.05),
};

async function main() {
  const chosen = process.argv.slice(2);
  for (const name of chosen.length > 0 ? chosen : Object.keys(comparisons)) await comparisons[name]();
}

main().finally(() => fs.rmSync(scratch, { recursive: true }));
