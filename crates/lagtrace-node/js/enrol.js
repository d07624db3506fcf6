// Runs in each new Node thread just before Node loads the scripts of `--require`, and adds the
// probe's to them. A script that Node may not load would keep the program from starting, so this
// gives the number of an obstacle instead. It runs in any Node, so it uses no recent syntax.
(function (/** @type {string} */ preload) {
  'use strict';
  const TOO_EARLY = -1, ENROLLED = 0, UNKNOWN = 1, OLD = 2, PERMISSION = 3, NO_ADDONS = 4, POLICY = 5;

  function mayLoadAddons() {
    try {
      // @ts-expect-error Without arguments it loads nothing.
      process.dlopen();
    } catch (error) {
      return Object(error).code === 'ERR_MISSING_ARGS';
    }
  }

  try {
    if (!('_preload_modules' in process)) return TOO_EARLY;
    if (parseInt(process.versions.node, 10) < 20) return OLD;
    if (process.permission && !(process.permission.has('fs.read') && mayLoadAddons())) return PERMISSION;
    if (!mayLoadAddons()) return NO_ADDONS;
    if (/--experimental.policy/.test(process.execArgv + ' ' + process.env.NODE_OPTIONS)) return POLICY;
    // This is Node's own list. Ours goes first, to see the user's preloads run.
    const list = Object(process)._preload_modules;
    Object.defineProperty(process, '_preload_modules', { value: list.slice() });
    list.unshift(preload);
    return ENROLLED;
  } catch (unexpected) {
    void unexpected;
    return UNKNOWN;
  }
})
