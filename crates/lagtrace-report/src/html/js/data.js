// The report's data. Times are nanoseconds from the start of the trace. A `loop` indexes `lanes`,
// a `work` indexes `works`, and a `phase` indexes `phases`.
'use strict';

/**
 * @typedef {object} Block One slice of time, or a summary of `count` of them.
 * @property {number} start
 * @property {number} end
 * @property {number} phase
 * @property {number | null} work In a summary, that of the longest slice.
 * @property {number} late How long it had been ready; 0 if that is not known.
 * @property {number} count
 * @property {number} workTime The time of `work` in it, or a little less.
 * @property {number} idle The time between the slices of a summary.
 *
 * @typedef {object} Lane
 * @property {number} start
 * @property {number} end
 * @property {number} detailFrom The events before this moment were dropped.
 * @property {Block[]} phases
 * @property {Block[]} callbacks
 * @property {Block[]} gc
 * @property {Block[][]} pool
 *
 * @typedef {object} Stall
 * @property {number} loop
 * @property {number} start
 * @property {number} duration
 * @property {string} cause
 * @property {number} work
 * @property {string | null} place
 * @property {string[]} facts
 * @property {[label: string, isUsers: boolean][]} stack
 *
 * @typedef {{loop: number, work: number, phase: number, time: number, line: string | null}} Blame
 *
 * @typedef {object} Delay
 * @property {number} loop
 * @property {number} work
 * @property {number} ran
 * @property {number} late
 * @property {number | null} scheduled For a timer, the time it was set for.
 * @property {boolean} inPool
 * @property {Blame[] | null} blame `null` for one that is not among its site's worst.
 *
 * @typedef {object} Request
 * @property {number} loop
 * @property {string} route
 * @property {number} start
 * @property {number} latency
 * @property {number} loopWait
 * @property {string[]} facts
 * @property {Blame[]} blame
 *
 * @typedef {object} Curve
 * @property {string} name
 * @property {number | null} count
 * @property {(number | null)[]} marks p50, p90, p99, p99.9 and the maximum.
 * @property {[nines: number, value: number][]} points
 *
 * @typedef {{work: number, phase: number, count: number, total: number, p50: number, p99: number, max: number}} SiteRow
 * @typedef {{parent: number | null, label: string, class: string, total: number}} FlameNode
 * @typedef {'callbacks' | 'lateness' | 'turns'} Measure
 * @typedef {[kind: string, name: string | null, place: string | null, route: string | null]} Work
 *
 * @typedef {object} Data
 * @property {number} threshold
 * @property {number} start
 * @property {number} end
 * @property {string[]} phases
 * @property {string[]} labels
 * @property {number} worstLoop That with the highest p99 of loop delay.
 * @property {[moment: number, local: number][]} clock Milliseconds since 1970 in the report's time zone, from each moment on.
 * @property {string | null} firstKey What the first finding selects.
 * @property {Lane[]} lanes
 * @property {Stall[]} stalls
 * @property {Delay[]} delays
 * @property {Request[]} requests Slowest first.
 * @property {{start: number, columnWidth: number, firstRow: number} & Record<Measure, number[][]>} heat
 * @property {{latency: Curve[], phases: Curve[]}[]} percentiles
 * @property {{rows: SiteRow[], count: number}} sites
 * @property {FlameNode[][]} flames By time, and by delay.
 * @property {Work[]} works
 */

const POINTS_PER_NINE = 24;

/**
 * @param {string} packed JSON, as gzip in base64.
 * @returns {Promise<Data>}
 */
async function loadData(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  const data = await new Response(json).json();
  for (const lane of data.lanes) {
    for (const row of ['phases', 'callbacks', 'gc']) lane[row] = unpackBlocks(lane[row]);
    lane.pool = lane.pool.map(unpackBlocks);
  }
  for (const curve of data.percentiles.flatMap(Object.values).flat()) {
    curve.points = curve.values.map((/** @type {number} */ value, /** @type {number} */ step) => [step / POINTS_PER_NINE, value]);
  }
  return data;
}

/**
 * @param {Record<string, number[]>} columns
 * @returns {Block[]}
 */
function unpackBlocks({ gap, length, phase, work, late, count, idle, workTime }) {
  let end = 0;
  return gap.map((before, i) => {
    const start = end + before;
    end = start + length[i];
    const own = count[i] > 1 ? workTime[i] : length[i];
    return { start, end, phase: phase[i], work: work[i], late: late[i], count: count[i], idle: idle[i], workTime: own };
  });
}

/**
 * The blocks that touch a stretch of time.
 * @param {Block[]} blocks In order of time.
 * @param {number} from
 * @param {number} to
 */
function blocksBetween(blocks, from, to) {
  /** @param {(block: Block) => boolean} isBefore */
  const countOf = (isBefore) => {
    let [low, high] = [0, blocks.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isBefore(blocks[middle])) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return blocks.slice(countOf((block) => block.end < from), countOf((block) => block.start <= to));
}

module.exports = { loadData, blocksBetween };
