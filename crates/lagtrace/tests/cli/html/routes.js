// A login and an export hold up a health check, and a search waits for its backend.
'use strict';

const assert = require('node:assert/strict');
const { withReport } = require('./browser.js');
const { assertFits, assertShows, textsOf } = require('./reader.js');

withReport(process.argv[2], async (page) => {
  await assertShows(page, '.routes tbody tr', /GET \/health 20 40 ms 300 ms 300 ms 1.0% 99.0% 0% 0 the loop/);
  assert.deepEqual(await textsOf(page, '.delays tbody tr'), [
    'GET /health 1495 ms POST /login app.js:40 → app.js:41',
    'GET /health 585 ms GET /export app.js:60 → app.js:61',
  ]);
  await assertShows(page, '.details', /^GET \/health took 300 ms, and waited 299 ms for the loop.*299 ms poll POST \/login app.js:40/);
  await assertShows(page, '.lane-names', /slowest requests/);
  await assertShows(page, '.flame button', /^POST \/login$/m);

  await page.getByRole('link', { name: 'GET /search/:word' }).click();
  await assertShows(page, '.details', /^GET \/search\/:word took 402 ms.*waited 400 ms for its backend/);
  await assertShows(page, '.choices [aria-current]', /402 ms GET \/search/);
  await assertFits(page, ['.routes th:text("Caused")', '.routes td.name']);
});
