// Loads the report's data and draws each chart into its section.
'use strict';

const { loadData } = require('./data.js');
const { byId, element } = require('./dom.js');
const { mountFlames } = require('./flame.js');
const { focusOnDelay, focusOnStall } = require('./focus.js');
const { mountHeat } = require('./heat.js');
const { mountPercentiles } = require('./percentiles.js');
const { mountSites } = require('./sites.js');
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
  const timeline = new Timeline(byId('timeline'), data);
  mountHeat(byId('heat'), data, timeline);
  mountPercentiles(byId('percentiles'), data);
  mountSites(byId('sites'), data, timeline);
  mountFlames(byId('flames'), data);

  for (const button of byId('findings').querySelectorAll('button')) {
    const { stall, delay } = button.dataset;
    button.onclick = () =>
      timeline.reveal(stall ? focusOnStall(data.stalls[+stall]) : focusOnDelay(data.delays[Number(delay)]));
  }
}

module.exports = { main };
