'use strict';

const net = require('net');

const describe = (error) => `${error.name} ${error.code} ${error.message}`;

/** Prints what each function returns or throws. */
exports.attempt = (...attempts) => {
  for (const attempt of attempts) {
    try {
      console.log(attempt());
    } catch (error) {
      console.log(describe(error));
    }
  }
};

/** Runs async steps in order, each under its name. */
exports.steps = async (steps) => {
  process.exitCode = 1;
  for (const [name, step] of Object.entries(steps)) {
    console.log(`# ${name}`);
    await step();
  }
  process.exitCode = 0;
};

exports.closed = (emitter) => new Promise((resolve) => emitter.once('close', resolve));

exports.listening = (server) =>
  new Promise((resolve) => server.listen(0, '127.0.0.1', () => resolve(server.address().port)));

exports.text = async (stream) => {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
};

/** Sends the pieces a moment apart, and gives all that came back before the server closed, dates aside. */
exports.exchange = async (port, ...pieces) => {
  const socket = net.connect(port, '127.0.0.1').setNoDelay().setEncoding('latin1');
  let reply = '';
  socket.on('data', (chunk) => (reply += chunk)).on('error', () => {});
  const closed = exports.closed(socket);
  for (const piece of pieces) {
    socket.write(piece, 'latin1');
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
  await closed;
  return reply.replace(/Date: .* GMT/g, 'Date: …');
};
