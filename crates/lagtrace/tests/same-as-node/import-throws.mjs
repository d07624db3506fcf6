process.on('uncaughtException', (error, origin) => console.log(error.message, origin));
setTimeout(console.log, 1, 'goes on');
throw new Error('from the body');
