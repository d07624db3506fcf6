// A shop on Express and PostgreSQL, with two faults that hold up every other route.
// `scripts/test-store` starts a database, and records this under load.
'use strict';

const { scryptSync, timingSafeEqual } = require('node:crypto');
const express = require('express');
const { Pool } = require('pg');

const database = new Pool({ max: 8 });
const app = express().use(express.json());

/** @type {(password: string, salt: string) => Buffer} */
function hash(password, salt) {
  return scryptSync(password, salt, 32, { N: 2 ** 16, maxmem: 2 ** 27 });
}

app.post('/login', async function logIn(request, response) {
  const { rows } = await database.query('select salt, hash from users where name = $1', [request.body.name]);
  const isKnown = rows.length > 0 && timingSafeEqual(hash(request.body.password, rows[0].salt), rows[0].hash);
  response.sendStatus(isKnown ? 204 : 401);
});

app.get('/orders', async function listOrders(_request, response) {
  const { rows } = await database.query('select id, placed, cents from orders order by placed desc limit 1500');
  for (const order of rows) {
    order.total = (order.cents / 100).toLocaleString('de-DE', { style: 'currency', currency: 'EUR' });
  }
  response.json(rows);
});

app.get('/products/:id', async function showProduct(request, response) {
  const { rows } = await database.query('select * from products where id = $1', [request.params.id]);
  response.json(rows[0]);
});

app.get('/health', (_request, response) => response.send('ok'));

const server = app.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', () => {
  console.log(Object(server.address()).port);
});
