'use strict';
// A callback's `this` is its timer, with all that was done to it, even if the program kept no reference.

const notes = new WeakMap();
class Special extends setTimeout(() => {}).constructor {}

const marks = {
  nothing: () => {},
  property: (timer) => (timer.note = 'kept'),
  symbol: (timer) => (timer[Symbol.for('note')] = 'kept'),
  'weak key': (timer) => notes.set(timer, 'kept'),
  prototype: (timer) => Object.setPrototypeOf(timer, Special.prototype),
  sealed: (timer) => Object.preventExtensions(timer),
  unreferenced: (timer) => timer.unref(),
};

function describe(name) {
  const found = [this.note, this[Symbol.for('note')], notes.get(this), this instanceof Special];
  console.log(name, found, Object.isExtensible(this), this.hasRef(), this._idleTimeout);
}
for (const [name, mark] of Object.entries(marks)) mark(setTimeout(describe, 1.5, name));

const selves = new Set();
let beats = 0;
setInterval(function beat() {
  selves.add(this);
  if (++beats < 3) return;
  clearInterval(this);
  console.log(selves.size, this._destroyed);
}, 2);
setTimeout(() => {}, 1);
