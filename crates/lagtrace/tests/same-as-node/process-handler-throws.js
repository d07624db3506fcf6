process.on('exit', () => console.log('exit'));
process.on('uncaughtException', () => {
  console.log('handler');
  throw new Error('from the handler');
});
throw new Error('from the script');
