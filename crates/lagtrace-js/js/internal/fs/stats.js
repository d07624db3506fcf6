'use strict';

const { S_IFBLK, S_IFCHR, S_IFDIR, S_IFIFO, S_IFLNK, S_IFMT, S_IFREG, S_IFSOCK } = binding('fs').constants;

/** The order in which the binding lists a file's facts. */
const FIELDS = ['dev', 'mode', 'nlink', 'uid', 'gid', 'rdev', 'blksize', 'ino', 'size', 'blocks'];
const TIMES = ['atime', 'mtime', 'ctime', 'birthtime'];

class FileType {
  #type;

  /** @param {number} mode */
  constructor(mode) {
    this.#type = mode & S_IFMT;
  }

  isFile() {
    return this.#type === S_IFREG;
  }

  isDirectory() {
    return this.#type === S_IFDIR;
  }

  isSymbolicLink() {
    return this.#type === S_IFLNK;
  }

  isBlockDevice() {
    return this.#type === S_IFBLK;
  }

  isCharacterDevice() {
    return this.#type === S_IFCHR;
  }

  isFIFO() {
    return this.#type === S_IFIFO;
  }

  isSocket() {
    return this.#type === S_IFSOCK;
  }
}

class Stats extends FileType {
  /**
   * @param {number[]} facts
   * @param {{ bigint?: boolean }} [options]
   */
  constructor(facts, options) {
    super(facts[FIELDS.indexOf('mode')]);
    [...FIELDS, ...TIMES.map((time) => `${time}Ms`)].forEach((name, i) => {
      Reflect.set(this, name, options?.bigint ? BigInt(Math.floor(facts[i])) : facts[i]);
    });
    TIMES.forEach((name, i) => Reflect.set(this, name, new Date(Math.round(facts[FIELDS.length + i]))));
  }
}

class Dirent extends FileType {
  /**
   * @param {string | Uint8Array} name
   * @param {number} mode
   * @param {string} parentPath
   */
  constructor(name, mode, parentPath) {
    super(mode);
    Object.assign(this, { name, parentPath, path: parentPath });
  }
}

module.exports = { Dirent, FIELDS, Stats };
