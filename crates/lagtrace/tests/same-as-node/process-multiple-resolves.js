'use strict';

const names = new Map();
const named = (name, promise) => names.set(promise, name) && promise.catch(() => {});
const twice = (resolve, reject) => [resolve('first'), resolve('second'), reject('third'), resolve()];

named('unheard', new Promise(twice));
process.on('warning', ({ name, code, message }) => console.log(name, code, message));
process.on('multipleResolves', (type, promise, value) => console.log(type, names.get(promise), value));

named('resolved', new Promise(twice));
named('rejected', new Promise((resolve, reject) => [reject('first'), resolve('second')]));
named('still pending', new Promise((resolve) => [resolve(new Promise(() => {})), resolve('second')]));
named('once', new Promise((resolve) => resolve('first')));
named(
  'throws afterwards',
  new Promise((resolve) => {
    resolve('first');
    throw 'thrown';
  }),
);
named('thenable', Promise.resolve({ then: twice }));
named('race', Promise.race([Promise.resolve('winner'), Promise.resolve('loser')]));
named('all', Promise.all([Promise.reject('first'), Promise.reject('second')]));
process.nextTick(console.log, 'tick');
