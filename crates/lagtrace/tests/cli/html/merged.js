// Two hosts. Alpha stalled at its start, whose detail was dropped. Beta stalled and was killed.
'use strict';

const assert = require('node:assert/strict');
const { withReport } = require('./browser.js');
const { assertShows, pointAt, textsOf } = require('./reader.js');

withReport(process.argv[2], async (page) => {
  await assertShows(page, '.warnings', /cut off.*full detail from/);
  assert.deepEqual(await textsOf(page, '.lane-names b'), ['0: alpha main', '1: beta main']);
  assert.equal(await page.locator('.finding').count(), 2);

  const at = (row, time) => pointAt(page, row, time, [0, 2300 * 1.015]);
  await page.mouse.click(...(await at('callbacks', 150)));
  await assertShows(page, '.details', /^Click a callback/);
  await page.mouse.click(...(await at('late', 300)));
  await assertShows(page, '.details', /victim.js:1 ran 290 ms late.*alpha.*290 ms poll request slow.js:1/);
  await page.mouse.click(...(await at('callbacks', 2250)));
  await assertShows(page, '.details', /routes.js/);

  await page.locator('.finding', { hasText: 'beta' }).locator('.victims a').click();
  await assertShows(page, '.details', /victim.js:2 ran 290 ms late.*beta/);
});
