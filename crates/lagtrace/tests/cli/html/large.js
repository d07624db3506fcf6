// 200 loops. The first has 300,000 callbacks at 12,000 sites, and from 1,500 ms on one stall of
// 300 ms with a stack that is 1,000 deep.
'use strict';

const assert = require('node:assert/strict');
const { withReport } = require('./browser.js');
const { assertShows, pointAt, shownStretch, textsOf } = require('./reader.js');

withReport(process.argv[2], async (page) => {
  await assertShows(page, '.masthead', /200 loops · 3300 ms · 319,902 callbacks/);
  await assertShows(page, '.details', /victim.js:1 ran 290 ms late/);

  const hover = async (time) => page.mouse.move(...(await pointAt(page, 'callbacks', time, [0, 3300 * 1.015])));
  await hover(700);
  await assertShows(page, '#tooltip', /\d+ callbacks, summarised busy for 40%/);
  await hover(1495);
  await assertShows(page, '#tooltip', /^request route\d+ \(routes.js:\d+\) 4 µs in the poll phase/);

  await page.locator('#sites .site').first().click();
  assert.deepEqual(await shownStretch(page), [1400, 1900]);
  await assertShows(page, '#sites .legend', /15 of 10,000 sites; 2,002 more/);

  const frames = await textsOf(page, '.flame >> nth=1 >> button');
  assert.ok(frames.length < 50 && frames.includes('descend (deep.js:1)'), frames.join('\n'));

  await page.locator('.lane-names > div').last().scrollIntoViewIfNeeded();
  await page.getByRole('combobox').selectOption({ index: 199 });
  await assertShows(page, '#percentiles tr', /^poll 100 4 µs/m);
  assert.equal(await page.locator('#loops tbody tr').count(), 200);
});
