// Prints a row with a report's size, and the time from its navigation to its first full paint.
'use strict';

const fs = require('node:fs');
const { withReport } = require('../../crates/lagtrace/tests/cli/html/browser.js');

const [file, shape] = process.argv.slice(2);
const [MAX_MEGABYTES, MAX_SECONDS] = [10, 2];

async function main() {
  /** @type {number[]} */
  const seconds = [];
  while (seconds.length < 3) {
    await withReport(file, async (page) => {
      await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
      seconds.push((await page.evaluate(() => performance.now())) / 1000);
    });
  }
  const [low, median, high] = seconds.sort((a, b) => a - b).map((time) => time.toFixed(2));
  const megabytes = fs.statSync(file).size / 1e6;
  const verdict = megabytes < MAX_MEGABYTES && seconds[1] < MAX_SECONDS ? 'met' : 'missed';
  console.log(
    `| HTML report, 10M callbacks: ${shape} | ${megabytes.toFixed(1)} MB, opens in ${median} s (${low}–${high}) | | ` +
      `| < ${MAX_MEGABYTES} MB, < ${MAX_SECONDS} s | ${verdict} |`,
  );
}

main();
