'use strict';
// Races setTimeout(0) against setImmediate from three places. It prints only at the end, because
// the first console.log takes long enough to decide a race.

const fs = require('fs');

/** @typedef {{ timer_first: boolean, immediate_after_ms: number }} Race */

/** @returns {Promise<Race>} */
function race() {
  return new Promise((resolve) => {
    /** @type {Partial<Race>} */
    const result = {};
    let left = 2;
    const arrive = () => --left === 0 && resolve(/** @type {Race} */ (result));
    const start = performance.now();
    setTimeout(() => {
      result.timer_first = left === 2;
      arrive();
    }, 0);
    setImmediate(() => {
      result.immediate_after_ms = performance.now() - start;
      arrive();
    });
  });
}

async function main() {
  const fromScript = await race();
  const fromTimer = await new Promise((resolve) => setTimeout(() => resolve(race()), 0));
  const fromIo = await new Promise((resolve) => fs.readFile(__filename, () => resolve(race())));
  console.log(JSON.stringify([fromScript, fromTimer, fromIo]));
}

main();
