// An async function runs at once up to its first await. The rest of it is a promise job like any other.
async function inner() {
  console.log('inner');
}

async function outer() {
  console.log('outer, before await');
  await inner();
  console.log('outer, after await');
}

setTimeout(() => console.log('timer'), 0);
setImmediate(() => console.log('immediate'));
process.nextTick(() => console.log('tick'));
outer();
new Promise((resolve) => {
  console.log('executor');
  resolve(undefined);
}).then(() => console.log('then'));
console.log('script');
