// The check phase follows poll, so inside an I/O callback an immediate always beats a timer.
require('node:fs').readFile(__filename, () => {
  setTimeout(() => console.log('timer'), 0);
  setImmediate(() => console.log('immediate'));
});
