// What every built-in module can see, and the bindings of the runtime's core.

declare function binding<Name extends keyof Bindings>(name: Name): Bindings[Name];

type NodeProcess = import('../events') & Record<string, any>;
type AbortSignal = InstanceType<typeof import('../internal/abort').AbortSignal>;

declare var process: NodeProcess;
declare function queueMicrotask(callback: () => void): void;

declare class DOMException extends Error {
  constructor(message?: string, name?: string);
}

interface ErrorConstructor {
  captureStackTrace(target: object, above?: Function): void;
}

interface CallSite {
  getColumnNumber(): number;
  getFileName(): string | null;
  getFunction(): Function | undefined;
  getFunctionName(): string | null;
  getLineNumber(): number;
  isConstructor(): boolean;
  isNative(): boolean;
}

/** A module's real path or `node:<name>`. It has no format if only its syntax can tell. */
interface Resolved {
  path: string;
  format?: 'module' | 'commonjs' | 'json' | 'binary' | 'builtin';
}

interface Bindings {
  immediates: {
    makeSetImmediate<T>(prototype: T): (callback: Function, ...args: unknown[]) => T;
    clear(immediate: object): void;
    setRef(immediate: object, isReferenced: boolean): void;
    hasRef(immediate: object): boolean;
    isQueued(immediate: object): boolean;
  };
  modules: {
    builtinNames: string[];
    builtin(name: string): unknown;
    resolve(specifier: string, folder: string, isImport: boolean): Resolved | undefined;
    read(file: string): string;
    evaluate(source: string, file: string, firstLine: number): any;
    checkSyntax(source: string, file: string): void;
    evaluateModule(name: string, source: string): [namespace: any, done: Promise<void>];
    /** Throws the reason of a rejected promise. */
    isFulfilled(promise: Promise<unknown>): boolean;
  };
  /** A status is 0, or a negative `errno`. */
  process: {
    pid: number;
    os: string;
    arch: string;
    version: string;
    execPath: string;
    parentPid(): number;
    getuid(): number;
    geteuid(): number;
    getgid(): number;
    getegid(): number;
    environment(): Record<string, string>;
    setVariable(name: string, value: string | undefined): void;
    cwd(): string | undefined;
    chdir(folder: string): number;
    /** Returns the mask from before. */
    umask(mask: number): number;
    cpuTime(): [user: number, system: number];
    residentBytes(): number | undefined;
    heapBytes(): number;
    write(fd: number, data: string | Uint8Array): number;
    terminalSize(fd: number): [columns: number, rows: number] | undefined;
    isTerminal(fd: number): boolean;
    /** Of the signals from 1 on. */
    signalNames(): (string | undefined)[];
    listen(signal: number, listener?: () => void): number;
    kill(pid: number, signal: number): number;
    exit(code: number): never;
    abort(): never;
    /** Ends the process because the program cannot start. */
    refuse(cause: string): never;
  };
  scheduling: {
    nextTick(callback: Function, ...args: unknown[]): void;
    closeTicks(): void;
    queueMicrotask(callback: () => void): void;
    /** Has `report` called in a tick for each `resolve` or `reject` that comes too late to count. */
    watchLateResolves(report: (isReject: boolean, promise: Promise<unknown>, value: unknown) => void): void;
    census(): [jobs: number, listeners: number, streams: number, timers: number, immediates: number];
    /** Wraps a function so that it can be called even as the stack overflows. */
    onSpareStack<F extends Function>(f: F): F;
    /** Milliseconds since the program started. */
    elapsed(): number;
    nanoseconds(): bigint;
  };
  timers: {
    /** Adds the functions below. */
    setUp(prototype: object, toDelay: (delay: unknown) => number): void;
    setTimeout: any;
    setInterval: any;
    isInReferencedTimeout?(): boolean;
    clear(timer: object): void;
    refresh(timer: object): void;
    setRef(timer: object, isReferenced: boolean): void;
    hasRef(timer: object): boolean;
    isLive(timer: object): boolean;
    isCleared(timer: object): boolean;
    delayOf(timer: object): number;
    repeats(timer: object): boolean;
    retime(timer: object, delay: number, repeats: boolean): void;
    callbackOf(timer: object): Function;
    setCallback(timer: object, callback: Function): void;
    idOf(timer: object): number;
    withId(id: number): object | undefined;
  };
}
