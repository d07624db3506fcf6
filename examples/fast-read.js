// The read lands at once and its callback holds the loop for 300 ms, so the 200 ms timer runs at about 300.
const fs = require('node:fs');

const start = performance.now();
setTimeout(function reminder() {
  console.log(`the 200 ms timer ran after ${Math.round(performance.now() - start)} ms`);
}, 200);

fs.readFile(__filename, function onRead() {
  const until = performance.now() + 300;
  while (performance.now() < until);
});
