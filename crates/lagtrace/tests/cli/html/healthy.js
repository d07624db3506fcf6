// Ten short callbacks, of which none was late.
'use strict';

const assert = require('node:assert/strict');
const { withReport } = require('./browser.js');
const { assertShows } = require('./reader.js');

withReport(process.argv[2], async (page) => {
  await assertShows(page, '#findings', /No stalls. Nothing held a loop for more than 50 ms./);
  await assertShows(page, '#flames', /route1 \(routes.js:2\).*Nothing had to wait/);
  await assertShows(page, '#percentiles tr', /timer lateness 0 – – – – –/);
  await page.locator('canvas').press('n');
  await page.getByRole('button', { name: 'Lateness' }).click();
  assert.equal(await page.locator('.cell').count(), 0);
  await assertShows(page, '.heat', /No wait was recorded here/);
  assert.doesNotMatch(await page.locator('main').innerHTML(), /NaN|undefined|Infinity/);
});
