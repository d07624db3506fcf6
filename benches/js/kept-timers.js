const COUNT = 1_000_000;
const start = performance.now();
const kept = [];
let fired = 0;

function fire() {
  if (++fired === COUNT) console.log(performance.now() - start);
}

for (let index = 0; index < COUNT; index++) kept.push(setTimeout(fire, 1 + (index % 10)));
