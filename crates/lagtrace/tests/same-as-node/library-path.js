'use strict';

const os = require('os');
const path = require('path');
const { attempt } = require('./library-helpers.cjs');

const paths = [
  '',
  '.',
  '..',
  '/',
  '//',
  'a',
  'a/',
  './',
  '../../a',
  '/../a',
  'a/../..',
  '/a//b/./c/../',
  '//a',
  '/a',
  'a//b',
  '.rc',
  'a.',
  'a.tar.gz',
  '/x.y/..z',
  '/é/.a.b/',
];
for (const one of paths) {
  const parts = one === '//a' ? {} : path.parse(one);
  console.log(
    JSON.stringify([
      path.normalize(one),
      path.dirname(one),
      path.basename(one),
      path.extname(one),
      parts,
      path.format(parts),
    ]),
  );
  console.log(
    JSON.stringify(paths.map((other) => [path.join(one, other), path.resolve(one, other), path.relative(one, other)])),
  );
}
attempt(
  () => [
    path.basename('/a/b.js', '.js'),
    path.basename('/a/.js', '.js'),
    path.basename('b.js', 'b.js'),
    path.format({ name: 'a', ext: 'js' }),
  ],
  () => path.join('a', 1),
  () => path.resolve('a', null),
  () => require('path/posix') === path.posix,
  () => [
    os.EOL,
    os.type(),
    os.platform(),
    os.arch(),
    os.release(),
    os.hostname(),
    os.homedir(),
    os.tmpdir(),
    os.endianness(),
  ],
  () => [os.totalmem(), os.cpus().length, os.cpus()[0].model, os.loadavg().length, os.freemem() > 0, os.uptime() > 0],
);
