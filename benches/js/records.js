const start = performance.now();
const records = Array.from({ length: 100_000 }, (_, id) => ({ id, name: `user ${(id * 7919) % 100_003}` }));
/** @type {typeof records} */
const parsed = JSON.parse(JSON.stringify(records));
parsed
  .filter(({ name }) => /[0-7]$/.test(name))
  .sort((a, b) => (a.name < b.name ? -1 : 1))
  .map(({ id, name }) => `${id}:${name.toUpperCase()}`)
  .join();
console.log(performance.now() - start);
