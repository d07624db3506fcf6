const start = performance.now();
let left = 1_000_000;

function hop() {
  if (--left > 0) process.nextTick(hop);
  else console.log(performance.now() - start);
}

process.nextTick(hop);
