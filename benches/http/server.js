'use strict';
// The server under load, the same file on both runtimes. It prints its process id and its port.

const http = require('node:http');

/** @type {Record<string, import('node:http').RequestListener>} */
const routes = {
  '/text'(_request, response) {
    response.setHeader('Content-Type', 'text/plain');
    response.end('Hello, world\n');
  },
  '/json'(request, response) {
    /** @type {Buffer[]} */
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      const reply = { type: request.headers['content-type'], got: JSON.parse(Buffer.concat(chunks).toString()) };
      response.writeHead(200, { 'Content-Type': 'application/json' });
      response.end(JSON.stringify(reply));
    });
  },
};

const server = http.createServer((request, response) => routes[`${request.url}`](request, response));
server.listen(0, '127.0.0.1', () => {
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  console.log(process.pid, port);
});
