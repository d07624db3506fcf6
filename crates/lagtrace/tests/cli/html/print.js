// A dark page prints as a light one does: in dark ink on white, with its charts.
'use strict';

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { withReport } = require('./browser.js');

const PIXELS_PER_INCH = '80';
/** The colour of a flamegraph's box for a callback. */
const CALLBACK = [245, 221, 178];

/** The red, green and blue of each pixel of each printed page, and the text of all. */
async function printed(page) {
  const options = { input: await page.pdf(), maxBuffer: 1 << 28, encoding: 'latin1' };
  const pages = execFileSync('pdftoppm', ['-r', PIXELS_PER_INCH, '-'], options).split(/P6\n\d+ \d+\n255\n/);
  return { colors: Buffer.from(pages.join(''), 'latin1'), text: execFileSync('pdftotext', ['-', '-'], options) };
}

function shareOf(colors, wanted, tolerance) {
  let count = 0;
  for (let pixel = 0; pixel < colors.length; pixel += 3) {
    if (wanted.every((level, channel) => Math.abs(colors[pixel + channel] - level) <= tolerance)) count++;
  }
  return (3 * count) / colors.length;
}

withReport(process.argv[2], async (page) => {
  const light = await printed(page);
  assert.ok(shareOf(light.colors, [255, 255, 255], 20) > 0.7, 'the paper stays white');
  assert.ok(shareOf(light.colors, [0, 0, 0], 100) > 0.001, 'the text is dark');
  assert.ok(shareOf(light.colors, CALLBACK, 20) > 0.001, 'the flamegraphs have their boxes');
  assert.match(light.text, /p99\.999/, 'the plots are whole');

  await page.getByRole('button', { name: 'Dark theme' }).click();
  const dark = await printed(page);
  assert.equal(dark.colors.length, light.colors.length);
  assert.ok(dark.colors.every((level, index) => Math.abs(level - light.colors[index]) <= 8), 'a dark page prints the same');
  assert.equal(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme), 'dark', 'the screen stays dark');
});
