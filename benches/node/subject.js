// The measured program: `subject.js WORK [PEER]`. It prints a server's port, or else the
// milliseconds that its work took.
'use strict';

const [work, peer] = process.argv.slice(2);

if (peer === 'pprof') {
  const name = '@datadog/pprof';
  require(name).time.start({});
} else if (peer === 'otel') {
  const [sdk, http, express] = ['sdk-node', 'instrumentation-http', 'instrumentation-express'].map((name) => require(`@opentelemetry/${name}`));
  // The exporter does nothing, so this is the least that spans can cost.
  const traceExporter = { export: (/** @type {unknown} */ _, /** @type {Function} */ done) => done({ code: 0 }), shutdown: async () => {} };
  const instrumentations = [new http.HttpInstrumentation(), new express.ExpressInstrumentation()];
  new sdk.NodeSDK({ traceExporter, instrumentations, autoDetectResources: false, metricReaders: [], logRecordProcessors: [] }).start();
}

/** @param {import('node:http').RequestListener} handler */
function serve(handler) {
  const server = require('node:http').createServer({ keepAliveTimeout: 600_000 }, handler);
  server.listen(0, '127.0.0.1', () => console.log(Object(server.address()).port));
  process.on('SIGTERM', () => process.exit());
}

/** @param {() => Promise<unknown>} run */
async function time(run) {
  const start = performance.now();
  await run();
  console.log(performance.now() - start);
}

const [name, fastify] = ['express', 'fastify'];
/** @type {Record<string, () => void>} */
const works = {
  http: () => serve((_request, response) => response.end('hello')),
  express: () => serve(require(name)().get('/', (/** @type {any} */ _, /** @type {any} */ to) => to.json({ hello: 1 }))),
  async fastify() {
    const app = require(fastify)().get('/', async () => ({ hello: 1 }));
    await app.ready();
    serve(app.routing);
  },
  immediates: () =>
    time(() => new Promise((resolve) => {
      let left = 1_000_000;
      const next = () => (left-- > 0 ? setImmediate(next) : resolve(left));
      next();
    })),
  awaits: () =>
    time(async () => {
      for (let i = 0; i < 3_000_000; i++) await null;
    }),
  stall: () =>
    time(() => new Promise((resolve) => setTimeout(() => {
      /** @type {(n: number) => number} */
      const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
      resolve(fibonacci(38));
    }))),
  start() {
    require(name);
    console.log(performance.now());
  },
};
works[work]();
