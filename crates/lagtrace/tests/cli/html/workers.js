// Four workers have bursts of 70 ms that make a heartbeat late, and the fifth stalls once for 300 ms.
'use strict';

const assert = require('node:assert/strict');
const { withReport } = require('./browser.js');
const { assertFits, assertShows, isInView, pointAt, shownStretch, textsOf } = require('./reader.js');

const WORST = /^300 ms stall · slow.js:9.*worker 4/;

async function findingsAndPercentiles(page) {
  await assertShows(page, '.finding >> nth=0', /36 times.*12 on loop 0: worker 0.*6 on loop 3: worker 3.*The stall of 70 ms:/);
  const [headline] = await textsOf(page, '.figures dd >> nth=2');
  await assertShows(page, '#percentiles tr', new RegExp(`loop delay – \\S+ \\S+ \\S+ \\S+ ${headline} `));
  const label = page.locator('#percentiles text', { hasText: /^p99$/ }).first();
  await label.scrollIntoViewIfNeeded();
  const box = await label.boundingBox();
  await page.mouse.move(box.x + box.width / 2 + 5, box.y - 60);
  await assertShows(page, '#tooltip', new RegExp(`^p99 loop delay: ${headline}`));
}

async function heatMapAndHistory(page) {
  const before = await textsOf(page, '.details');
  await page.locator('.worst').scrollIntoViewIfNeeded();
  const { x, y, width, height } = await page.locator('.worst').boundingBox();
  await page.mouse.click(x + width / 2 + 9, y + height / 2 - 8);
  const assertOnTheWorst = async () => {
    await assertShows(page, '.details', WORST);
    assert.deepEqual(await shownStretch(page), [2900, 3400]);
    await assertShows(page, '.choices [aria-current]', /^300 ms slow.js:9 4: worker 4 \d\d:\d\d:03.0$/);
    assert.ok(await isInView(page.locator('.lane-names b', { hasText: 'worker 4' })), 'its lane is in view');
  };
  await assertOnTheWorst();
  await page.goBack();
  assert.deepEqual(await textsOf(page, '.details'), before);
  await page.goForward();
  await page.reload();
  await page.waitForSelector('body[data-ready]');
  await assertOnTheWorst();

  await page.getByRole('link', { name: 'Sites' }).click();
  await page.reload();
  await page.waitForSelector('body[data-ready]');
  assert.ok(await isInView(page.locator('#sites h2')), 'a reload stays at the sites');
}

async function keysAndWheel(page) {
  await page.getByRole('link', { name: 'Timeline', exact: true }).click();
  await page.keyboard.press('Shift+N');
  await assertShows(page, '.details', /^70 ms stall/);
  await page.keyboard.press('j');
  await assertShows(page, '.details', /^(immediate often.js:3|[\d,]+ callbacks)/);

  const [stretch, scrolled] = [await shownStretch(page), await page.evaluate(() => scrollY)];
  await page.locator('canvas').hover();
  await page.mouse.wheel(0, -200);
  await page.waitForFunction((before) => scrollY < before, scrolled);
  assert.deepEqual(await shownStretch(page), stretch);
}

async function everyLateBeatSums(page) {
  await page.keyboard.press('0');
  await page.locator('.lane-names').evaluate((names) => (names.scrollTop = 0));
  for (let round = 1; round <= 12; round++) {
    await page.mouse.click(...(await pointAt(page, 'late', 370 * round, [0, 6090])));
    await assertShows(page, '.details h3', /beat.js:1 ran 69 ms late/);
    const parts = (await textsOf(page, '.blame td:first-child')).map((text) => parseFloat(text) / (text.endsWith('ms') ? 1 : 1000));
    assert.ok(Math.abs(parts.reduce((sum, part) => sum + part) - 69) < 0.2, `beat ${round} has ${parts}`);
    await assertShows(page, '.blame tr >> nth=0', /often.js:3/);
  }
}

async function aCellLeadsToAnUnlistedDelay(page) {
  await page.getByRole('button', { name: 'Lateness' }).click();
  await page.locator('.cell.over').last().click({ force: true });
  await assertShows(page, '.details', /beat.js:1 ran 69 ms late.*ran at 4.44\d s.*often.js:3/);
}

async function flamesAndSmallScreens(page) {
  const frame = page.locator('.flame').first().getByRole('button', { name: 'request slow.js:9' });
  await frame.scrollIntoViewIfNeeded();
  const before = await frame.boundingBox();
  await frame.click();
  assert.equal((await frame.boundingBox()).y, before.y);
  await page.getByRole('button', { name: 'Reset zoom' }).click();
  assert.equal((await frame.boundingBox()).width, before.width);

  await page.locator('.flame').first().getByRole('button', { name: 'loop', exact: true }).first().hover();
  await assertShows(page, '#tooltip', /^loop the loop's own code/);

  await page.getByRole('button', { name: 'Dark theme' }).click();
  await page.reload();
  await page.getByRole('button', { name: 'Light theme' }).waitFor();

  await page.locator('.victims a').first().click();
  const parts = ['#sites td.of-total', '#percentiles td:last-child', '#theme', 'nav a >> nth=-1', '.blame tr >> nth=-1'];
  await assertFits(page, [...parts, '.choices [aria-current] small:last-child']);
}

const STEPS = [findingsAndPercentiles, heatMapAndHistory, keysAndWheel, everyLateBeatSums, aCellLeadsToAnUnlistedDelay, flamesAndSmallScreens];

withReport(process.argv[2], async (page) => {
  for (const step of STEPS) await step(page);
});
