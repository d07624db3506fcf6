'use strict';

const native = binding('os');
const { defineLazily, defineRefusals } = require('./internal/lazy');

/** @type {(name: string) => string} */
const readProc = (name) => require('./fs').readFileSync(`/proc/${name}`, 'utf8');
/** @type {(text: string, label: string) => string[]} The values of the lines that read `label: value`. */
const labelled = (text, label) => [...text.matchAll(new RegExp(`^${label}\\s*: *(.*)`, 'gm'))].map((match) => match[1]);
/** @type {(label: string) => number} */
const memory = (label) => parseInt(labelled(readProc('meminfo'), label)[0], 10) * 1024;

function cpus() {
  const info = readProc('cpuinfo');
  const [models, speeds] = [labelled(info, 'model name'), labelled(info, 'cpu MHz')];
  const msPerTick = 10;
  return (readProc('stat').match(/^cpu\d.*/gm) ?? []).map((line, i) => {
    const [, user, nice, sys, idle, , irq] = line.split(' ').map((ticks) => Number(ticks) * msPerTick);
    return {
      model: models[i] ?? 'unknown',
      speed: parseInt(speeds[i] ?? '0', 10),
      times: { user, nice, sys, idle, irq },
    };
  });
}

const os = {
  EOL: '\n',
  devNull: '/dev/null',
  arch: () => process.arch,
  availableParallelism: () => native.parallelism(),
  cpus,
  endianness: () => (new Uint8Array(Uint16Array.of(1).buffer)[0] === 1 ? 'LE' : 'BE'),
  freemem: () => memory('MemAvailable'),
  homedir: () => process.env.HOME || native.home(),
  hostname: () => native.uname()[1],
  loadavg: () => readProc('loadavg').split(' ', 3).map(Number),
  machine: () => native.uname()[4],
  platform: () => process.platform,
  release: () => native.uname()[2],
  tmpdir: () => (process.env.TMPDIR || process.env.TMP || process.env.TEMP || '/tmp').replace(/(?<=.)\/$/, ''),
  totalmem: () => memory('MemTotal'),
  type: () => native.uname()[0],
  uptime: () => parseFloat(readProc('uptime')),
  version: () => native.uname()[3],
};
defineRefusals(os, 'os', 'getPriority networkInterfaces setPriority userInfo');

module.exports = defineLazily(os, { constants: () => ({ signals: require('./internal/process/signals').numbers }) });
