'use strict';
// Times four chains, in which each callback schedules the next. Arguments: the depth, and 1 to count
// the loop's turns as well.

const [depth, countsTurns] = process.argv.slice(2).map(Number);

/** @type {Record<string, (callback: () => void) => unknown>} */
const schedulers = {
  timeout: (callback) => setTimeout(callback, 0),
  immediate: (callback) => setImmediate(callback),
  tick: (callback) => process.nextTick(callback),
  promise: (callback) => Promise.resolve().then(callback),
};

/**
 * @param {string} chain
 * @returns {Promise<number[]>} the time at the start and at each hop
 */
function run(chain) {
  const schedule = schedulers[chain];
  const times = new Float64Array(depth + 1);
  let hops = 0;
  return new Promise((resolve) => {
    const hop = () => {
      times[hops] = performance.now();
      if (hops++ < depth) schedule(hop);
      else resolve(Array.from(times));
    };
    setImmediate(hop);
  });
}

/**
 * An unreferenced immediate runs once a turn, and lets the loop wait as it would without it. It
 * costs time, so it gets a run of its own.
 * @param {string} chain
 */
async function countTurns(chain) {
  let turns = 0;
  const count = () => {
    turns++;
    counter = setImmediate(count).unref();
  };
  let counter = setImmediate(count).unref();
  await run(chain);
  clearImmediate(counter);
  // The turn in which the chain began is not one that it took.
  return turns - 1;
}

async function main() {
  const results = [];
  for (const chain of Object.keys(schedulers)) {
    const times = await run(chain);
    results.push({ chain, times_ms: times, turns: countsTurns ? await countTurns(chain) : null });
  }
  console.log(JSON.stringify(results));
}

main();
