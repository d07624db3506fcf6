const start = performance.now();
let left = 1_000_000;

function hop() {
  if (--left > 0) setImmediate(hop);
  else console.log(performance.now() - start);
}

setImmediate(hop);
