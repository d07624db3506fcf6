'use strict';
// A server keeps the loop alive after its timer has fired, and one slow route holds up everything else.
//
//   lagtrace run examples/server.js
//   curl localhost:9527/slow
//
// Then stop it with Ctrl-C: the summary blames the handler for the late heartbeat.

const http = require('node:http');

setTimeout(() => console.log('The timer has fired; the server keeps the loop alive.'), 1000);

let heartbeats = 0;
setInterval(function heartbeat() {
  heartbeats++;
}, 100).unref();

function buildReport() {
  const end = Date.now() + 300;
  let rows = 0;
  while (Date.now() < end) rows++;
  return `${rows} rows\n`;
}

const server = http.createServer(function handle(request, response) {
  response.setHeader('Content-Type', 'text/plain');
  response.end(request.url === '/slow' ? buildReport() : `${heartbeats} heartbeats\n`);
});

server.listen(Number(process.env.PORT ?? 9527), '127.0.0.1', () => {
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  console.log(`Listening on http://127.0.0.1:${port}/ (try /slow)`);
});
