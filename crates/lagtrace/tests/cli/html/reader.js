// What a reader sees of a report, and where they would point.
'use strict';

const assert = require('node:assert/strict');

const painted = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

async function textsOf(page, selector) {
  await painted(page);
  const texts = await page.locator(selector).evaluateAll((all) => all.map((shown) => shown.innerText || shown.textContent));
  return texts.map((text) => text.replace(/\s+/g, ' ').trim());
}

async function assertShows(page, selector, pattern) {
  assert.match((await textsOf(page, selector)).join('\n'), pattern);
}

/** The stretch that the timeline shows, in milliseconds. */
async function shownStretch(page) {
  const [text] = await textsOf(page, '#timeline output');
  return text.split(' to ').map((moment) => parseFloat(moment) * (moment.endsWith(' s') ? 1000 : 1));
}

/** Where a moment in milliseconds is in a row of the first lane. `stretch` is what is shown. */
async function pointAt(page, row, time, stretch) {
  await page.locator('canvas').scrollIntoViewIfNeeded();
  const [from, to] = stretch ?? (await shownStretch(page));
  const canvas = await page.locator('canvas').boundingBox();
  const name = await page.locator('.lane-names span', { hasText: row }).first().boundingBox();
  return [canvas.x + (canvas.width * (time - from)) / (to - from), name.y + name.height / 2];
}

/** Firefox's driver sends two single clicks, so there the event that a user's would give is added. */
async function doubleClick(page, [clientX, clientY]) {
  await page.mouse.dblclick(clientX, clientY);
  if (process.env.LAGTRACE_BROWSER === 'firefox') await page.locator('canvas').dispatchEvent('dblclick', { clientX, clientY });
}

/** How opaque the timeline is at a point, from 0 to 255. */
async function opacityAt(page, point) {
  await painted(page);
  return page.locator('canvas').evaluate((canvas, [x, y]) => {
    const { left, top } = canvas.getBoundingClientRect();
    const copy = new OffscreenCanvas(1, 1).getContext('2d');
    copy.drawImage(canvas, Math.round(left - x), Math.round(top - y));
    return copy.getImageData(0, 0, 1, 1).data[3];
  }, point);
}

/** Whether nothing hides an element: no edge of the window, no scrolled box and no other element. */
function isInView(locator) {
  return locator.evaluate((shown) => {
    const { left, right, top, bottom } = shown.getBoundingClientRect();
    return [[left + 3, top + 3], [right - 3, bottom - 3]].every(([x, y]) => shown.contains(document.elementFromPoint(x, y)));
  });
}

/** Each of these is seen whole, without scrolling sideways, on a small screen and on a printed page's width. */
async function assertFits(page, selectors) {
  for (const width of [375, 640, 720, 800]) {
    await page.setViewportSize({ width, height: 800 });
    await painted(page);
    for (const selector of selectors) {
      const shown = page.locator(selector).first();
      await shown.evaluate((part) => scrollTo(0, scrollY + part.getBoundingClientRect().top - 100));
      const isWhole = await shown.evaluate((part) => part.scrollWidth <= part.clientWidth + 1);
      assert.ok(isWhole && (await isInView(shown)), `${selector} fits ${width} pixels`);
    }
  }
}

module.exports = { assertFits, isInView, textsOf, assertShows, shownStretch, pointAt, doubleClick, opacityAt };
