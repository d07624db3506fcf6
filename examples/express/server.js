// A service with one route that blocks. It sends itself some requests, and ends.
//
//   npm ci
//   lagtrace record -- node examples/express/server.js
'use strict';

const crypto = require('node:crypto');
const http = require('node:http');
const express = require('express');

/** @param {string} password */
function hashPassword(password) {
  return crypto.pbkdf2Sync(password, 'salt', 600_000, 32, 'sha256');
}

const app = express();
app.get('/health', (_request, response) => response.send('ok'));
app.get('/login', (_request, response) => response.send(hashPassword('secret')));

const server = app.listen(0, '127.0.0.1', async () => {
  const heartbeat = setInterval(function heartbeat() {}, 20);
  const { port } = Object(server.address());
  for (let request = 1; request <= 300; request++) {
    const path = request % 100 === 50 ? '/login' : '/health';
    await new Promise((done) => http.get({ host: '127.0.0.1', port, path }, (reply) => reply.resume().on('end', done)));
  }
  clearInterval(heartbeat);
  server.close();
});
