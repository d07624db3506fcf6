// Every name in this trace is markup, with a newline and a terminal escape.
'use strict';

const assert = require('node:assert/strict');
const { withReport } = require('./browser.js');
const { assertShows, textsOf } = require('./reader.js');

const AS_TEXT = /<img src=x onerror=alert\(1\)>"';\\n\\u\{1b\}\[31m<!--/;

withReport(process.argv[2], async (page) => {
  await page.locator('.flame button').last().hover();
  const places = ['title', 'h1', '.warnings', '.sentence', '.victims', '.sampled li', '.lane-names', '.choices', '.blame',
    'select', '#sites tbody', '.flame', '#tooltip', '#loops'];
  for (const place of places) await assertShows(page, place, AS_TEXT);
  assert.deepEqual(await textsOf(page, '.source .hot'), ['</pre><script>alert(2)</script>']);

  await page.getByRole('link', { name: 'Show the stall' }).click();
  await assertShows(page, '.details', AS_TEXT);
  assert.deepEqual([await page.locator('img').count(), await page.locator('script').count()], [0, 2]);
});
