// A small service with three faults of different kinds. It sends itself requests for two seconds.
//
//   lagtrace record -- node examples/shop.js
//   lagtrace report --html report.html
'use strict';

const crypto = require('node:crypto');
const http = require('node:http');
const { setTimeout: sleep } = require('node:timers/promises');

const orders = Array(400_000).fill({ item: 'teapot', price: 12.5, quantity: 2 });

/** @param {string} password */
function logIn(password) {
  const salt = crypto.randomBytes(16);
  const key = crypto.pbkdf2Sync(password, salt, 2e6, 32, 'sha256');
  return key.toString('hex');
}

function exportOrders() {
  return JSON.stringify(orders);
}

/** @param {string} coupon */
function checkCoupon(coupon) {
  return /^(\w+-?)+$/.test(coupon) ? 'valid' : 'invalid';
}

const server = http.createServer(function route(request, response) {
  if (request.url === '/login') response.end(logIn('secret'));
  else if (request.url === '/orders') response.end(`${exportOrders().length} bytes`);
  else if (request.url === '/coupon') response.end(checkCoupon('SPRINGSALETWENTYPERCENT!'));
  else response.end('ok');
});

/** @type {Record<number, string | undefined>} */
const SLOW_REQUESTS = { 60: '/coupon', 130: '/login', 220: '/orders' };

server.listen(0, '127.0.0.1', async function customers() {
  const heartbeat = setInterval(function heartbeat() {}, 25);
  const { port } = Object(server.address());
  for (let number = 0; number < 280; number++) {
    const path = SLOW_REQUESTS[number] ?? '/';
    await new Promise((done) => http.get({ host: '127.0.0.1', port, path }, (reply) => reply.resume().on('end', done)));
    await sleep(3);
  }
  clearInterval(heartbeat);
  server.close();
});
