import './modules/first.mjs';
import * as second from './modules/second.cjs';

console.log({ ...second });
