const { log } = console;

const controller = new AbortController();
const { signal } = controller;
const either = AbortSignal.any([signal, new AbortController().signal]);
const removed = () => log('removed listener ran');
signal.onabort = (event) => log('onabort', event.type, event.target === signal, event.isTrusted);
signal.addEventListener('abort', { handleEvent: () => log('handleEvent') });
signal.addEventListener('abort', removed);
signal.removeEventListener('abort', removed);
signal.addEventListener('abort', () => {
  throw new Error('from a listener');
});
either.addEventListener('abort', () => log('either', either.reason === signal.reason));
process.on('uncaughtException', (error) => log('uncaught', error.message));

log(controller, `${signal}`, signal.reason, signal.throwIfAborted());
controller.abort();
controller.abort('again');
log(signal, signal.reason.name, signal.reason.code, signal.reason.message, signal.reason instanceof Error);

for (const misuse of [() => new AbortSignal(), () => AbortSignal.timeout('1'), () => AbortSignal.any([1])]) {
  try {
    misuse();
  } catch (error) {
    log(error.code);
  }
}

const target = new EventTarget();
target.addEventListener('ping', (event) => event.preventDefault(), { once: true });
const ping = () => target.dispatchEvent(new Event('ping', { cancelable: true }));
log(ping(), ping(), new CustomEvent('ping', { detail: 1 }).detail);
