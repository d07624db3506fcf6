const _ = require('lodash');
const chunk = require('lodash/chunk');
const { marked } = require('marked');

console.log(_.groupBy([6.1, 4.2, 6.3], Math.floor), chunk([1, 2, 3], 2), _.template('<%= a %>!')({ a: 1 }));
console.log(_.cloneDeep({ when: new Date(0), bytes: Buffer.from('a') }), _.isTypedArray(new Uint8Array()));
console.log(marked.parse('# Title\n\n- *one*\n- [two](two.html)\n\n| a |\n| - |\n| `b` |\n'));
_.debounce(() => import('marked').then((esm) => console.log(esm.parseInline('**import**'))), 5)();
