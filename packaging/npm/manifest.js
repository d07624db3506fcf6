// `manifest.js VERSION main PLATFORM…` prints the package.json of the package `lagtrace`, and
// `manifest.js VERSION platform PLATFORM` that of one platform's, such as linux-x64-gnu.
'use strict';

const [version, kind, ...platforms] = process.argv.slice(2);
const description = 'A tracing profiler for event-loop latency: which callback, at which line, made this timer late?';
// npm checks a package's provenance against this.
const repository = process.env.GITHUB_REPOSITORY && `github:${process.env.GITHUB_REPOSITORY}`;

function main() {
  return {
    name: 'lagtrace',
    version,
    description,
    keywords: ['profiler', 'event-loop', 'latency'],
    license: 'MIT',
    repository,
    bin: { lagtrace: 'bin/lagtrace' },
    optionalDependencies: Object.fromEntries(platforms.map((name) => [`lagtrace-${name}`, version])),
  };
}

/** @param {string} name */
function platform(name) {
  const [os, cpu, library] = name.split('-');
  return {
    name: `lagtrace-${name}`,
    version,
    description: `The lagtrace binary for ${name}`,
    license: 'MIT AND CDDL-1.0',
    repository,
    os: [os],
    cpu: [cpu],
    libc: [library === 'gnu' ? 'glibc' : library],
    preferUnplugged: true,
  };
}

console.log(JSON.stringify(kind === 'main' ? main() : platform(platforms[0]), null, 2));
