// Prints what the trace parser of Chrome's DevTools makes of a file.
import { analyzeTrace } from '@paulirish/trace_engine/analyze-trace.mjs';

const { data } = (await analyzeTrace(process.argv[2])).parsedTrace;
const tracks = {};
let dropped = 0;
for (const { threads } of data.Renderer.processes.values()) {
  for (const thread of threads.values()) {
    const slices = (tracks[thread.name] = []);
    for (const event of thread.entries) {
      const node = data.Renderer.entryToNode.get(event);
      if (!node) dropped++;
      const { name, cat, args } = event;
      slices.push({ name, cat, args, ms: event.dur / 1000, parent: node?.parent?.entry.name });
    }
  }
}
const arrows = data.Flows.flows.map((flow) => flow.map(({ name, dur }) => [name, dur / 1000]));
console.log(JSON.stringify({ tracks, arrows, dropped, ms: data.Meta.traceBounds.range / 1000 }));
