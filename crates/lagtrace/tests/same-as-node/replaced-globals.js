// Fake-timer and sandbox libraries replace these, and the built-in modules must not notice.
const http = require('node:http');

const { setTimeout } = require('node:timers');

process.on('warning', (warning) => console.log(warning.name));
for (const name of ['setTimeout', 'clearTimeout', 'setImmediate', 'performance', 'process']) globalThis[name] = {};

setTimeout(() => {}, 2 ** 32);
const server = http.createServer((_, response) => response.end()).listen(0, '127.0.0.1');
server.on('listening', () => {
  http.get(`http://127.0.0.1:${server.address().port}`, (response) => {
    console.log({ status: response.resume().statusCode });
    response.on('end', () => server.close());
  });
});
