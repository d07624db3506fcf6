// Why does a 200 ms timer run after 509 ms? A file read lands just before its deadline, and the loop
// finishes the read's callback, and all that the callback queues, before it looks at timers again.
const fs = require('node:fs');

const start = performance.now();
setTimeout(function reminder() {
  console.log(`the 200 ms timer ran after ${Math.round(performance.now() - start)} ms`);
}, 200);

function onRead() {
  const until = performance.now() + 300;
  while (performance.now() < until);
  process.nextTick(tidyUp);
}

function tidyUp() {
  const until = performance.now() + 16;
  while (performance.now() < until);
}

// Stands in for a slow disk.
setTimeout(() => fs.readFile(__filename, onRead), 190);
