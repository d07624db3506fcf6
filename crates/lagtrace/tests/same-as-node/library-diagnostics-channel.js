'use strict';

const channels = require('diagnostics_channel');
const { attempt } = require('./library-helpers.cjs');

const orders = channels.channel('orders');
const print = (message, name) => console.log(name, message);
const leave = () => orders.unsubscribe(leave);
const fail = () => {
  throw new Error('in a subscriber');
};
process.on('uncaughtException', ({ message }) => console.log('uncaught', message));

console.log(orders === channels.channel('orders'), orders instanceof channels.Channel, orders.hasSubscribers);
orders.publish('unheard');
for (const subscriber of [leave, fail, print]) channels.subscribe('orders', subscriber);
console.log(channels.hasSubscribers('orders'), channels.hasSubscribers('other'));
orders.publish({ id: 1 });
console.log([leave, fail, print].map((subscriber) => channels.unsubscribe('orders', subscriber)), orders.hasSubscribers);
channels.channel('lagtrace.route').publish('job');
attempt(
  () => channels.channel(1),
  () => orders.subscribe('text'),
);
