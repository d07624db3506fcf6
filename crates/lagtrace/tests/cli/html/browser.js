// Opens a report in the browsers on the PATH. The scripts that draw and time reports use it too.
'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { chromium, firefox } = require('playwright-core');

/** @param {string[]} names */
function findProgram(names) {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  const found = names.flatMap((name) => folders.map((folder) => path.join(folder, name))).find(fs.existsSync);
  return found ?? assert.fail(`${names[0]} is not on the PATH`);
}

const LAUNCHERS = {
  // Chromium's sandbox does not start as root.
  chromium: () => chromium.launch({
    executablePath: findProgram(['chromium', 'chromium-browser', 'google-chrome']),
    chromiumSandbox: process.getuid?.() !== 0,
  }),
  // This channel is a stock Firefox, driven through WebDriver BiDi. Playwright 1.65 and later need
  // a command that Firefox ESR lacks.
  firefox: (isDark = false) => firefox.launch({
    channel: 'moz-firefox',
    executablePath: findProgram(['firefox-esr', 'firefox']),
    firefoxUserPrefs: { 'ui.systemUsesDarkTheme': Number(isDark) },
  }),
};

/**
 * Gives `use` the page once it is drawn. Any error, dialog or request of the page is a failure.
 * The browser is Chromium, unless LAGTRACE_BROWSER is `firefox`.
 * @param {string} file
 * @param {(page: import('playwright-core').Page) => Promise<void>} use
 * @param {import('playwright-core').BrowserContextOptions} [options]
 */
async function withReport(file, use, options) {
  const launch = LAUNCHERS[process.env.LAGTRACE_BROWSER === 'firefox' ? 'firefox' : 'chromium'];
  const browser = await launch(options?.colorScheme === 'dark');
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
