import fs, { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import process from 'node:process';
import * as path from 'path';
import { value } from './modules/awaits.mjs';
import { count, increment } from './modules/counter.mjs';
import cycle, { early } from './modules/cycle-a.js';
import data from './modules/data.json' with { type: 'json' };

const { log } = console;

log(fs.readFileSync === readFileSync, path.basename(import.meta.filename), import.meta.url, import.meta.dirname);
log(process === globalThis.process, value, increment(), count, early, data, typeof require, this);
log(createRequire(import.meta.url)('./modules/cycle-a') === cycle, import.meta.resolve('./modules/counter.mjs'));
log((await import('./modules/counter.mjs')).count, (await import('./modules/counter.mjs?fresh')).count);
for (const id of ['./modules/counter', 'missing', './modules/throws.mjs', './modules/throws.mjs']) {
  await import(id).catch((error) => log(error.code ?? error.message));
}
