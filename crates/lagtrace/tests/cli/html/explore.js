// One second in which a 200 ms timer ran at 509 ms, behind a read callback and a stat callback.
'use strict';

const assert = require('node:assert/strict');
const { withReport } = require('./browser.js');
const { assertShows, doubleClick, opacityAt, pointAt, shownStretch, textsOf } = require('./reader.js');

/** With the margin after the end. */
const WHOLE = [0, 1015];
const BLAME = ['300 ms poll fs.readFile onRead (app.js:6) at spin (app.js:8)', '9 ms poll fs.stat app.js:4'];

async function findings(page) {
  assert.equal(await page.locator('section').first().getAttribute('id'), 'findings');
  assert.deepEqual(await textsOf(page, '.sentence'), ['onRead (app.js:6) → spin (app.js:8) held the loop for 300 ms.']);
  assert.deepEqual(await textsOf(page, '.source .hot'), ['function spin() { while (a < b && c > d); }']);
  await assertShows(page, '.remedy', /worker thread/);

  await page.getByRole('link', { name: 'Show the stall on the timeline' }).click();
  await assertShows(page, '.details', /300 ms stall · spin \(app.js:8\).*onRead \(app.js:7\)/);
  assert.deepEqual(await shownStretch(page), [100, 600]);
}

async function blameByClick(page) {
  await page.getByRole('button', { name: 'Show all' }).click();
  const at = (row, time) => pointAt(page, row, time, WHOLE);
  await page.mouse.click(...(await at('callbacks', 800)));
  await assertShows(page, '.details', /^Click a callback/);

  await page.mouse.click(...(await at('callbacks', 504)));
  await assertShows(page, '.details', /^fs.stat app.js:4.*9 ms in the poll phase/);
  assert.ok((await opacityAt(page, await at('callbacks', 480))) < 200, 'the read is dimmed');

  await page.mouse.click(...(await at('late', 509)));
  await assertShows(page, '.details', /ran 309 ms late set for 200 ms deadline at 200 ms ran at 509 ms/);
  assert.deepEqual(await textsOf(page, '.blame tr'), BLAME);
  assert.equal(await opacityAt(page, await at('callbacks', 480)), 255, 'the read is lit');
  assert.equal(await opacityAt(page, await at('callbacks', 504)), 255, 'the stat is lit');

  await page.keyboard.press('Escape');
  await page.mouse.click(...(await at('callbacks', 511)));
  assert.deepEqual(await textsOf(page, '.blame tr'), BLAME, "the timer's own callback leads there too");
}

async function zooming(page) {
  const [x, y] = await pointAt(page, 'callbacks', 400, WHOLE);
  await page.mouse.move(x, y);
  await assertShows(page, '#tooltip', /onRead \(app.js:6\) 300 ms in the poll phase/);
  await page.keyboard.down('Control');
  await page.mouse.wheel(0, -300);
  await page.keyboard.up('Control');
  await page.waitForFunction(() => !document.querySelector('#timeline output').textContent.startsWith('0 '));
  const [from, to] = await shownStretch(page);
  assert.ok(from > 200 && from < 400 && to > 400 && to < 700, `zoomed to ${from}–${to}`);

  await page.mouse.down();
  await page.mouse.move(x - 200, y, { steps: 2 });
  await page.mouse.up();
  assert.ok((await shownStretch(page))[0] > from + 50, 'a drag moves the view');

  await page.keyboard.press('0');
  await doubleClick(page, await pointAt(page, 'callbacks', 512, WHOLE));
  const [start, end] = await shownStretch(page);
  assert.ok(start > 500 && end < 520, `a double click on the late timer shows ${start}–${end}`);
}

async function keyboardAlone(page) {
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await page.getByRole('button', { name: 'Show all' }).focus();
  await press('Enter', 'Tab', 'Escape', '+');
  assert.deepEqual(await shownStretch(page), [254, 761]);
  await press('ArrowRight');
  assert.deepEqual(await shownStretch(page), [338, 846]);
  await press('n');
  assert.deepEqual(await textsOf(page, '.blame tr'), BLAME);

  await page.locator('.heat').focus();
  await press(...Array(23).fill('ArrowRight'));
  await assertShows(page, '#heat .help', /: 1 turn, all under 400 ms/);
  await press('Enter');
  assert.deepEqual(await shownStretch(page), [100, 600], 'the heat map leads to the whole stall');

  await page.locator('.flame button').first().focus();
  await press('ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowRight', 'Enter');
  assert.deepEqual(await textsOf(page, '.flame >> nth=0 >> button'), ['all', 'builtin main', 'poll', 'fs.stat app.js:4']);
  await press('Escape');
  await assertShows(page, '.flame >> nth=0', /spin \(app.js:8\)/);
}

async function tablesAndGraphs(page) {
  const kinds = () => textsOf(page, '#sites td.kind');
  assert.deepEqual((await kinds()).slice(0, 2), ['fs.readFile', 'fs.stat']);
  await page.getByRole('button', { name: 'Kind' }).click();
  await page.getByRole('button', { name: 'Kind' }).click();
  assert.deepEqual(await kinds(), ['timeout', 'script', 'fs.stat', 'fs.readFile']);
  await page.getByRole('searchbox').fill('onread');
  assert.deepEqual(await textsOf(page, '#sites tbody tr'), ['onRead app.js:6 fs.readFile poll 1 300 ms 300 ms 300 ms 300 ms']);
  await page.locator('#sites .site').click();
  await assertShows(page, '.details', /^fs.readFile onRead/);

  await assertShows(page, '#percentiles tr', /timer lateness 1 309 ms/);
  await page.locator('.flame').last().getByText('spin (app.js:8)').hover();
  await assertShows(page, '#tooltip', /300 ms, 97% of all/);
}

async function themes(page) {
  const background = () => page.evaluate(() => parseInt(getComputedStyle(document.body).backgroundColor.slice(4)));
  assert.ok((await background()) < 50, 'the page follows the system');
  await page.getByRole('button', { name: 'Light theme' }).click();
  assert.ok((await background()) > 200);

  await page.setViewportSize({ width: 390, height: 800 });
  await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
}

withReport(process.argv[2], async (page) => {
  for (const step of [findings, blameByClick, zooming, keyboardAlone, tablesAndGraphs, themes]) await step(page);
}, { colorScheme: 'dark' });
