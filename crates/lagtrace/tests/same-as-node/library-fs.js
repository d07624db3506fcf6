'use strict';

const fs = require('fs');
const os = require('os');
const { promisify } = require('util');
const { attempt, closed, steps, text } = require('./library-helpers.cjs');

const home = fs.mkdtempSync(`${os.tmpdir()}/lagtrace-fs-`);
process.on('exit', () => fs.rmSync(home, { recursive: true }));

const forms = {
  sync: async (name, ...args) => fs[`${name}Sync`](...args),
  callback: async (name, ...args) => promisify(fs[name])(...args),
  promise: async (name, ...args) => fs.promises[name](...args),
};
const calls = [
  ['mkdir', 'a'], ['mkdir', 'a'], ['mkdir', 'x/y'], ['mkdir', 'a/b/c', { recursive: true }], ['mkdir', 'a/b', { recursive: true }],
  ['writeFile', 'a/é f', '\ufeffone\r\n'], ['appendFile', 'a/é f', Buffer.from('two')], ['readFile', 'a/é f', 'utf8'],
  ['mkdir', 'a/é f', { recursive: true }], ['writeFile', 'a/é f', '', { flag: 'wx' }], ['writeFile', 'hex', '6869', 'hex'],
  ['readFile', Buffer.from('hex')], ['readFile', 'hex', { encoding: 'base64' }], ['readFile', 'missing'], ['readFile', 'a'],
  ['readFile', 'a\0'], ['readFile', {}], ['readFile', 'hex', 'nonsense'], ['readFile', 'hex', { flag: 'q' }],
  ['copyFile', 'hex', 'copy'], ['copyFile', 'hex', 'hex'], ['copyFile', 'hex', 'copy', fs.constants.COPYFILE_EXCL], ['truncate', 'copy', 1],
  ['rename', 'copy', 'moved'], ['rename', 'copy', 'moved'], ['readFile', 'moved', 'utf8'], ['readFile', 'hex', 'utf8'],
  ['symlink', 'hex', 'link'], ['readlink', 'link'], ['realpath', 'link'], ['link', 'hex', 'hard'], ['chmod', 'hex', '640'],
  ['utimes', 'hex', 1.5, new Date(2000)], ['stat', 'link'], ['stat', 'missing'], ['access', 'hex'], ['access', 'missing'],
  ['readdir', '.'], ['readdir', 'a', { withFileTypes: true }], ['readdir', 'a/b', { recursive: true }], ['readdir', 'hex'],
  ['rmdir', 'a'], ['rm', 'a'], ['rm', 'a', { recursive: true }], ['rm', 'a', { force: true }], ['unlink', 'a'], ['unlink', 'link'], ['readdir', '.'],
];
const summary = (value) => {
  if (value instanceof fs.Stats) return [value.isFile(), value.isDirectory(), value.size, value.mode, value.nlink, value.atimeMs, value.mtime];
  if (value instanceof fs.Dirent) return [value.name, value.parentPath, value.isDirectory()];
  return Array.isArray(value) ? value.map(summary) : typeof value === 'string' ? JSON.stringify(value.replace(home, '')) : value;
};
const facts = ({ message, code, errno, syscall, path, dest }) => JSON.stringify([message, code, errno, syscall, path, dest]);
const inEachForm = Object.entries(forms).map(([form, call]) => [
  form,
  async () => {
    fs.mkdirSync(`${home}/${form}`);
    process.chdir(`${home}/${form}`);
    for (const args of calls) console.log(args[0], await call(...args).then(summary, facts));
  },
]);

steps({
  ...Object.fromEntries(inEachForm),
  async racingFolders() {
    await Promise.all([1, 2, 3, 4].map(() => fs.promises.mkdir('p/q/r/s', { recursive: true })));
    console.log(fs.readdirSync('p', { recursive: true }));
  },
  async descriptors() {
    const fd = fs.openSync('file', 'w+');
    const buffer = Buffer.alloc(4);
    attempt(
      () => [fs.writeSync(fd, 'héllo'), fs.writeSync(fd, Buffer.from('abcd'), 1, 2), fs.writeSync(fd, 'J', 0), fs.fstatSync(fd).size],
      () => [fs.readSync(fd, buffer), fs.readSync(fd, buffer, 1, 2, 0), fs.readSync(fd, buffer, { offset: 3, position: 7 }), buffer],
      () => fs.readSync(fd, buffer, 0, 5, 0),
      () => fs.writeSync(1, 'to the output\n'),
      () => [fs.existsSync('file'), fs.existsSync('missing'), fs.existsSync(1), fs.statSync('missing', { throwIfNoEntry: false })],
      () => fs.stat('file', {}, 1),
    );
    console.log(await promisify(fs.read)(fd, buffer, 0, 4, 0), await promisify(fs.write)(fd, '!'), await promisify(fs.exists)('file'));
    await promisify(fs.close)(fd);
    attempt(() => fs.closeSync(fd));
  },
  async handles() {
    const handle = await fs.promises.open('handle', 'a+');
    await handle.writeFile('abc');
    console.log((await handle.write('d')).bytesWritten, (await handle.read(Buffer.alloc(2), 0, 2, 1)).buffer, (await handle.stat()).size);
    await handle.close();
    console.log(await handle.stat().catch((error) => error.code));
  },
  async sizes() {
    fs.writeFileSync('large', Buffer.alloc(1_300_000, 'é-'));
    fs.writeFileSync('empty', '');
    console.log((await fs.promises.readFile('large')).equals(Buffer.alloc(1_300_000, 'é-')), await fs.promises.readFile('empty'));
    console.log(fs.readFileSync('/proc/version', 'utf8'));
    console.log(await fs.promises.readFile('large', { signal: AbortSignal.abort() }).catch((error) => error.name));
  },
  async streams() {
    const events = [];
    const [source, target] = [fs.createReadStream('large', 'utf8'), fs.createWriteStream('piped')];
    for (const name of ['open', 'ready', 'finish', 'close']) target.on(name, () => events.push(name));
    await closed(source.pipe(target));
    console.log(events, target.bytesWritten, fs.readFileSync('piped').equals(Buffer.from(fs.readFileSync('large', 'utf8'))));
    console.log(await text(fs.createReadStream('handle', { start: 1, end: 2, highWaterMark: 1 })));
    console.log(await text(fs.createReadStream('missing')).catch((error) => error.code));
    await closed(fs.createWriteStream('missing/file').on('error', (error) => console.log(error.code)).end('lost'));
  },
});
