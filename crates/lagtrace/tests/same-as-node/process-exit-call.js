process.on('beforeExit', () => console.log('beforeExit'));
process.on('exit', (code) => {
  console.log('exit', code);
  process.exit(6);
});
setTimeout(() => {
  Promise.resolve('job').then(console.log);
  try {
    process.exit(5);
  } finally {
    console.log('finally');
  }
});
