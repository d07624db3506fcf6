/* eslint no-undef: off */
const { log } = console;
const codeOf = (id) => {
  try {
    return require(id);
  } catch (error) {
    return error.code ?? error.name;
  }
};

log(arguments.callee.toString().split('\n')[0], arguments.length, this === exports);
log(require.main === module, module.id, module.loaded, module.filename === __filename, module.path === __dirname);
sloppy = 'assigns a global';
log(globalThis.sloppy);

log(require('./modules/cycle-a'), require('./modules/data'), require('./modules/folder'));
log(require('./modules/data.json') === require('./modules/data'), module.children.length);
const file = require.resolve('./modules/folder');
const first = require(file);
delete require.cache[file];
log(require(file) === first, require.resolve('fs'), require('node:fs') === require('fs'));

log(['./missing', 'missing', '', 1, 'node:missing', './modules/awaits.mjs'].map(codeOf));
log(require('./modules/counter.mjs').count);
import('./modules/awaits.mjs').then(({ value }) => log(value));
