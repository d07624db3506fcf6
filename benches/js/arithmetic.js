/** @type {(n: number) => number} */
const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));

const start = performance.now();
fibonacci(33);
console.log(performance.now() - start);
