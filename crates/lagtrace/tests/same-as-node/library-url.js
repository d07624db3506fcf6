'use strict';

const fs = require('fs');
const { attempt } = require('./library-helpers.cjs');

const url = new URL('../é f?a=1&b=x+y&a=%E2%82%AC#top', 'http://me:pw@Bücher.example:80/one/two/');
attempt(
  () => [
    url.href,
    url.searchParams.getAll('a'),
    url.searchParams.get('none'),
    url.searchParams.has('b', 'x y'),
    JSON.stringify(url),
  ],
  () => [
    url.searchParams.set('a', '&'),
    url.searchParams.append('0', ''),
    url.searchParams.sort(),
    url.searchParams.delete('b'),
    url.search,
  ],
  () => Object.assign(url, { port: 81, pathname: '/p', search: 'q=1', protocol: 'https', host: '[' }),
  () => [`${new URLSearchParams({ a: 'b c' })}`, [...new URLSearchParams([['a', 1]])], new URLSearchParams('?a').size],
  () => [URL.canParse('/a'), URL.canParse('/a', 'http://h')],
  () => new URL('/a'),
  () => new URLSearchParams([['a']]),
  () => fs.statSync(new URL('library-helpers.cjs', `file://${__filename}`)).isFile(),
  () => fs.statSync(url),
);
