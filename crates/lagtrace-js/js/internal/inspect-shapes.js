'use strict';
// What `inspect` shows for each class of object, apart from its ordinary properties.

const { classOf, promiseState } = binding('types');
const { counted, showPrimitive } = require('./inspect-primitive');

/**
 * @typedef {object} Subject
 * @property {any} value
 * @property {string | null} name its constructor's name; null without a prototype
 * @property {string} tag its `Symbol.toStringTag` in brackets after a space, where that adds something
 * @property {import('./inspect').Inspector} inspector
 *
 * @typedef {object} Shape
 * @property {string} [base] stands for the value, and is all that is shown if it has no properties
 * @property {string} [style] for the base when it stands alone
 * @property {string} [prefix] goes before the brackets
 * @property {boolean} [isList]
 * @property {boolean} [isEmpty]
 * @property {(string | symbol)[]} [keys] replaces the own keys
 * @property {() => string[]} [entries]
 */

/** @type {(subject: Subject, fallback: string, size?: string) => string} */
const label = ({ name, tag }, fallback, size = '') =>
  (name === null ? `[${fallback}${size}: null prototype]` : name + size) + tag;

/** @type {(entries: string[], left: number) => string[]} */
const withRest = (entries, left) => (left > 0 ? [...entries, `... ${counted(left, 'more item')}`] : entries);

/** @type {(subject: Subject) => Shape} */
function array(subject) {
  const { value, inspector, name, tag } = subject;
  const entries = () => {
    const shown = [];
    /** @type {number[] | undefined} Only listed once a hole is met, as a sparse array can be very long. */
    let present;
    let index = 0;
    while (index < value.length && shown.length < inspector.maxItems) {
      if (Object.hasOwn(value, index)) {
        shown.push(inspector.showSlot(value, index++));
        continue;
      }
      present ??= Object.keys(value).map(Number);
      const holeStart = index;
      index = present.find((key) => key > holeStart && Number.isInteger(key)) ?? value.length;
      shown.push(inspector.options.stylize(`<${counted(index - holeStart, 'empty item')}>`, 'undefined'));
    }
    return withRest(shown, value.length - index);
  };
  const prefix = name === 'Array' && tag === '' ? '' : label(subject, 'Array', `(${value.length})`);
  return { prefix, isList: true, isEmpty: value.length === 0, keys: inspector.namedKeys(value), entries };
}

/** @type {(Class: MapConstructor | SetConstructor) => (subject: Subject) => Shape} */
const collection = (Class) => (subject) => {
  const { value, inspector } = subject;
  const size = Reflect.get(Class.prototype, 'size', value);
  const entries = () => {
    const shown = [];
    for (const [key, item] of Reflect.apply(Class.prototype.entries, value, [])) {
      if (shown.length >= inspector.maxItems) break;
      shown.push(
        Class === Set ? inspector.showNested(item) : `${inspector.showNested(key)} => ${inspector.showNested(item)}`,
      );
    }
    return withRest(shown, size - shown.length);
  };
  return { prefix: label(subject, Class.name, `(${size})`), isEmpty: size === 0, entries };
};

/** @type {(subject: Subject) => Shape} */
function callable({ value, name, tag }) {
  const ownName = Object.hasOwn(value, 'name') && typeof value.name === 'string' ? value.name : '';
  if (/^class\b[^]*}$/.test(Function.prototype.toString.call(value))) {
    const parent = Object.getPrototypeOf(value)?.name;
    return { base: `[class ${ownName || '(anonymous)'}${tag}${parent ? ` extends ${parent}` : ''}]`, style: 'special' };
  }
  const orphan = name === null ? ' (null prototype)' : '';
  const kind = classOf(value) === 'RustFunction' ? 'Function' : classOf(value);
  const subclass = name === null || name === kind ? '' : ` ${name}`;
  return {
    base: `[${kind}${orphan}${ownName ? `: ${ownName}` : ' (anonymous)'}]${subclass}${tag}`,
    style: 'special',
  };
}

