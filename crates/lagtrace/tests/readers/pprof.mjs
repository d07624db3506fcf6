// Prints a pprof file's sample types, and each sample with its stack, outermost frame first.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { Profile } from 'pprof-format';

const profile = Profile.decode(gunzipSync(readFileSync(process.argv[2])));
const text = (index) => profile.stringTable.strings[index];
const byId = (items) => new Map(items.map((item) => [item.id, item]));
const [locations, functions] = [byId(profile.location), byId(profile.function)];

function frame(id) {
  const [{ functionId, line }] = locations.get(id).line;
  const { name, filename } = functions.get(functionId);
  return line ? `${text(name)} @ ${text(filename)}:${line}` : text(name);
}

const samples = profile.sample.map(({ locationId, value, label }) => ({
  stack: locationId.map(frame).reverse(),
  ms: value.map((nanoseconds) => Number(nanoseconds) / 1e6),
  labels: Object.fromEntries(label.map(({ key, str }) => [text(key), text(str)])),
}));
const types = profile.sampleType.map(({ type, unit }) => `${text(type)}/${text(unit)}`);
console.log(JSON.stringify({ types, default: text(profile.defaultSampleType), samples }));
