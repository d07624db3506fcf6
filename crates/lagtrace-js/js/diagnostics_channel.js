'use strict';
// Named channels between the parts of a program. What is published on `lagtrace.route` names the current work.

const { nameWork } = binding('requests');
const { invalidArgType } = require('./internal/errors');
const { validateFunction } = require('./internal/validators');
const { defineRefusals } = require('./internal/lazy');

/** @typedef {string | symbol} Name */
/** @typedef {(message: any, name: Name) => void} Subscriber */

/** @type {Map<Name, Channel>} */
const channels = new Map();

class Channel {
  /** @type {Subscriber[]} Replaced and never changed, so that `publish` needs no copy. */
  #subscribers = [];

  /** @param {Name} name */
  constructor(name) {
    this.name = name;
    channels.set(name, this);
  }

  get hasSubscribers() {
    return this.#subscribers.length > 0;
  }

  /** @param {Subscriber} subscription */
  subscribe(subscription) {
    validateFunction(subscription, 'subscription');
    this.#subscribers = [...this.#subscribers, subscription];
  }

  /** @param {Subscriber} subscription */
  unsubscribe(subscription) {
    const index = this.#subscribers.indexOf(subscription);
    if (index >= 0) this.#subscribers = this.#subscribers.toSpliced(index, 1);
    return index >= 0;
  }

  /** @param {unknown} message */
  publish(message) {
    for (const subscriber of this.#subscribers) {
      try {
        subscriber(message, this.name);
      } catch (error) {
        process.nextTick(() => require('./internal/lifecycle').uncaught(error));
      }
    }
  }
}

/** @param {Name} name */
function channel(name) {
  if (typeof name !== 'string' && typeof name !== 'symbol') throw invalidArgType('channel', ['string', 'symbol'], name);
  return channels.get(name) ?? new Channel(name);
}

channel('lagtrace.route').subscribe((message) => {
  const name = typeof message === 'string' ? message : message?.name;
  if (typeof name === 'string' && name !== '') nameWork(name);
});

module.exports = {
  Channel,
  channel,
  /** @param {Name} name */
  hasSubscribers: (name) => channels.get(name)?.hasSubscribers ?? false,
  /** @type {(name: Name, subscription: Subscriber) => void} */
  subscribe: (name, subscription) => channel(name).subscribe(subscription),
  /** @type {(name: Name, subscription: Subscriber) => boolean} */
  unsubscribe: (name, subscription) => channel(name).unsubscribe(subscription),
};

defineRefusals(module.exports, 'diagnostics_channel', 'tracingChannel');
defineRefusals(Channel.prototype, 'diagnostics_channel.Channel', 'bindStore runStores unbindStore');