/** @type {(subject: Subject) => Shape} */
function error({ value, name, inspector }) {
  let stack = value.stack ? `${value.stack}` : Error.prototype.toString.call(value);
  // A subclass that does not set `name` would otherwise pass for its parent.
  const title = /^\w*Error\b/.exec(stack)?.[0];
  if (title && name?.endsWith('Error') && !title.includes(name)) {
    stack = stack.replace(title, name.includes(title) ? name : `${name} [${title}]`);
  }
  const isInStack = (/** @type {string | symbol} */ key) =>
    ['name', 'message', 'stack'].includes(String(key)) && stack.includes(value[key]);
  const keys = inspector.ownKeys(value).filter((key) => inspector.options.showHidden || !isInStack(key));
  if ('cause' in value && !keys.includes('cause')) keys.push('cause');
  if (Array.isArray(value.errors) && !keys.includes('errors')) keys.push('errors');
  return { base: inspector.indentLines(stack.includes('\n    at ') ? stack : `[${stack}]`), keys };
}

/** @type {(subject: Subject) => Shape} */
function boxed({ value, name, tag, inspector }) {
  const type = classOf(value);
  const primitive = Reflect.get(globalThis, type).prototype.valueOf.call(value);
  const subclass = name === type ? '' : ` (${name ?? 'null prototype'})`;
  const shown = showPrimitive(primitive, { ...inspector.options, stylize: (text) => text }, 0);
  const base = `[${type}${subclass}: ${shown}]${tag}`;
  return { base, style: type.toLowerCase(), keys: type === 'String' ? inspector.namedKeys(value) : undefined };
}

/** @type {(type: string, describe: (value: any) => string) => (subject: Subject) => Shape} */
const literal = (type, describe) => (subject) => {
  const prefix = label(subject, type);
  const base = (prefix === type ? '' : `${prefix} `) + describe(subject.value);
  return { base, style: type.toLowerCase() };
};

/** @type {(subject: Subject) => Shape} */
function arrayBuffer(subject) {
  const { value, inspector } = subject;
  const entries = () => {
    const bytes = [...new Uint8Array(value, 0, Math.min(value.byteLength, inspector.maxItems))];
    const left = value.byteLength - bytes.length;
    const hex = bytes.map((byte) => byte.toString(16).padStart(2, '0')).join(' ');
    const contents = `<${hex}${left > 0 ? ` ... ${counted(left, 'more byte')}` : ''}>`;
    return [`${inspector.options.stylize('[Uint8Contents]', 'special')}: ${contents}`];
  };
  return { prefix: label(subject, classOf(value)), keys: ['byteLength', ...inspector.ownKeys(value)], entries };
}

/** @type {(subject: Subject) => Shape} */
function promise(subject) {
  const { value, inspector } = subject;
  const [state, result] = promiseState(value);
  const mark = inspector.options.stylize(`<${state}>`, 'special');
  const entries = () => [
    state === 'pending' ? mark : (state === 'rejected' ? `${mark} ` : '') + inspector.showNested(result),
  ];
  return { prefix: label(subject, 'Promise'), entries };
}

/** @type {(subject: Subject) => Shape} */
const opaque = (subject) => ({
  prefix: label(subject, classOf(subject.value)),
  entries: () => [subject.inspector.options.stylize('<items unknown>', 'special')],
});

/** @type {Record<string, (subject: Subject) => Shape>} */
const SHAPES = {
  Arguments: () => ({ prefix: '[Arguments]' }),
  ArrayBuffer: arrayBuffer,
  BigInt: boxed,
  Boolean: boxed,
  DataView: (subject) => ({ prefix: label(subject, 'DataView'), keys: ['byteLength', 'byteOffset', 'buffer'] }),
  Date: literal('Date', (date) => new Date(date).toJSON() ?? 'Invalid Date'),
  Error: error,
  Map: collection(Map),
  'Map Iterator': (subject) => ({ ...opaque(subject), prefix: '[Map Iterator]' }),
  Module: () => ({ prefix: '[Module: null prototype]' }),
  Number: boxed,
  Promise: promise,
  RegExp: literal('RegExp', (pattern) => `${new RegExp(pattern)}`),
  Set: collection(Set),
  'Set Iterator': (subject) => ({ ...opaque(subject), prefix: '[Set Iterator]' }),
  SharedArrayBuffer: arrayBuffer,
  String: boxed,
  Symbol: boxed,
  WeakMap: opaque,
  WeakSet: opaque,
};

/** @type {(subject: Subject) => Shape} */
function shapeOf(subject) {
  const { value, name, tag } = subject;
  const special = SHAPES[classOf(value)];
  if (special) return special(subject);
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return array(subject);
  if (typeof value === 'function') return callable(subject);
  if (value instanceof Error) return error(subject);
  return { prefix: name === 'Object' && tag === '' ? '' : label(subject, 'Object') };
}

module.exports = { label, shapeOf };
