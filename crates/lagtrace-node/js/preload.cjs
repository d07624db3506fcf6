// Node loads this before the program, in each thread that `enrol.js` has enrolled.
'use strict';

try {
  require('./loader.cjs').start({});
} catch {
  // The program goes on, and lagtrace has been told that it is unrecorded, or will find that out.
}
delete require.cache[__filename];
