async function main() {
  const start = performance.now();
  for (let left = 1_000_000; left > 0; left--) await null;
  console.log(performance.now() - start);
}

main();
