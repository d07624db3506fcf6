// Loads the report's data and draws each chart into its section.
'use strict';

const { loadData } = require('./data.js');
const { byId, element } = require('./dom.js');
const { mountFlames } = require('./flame.js');
const { focusOf } = require('./focus.js');
const { mountHeat } = require('./heat.js');
const { mountPercentiles } = require('./percentiles.js');
const { mountSites } = require('./sites.js');
const { State } = require('./state.js');
const { mountThemeButton } = require('./theme.js');
const { Timeline } = require('./timeline.js');

async function main() {
  mountThemeButton(byId('theme'));
  try {
    const data = await loadData(byId('data').textContent);
    if (byId('timeline')) mountCharts(data);
  } catch (error) {
    byId('findings').after(element('p.warnings', `The charts could not be drawn: ${error}`));
    throw error;
  } finally {
    document.body.dataset.ready = '';
  }
}

/** @param {import('./data.js').Data} data */
function mountCharts(data) {
  const state = new State();
  const timeline = new Timeline(byId('timeline'), data, state);
  mountHeat(byId('heat'), data, timeline);
  mountPercentiles(byId('percentiles'), data, state);
  mountSites(byId('sites'), data, timeline);
  mountFlames(byId('flames'), data);
  state.restoreScroll();

  for (const link of document.querySelectorAll('a')) {
    link.onclick = (event) => {
      event.preventDefault();
      const [section, key] = link.hash.slice(1).split('&select=');
      if (key) timeline.reveal(focusOf(data, key));
      else state.go({ section });
    };
  }
}

module.exports = { main };
