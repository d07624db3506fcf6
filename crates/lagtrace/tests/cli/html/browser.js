// Opens a report in the Chromium on the PATH. The scripts that draw and time reports use it too.
'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { chromium } = require('playwright-core');

function findChromium() {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  const found = names.flatMap((name) => folders.map((it) => path.join(it, name))).find(fs.existsSync);
  return found ?? assert.fail('chromium is not on the PATH');
}

/**
 * Gives `use` the page once it is drawn. Any error, dialog or request of the page is a failure.
 * @param {string} file
 * @param {(page: import('playwright-core').Page) => Promise<void>} use
 * @param {import('playwright-core').BrowserContextOptions} [options]
 */
async function withReport(file, use, options) {
  // Chromium's sandbox does not start as root.
  const browser = await chromium.launch({ executablePath: findChromium(), chromiumSandbox: process.getuid?.() !== 0 });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true, ...options });
    const url = pathToFileURL(file).href;
    /** @type {string[]} */
    const faults = [];
    page.setDefaultTimeout(60_000);
    page.on('pageerror', (error) => faults.push(String(error.stack)));
    page.on('console', (message) => faults.push(message.text()));
    page.on('dialog', (dialog) => (faults.push(dialog.message()), dialog.dismiss()));
    page.on('request', (request) => request.url().split('#')[0] !== url && faults.push(request.url()));
    await page.goto(url);
    await page.waitForSelector('body[data-ready]');
    assert.deepEqual(faults, []);
    await use(page);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

module.exports = { withReport };
