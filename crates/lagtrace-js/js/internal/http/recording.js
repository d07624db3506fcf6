'use strict';
// Records the requests of one connection, which come one at a time.

const requests = binding('requests');

const [ANSWERED, ABORTED, OPENED] = [0, 1, 2];

class Recording {
  /** The request that is not over, or 0. */
  #id = 0;
  #headerLines = '';
  /** When the bytes that were read last arrived, */
  #latest = 0;
  /** and the first of a head that is not whole yet. */
  #first = 0;
  #socket;

  /** @param {any} socket */
  constructor(socket) {
    this.#socket = socket;
  }

  /** @param {boolean} isBody */
  onBytes(isBody) {
    this.#latest = requests.arrival();
    if (isBody) requests.serve(this.#id);
    else this.#first ||= this.#latest;
  }

  /** @type {(method: string, url: string, headerLines: string) => void} */
  start(method, url, headerLines) {
    this.#id = requests.start(this.#first || this.#latest, method, url);
    this.#first = 0;
    this.#headerLines = headerLines;
  }

  /** @param {number} status */
  answered(status) {
    this.#end(this.#socket._endReply(), status, ANSWERED);
  }

  /** @param {number} status 0 if no reply has begun */
  aborted(status) {
    this.#end(undefined, status, ABORTED);
  }

  /** The request ends with the next write, which is the head of a stream that stays open. */
  endWithHead() {
    this.#socket._beforeWrite = (/** @type {string | Uint8Array} */ head) => {
      this.#socket._beforeWrite = undefined;
      const line = typeof head === 'string' ? head : String.fromCharCode(...head.subarray(0, 12));
      const status = Number(/^HTTP\/1\.\d (\d{3})/.exec(line)?.[1] ?? 0);
      this.#end(undefined, status, status < 300 ? OPENED : ANSWERED);
    };
  }

  /** @type {(ended: number | undefined, status: number, outcome: number) => void} */
  #end(ended, status, outcome) {
    if (this.#id) requests.end(this.#id, ended, status, outcome, this.#headerLines);
    this.#id = 0;
  }
}

module.exports = { Recording, watch: requests.watch };
