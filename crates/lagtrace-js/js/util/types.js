'use strict';
// These checks go by the engine's own class of a value, which no prototype or `Symbol.toStringTag` can fake.

const { classOf, isProxy } = binding('types');

const ELEMENTS = 'Int8 Uint8 Uint8Clamped Int16 Uint16 Int32 Uint32 Float32 Float64 BigInt64 BigUint64'.split(' ');
const BOXES = ['Number', 'String', 'Boolean', 'BigInt', 'Symbol'];
const PLAIN = 'ArrayBuffer SharedArrayBuffer DataView Date RegExp Map Set WeakMap WeakSet Promise'.split(' ');

/** @type {(...classes: string[]) => (value: unknown) => boolean} */
const ofClass =
  (...classes) =>
  (value) =>
    classes.includes(classOf(value));

/** @type {Record<string, (value: unknown) => boolean>} */
const types = {
  isAnyArrayBuffer: ofClass('ArrayBuffer', 'SharedArrayBuffer'),
  isArgumentsObject: ofClass('Arguments'),
  isArrayBufferView: ArrayBuffer.isView,
  isAsyncFunction: ofClass('AsyncFunction', 'AsyncGeneratorFunction'),
  isBoxedPrimitive: ofClass(...BOXES),
  isGeneratorFunction: ofClass('GeneratorFunction', 'AsyncGeneratorFunction'),
  isGeneratorObject: ofClass('Generator', 'AsyncGenerator'),
  isMapIterator: ofClass('Map Iterator'),
  isModuleNamespaceObject: ofClass('Module'),
  isNativeError: ofClass('Error'),
  isProxy,
  isSetIterator: ofClass('Set Iterator'),
  isTypedArray: (value) => ArrayBuffer.isView(value) && classOf(value) !== 'DataView',
};
for (const name of [...PLAIN, ...ELEMENTS.map((element) => `${element}Array`)]) types[`is${name}`] = ofClass(name);
for (const name of BOXES) types[`is${name}Object`] = ofClass(name);

module.exports = types;
