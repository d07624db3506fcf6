// Keeps the service on a port of loopback busy, and asks it for each of the named stalls.
'use strict';

const assert = require('node:assert');
const http = require('node:http');
const { setTimeout: sleep } = require('node:timers/promises');

const [port, ...stalls] = process.argv.slice(2);
const agent = new http.Agent({ keepAlive: true });
const CLIENTS = 8;
let finished = false;

function get(path) {
  return new Promise((resolve, reject) => {
    const request = http.get({ host: '127.0.0.1', port, path, agent }, async (response) => {
      resolve(Buffer.concat(await response.toArray()).toString());
    });
    request.on('error', reject);
  });
}

async function client(name) {
  while (!finished) assert.equal(await get(`/hello?name=${name}`), `{"hello":"${name}"}`);
}

async function main() {
  const clients = Array.from({ length: CLIENTS }, (_, index) => client(index));
  await sleep(stalls.length > 0 ? 100 : 2000);
  for (const name of stalls) {
    await get(`/prepare/${name}`);
    await sleep(20);
    await get('/stall');
    await sleep(20);
  }
  finished = true;
  await Promise.all(clients);
  agent.destroy();
}

setTimeout(() => process.exit(1), 120_000).unref();
main();
