console.log('second');
const short = 1;
module.exports = {
  short, // A comment
  'with space': short,
  ...require('./third.cjs'),
  method() {},
  unseen: 2,
};
module.exports.assigned = 3;
Object.defineProperty(module.exports, 'defined', { value: 4 });
module.exports[['com', 'puted'].join('')] = 5;
