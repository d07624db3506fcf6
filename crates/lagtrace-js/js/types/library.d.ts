// The bindings of the library modules. A negative number in place of a result is a system error.

type FileCall = [syscall: string, ...args: unknown[]];
type SocketAddress = [ip: string, port: number] | undefined;

// Objects whose state is in Rust.
type ListenerHandle = { readonly holds: 'listener' };
type SocketHandle = { readonly holds: 'socket' };
type ParserHandle = { readonly holds: 'parser' };
type MessageHandle = { readonly holds: 'message' };
type ConnectionHandle = { readonly holds: 'connection' };

/** Reads a flag of an `OutgoingMessage`, or sets it. */
type MessageFlag = (outgoing: object, value?: boolean) => boolean;

type HttpPart =
  | undefined // more input is needed
  | [flags: number, status: number, reason: string, fields: string]
  | ArrayBuffer // a piece of the body
  | string // the end of the body, with its trailers
  | { code: string; reason: string };

interface Bindings {
  buffer: {
    encodeUtf8(text: string): ArrayBuffer;
    decodeUtf8(bytes: Uint8Array): string;
    encodeUtf16(text: string): ArrayBuffer;
    decodeUtf16(bytes: Uint8Array): string;
    encodeLatin1(text: string): ArrayBuffer;
    decodeLatin1(bytes: Uint8Array, mask: number): string;
    utf8Length(text: string): number;
    isUtf8(bytes: Uint8Array): boolean;
    compare(a: Uint8Array, b: Uint8Array): number;
    find(haystack: Uint8Array, needle: Uint8Array, from: number): number | undefined;
    findLast(haystack: Uint8Array, needle: Uint8Array, from: number): number | undefined;
  };
  /** Each listener shows in the trace as a callback of the kind `<family>.<name>`. Call these only from a callback of the loop or a tick. */
  emitter: {
    emitTraced(emitter: object, family: string, name: string, ...args: unknown[]): boolean;
    /** A method for an emitter that has a `_family`. */
    emitOwn(name: string, ...args: unknown[]): boolean;
  };
  errno: {
    describe(errno: number): [code: string, text: string];
  };
  fs: {
    constants: Record<string, number>;
    call(call: FileCall): unknown;
    submit(call: FileCall, work: object, callback: (result: unknown) => void): void;
  };
  http: {
    // Methods of `OutgoingMessage` and `ServerResponse`.
    setHeader<This>(this: This, name: string, value: unknown): This;
    end<This>(this: This, data?: unknown, encoding?: unknown, callback?: unknown): This;
    /** The system has taken the whole message. */
    finish(this: object): void;
    writeHead<This>(this: This, status: number, reason?: unknown, headers?: unknown): This;
    startResponse(): void;

    createMessage(): MessageHandle;
    headersSent: MessageFlag;
    ended: MessageFlag;
    finished: MessageFlag;
    destroyed: MessageFlag;
    closed: MessageFlag;
    checkName(name: unknown, role: string): void;
    checkValue(name: string, value: unknown): void;
    getHeader(message: MessageHandle, name: string): number | string | string[] | undefined;
    removeHeader(message: MessageHandle, name: string): void;
    headerNames(message: MessageHandle): string[];
    setTrailer(message: MessageHandle, name: string, value: unknown): void;
    /** Fixes the head, and says whether the connection may stay open afterwards. */
    startRequest(message: MessageHandle, firstLine: string, hasBody: boolean, keepAlive: boolean): boolean;
    /** The bytes to send for a piece of the body that is not the last. */
    frame(message: MessageHandle, piece: string | Uint8Array): Uint8Array;

    watchRequests(): void;
    makeAccept(
      request: Function,
      response: Function,
      buffer: Function,
    ): (delegate: object, server: object, socket: object) => ConnectionHandle;
    advance(connection: ConnectionHandle): void;
    /** Returns whether the connection was waiting for room. */
    makeRoom(connection: ConnectionHandle): boolean;
    /** The request whose body is still coming. */
    requestOf(connection: ConnectionHandle): any;
    /** The response that is not yet sent. */
    responseOf(connection: ConnectionHandle): any;
    isIdle(connection: ConnectionHandle): boolean;
    isAmidRequest(connection: ConnectionHandle): boolean;
    openStream(connection: ConnectionHandle): void;
    /** Returns false if it had given up before. */
    giveUp(connection: ConnectionHandle): boolean;
    /** Returns what was not parsed. */
    release(connection: ConnectionHandle): ArrayBuffer;
    abort(connection: ConnectionHandle): void;
  };
  http_parser: {
    open(maxHeaderSize: number): ParserHandle;
    push(parser: ParserHandle, bytes: ArrayBuffer): void;
    next(parser: ParserHandle, isBodiless: boolean): HttpPart;
    endsWithInput(parser: ParserHandle): boolean;
    /** Returns what was not parsed. */
    close(parser: ParserHandle): ArrayBuffer;
    mergeFields(fields: string): Record<string, any>;
  };
  os: {
    uname(): [type: string, hostname: string, release: string, version: string, machine: string];
    home(): string | undefined;
    parallelism(): number;
  };
  tcp: {
    ipVersion(text: string): number;
    lookUp(host: string, callback: (addresses: string[]) => void): void;
    listen(ip: string, port: number, callback: (socket: SocketHandle) => void): ListenerHandle | number;
    listenerAddress(listener: ListenerHandle): SocketAddress;
    setListenerRef(listener: ListenerHandle, isReferenced: boolean): void;
    closeListener(listener: ListenerHandle): void;
    createSocket(): SocketHandle;
    connect(socket: SocketHandle, ip: string, port: number, callback: (errno: number | undefined) => void): void;
    /** `undefined` stands for the end. */
    read(socket: SocketHandle, callback: (result: ArrayBuffer | number | undefined) => void): void;
    /** Returns true if all went out at once; otherwise `callback` is called later. */
    write(socket: SocketHandle, chunk: string | Uint8Array, callback: (errno: number | undefined) => void): boolean;
    shutdown(socket: SocketHandle, callback: () => void): void;
    /** Returns false if there is no stream to close. */
    close(socket: SocketHandle, callback: () => void): boolean;
    hasStream(socket: SocketHandle): boolean;
    bytesRead(socket: SocketHandle): number;
    bytesSent(socket: SocketHandle): number;
    localAddress(socket: SocketHandle): SocketAddress;
    peerAddress(socket: SocketHandle): SocketAddress;
    /** Has `callback` called for each read and write. */
    onActivity(socket: SocketHandle, callback: (() => void) | undefined): void;
    setRef(socket: SocketHandle, isReferenced: boolean): void;
    setReading(socket: SocketHandle, isReading: boolean): void;
    setKeepAlive(socket: SocketHandle, idleMs: number | undefined): void;
    setNoDelay(socket: SocketHandle, noDelay: boolean): void;
    resetOnClose(socket: SocketHandle): void;
  };
  requests: {
    /** Names the current request. Outside one, a job of that name begins. */
    nameWork(name: string): void;
  };
  trace: {
    workOf(kind: string, site: Function): object;
    continueAs(kind: string, listener: Function | undefined): void;
    continueAsScript(file: string): void;
  };
  types: {
    classOf(value: unknown): string;
    isProxy(value: unknown): boolean;
    promiseState(promise: unknown): [state: 'pending' | 'fulfilled' | 'rejected', result: unknown];
    proxyParts(proxy: unknown): [target: object, handler: object] | undefined;
  };
  url: {
    parse(input: string, base: string | undefined): string[] | undefined;
    set(href: string, part: string, value: string): string[] | undefined;
    parseQuery(query: string): string[][];
    formatQuery(pairs: string[][]): string;
  };
}

// QuickJS has these ahead of TypeScript's own declarations.
interface Uint8Array<TArrayBuffer extends ArrayBufferLike> {
  toBase64(options?: { alphabet?: string; omitPadding?: boolean }): string;
  toHex(): string;
}

interface Uint8ArrayConstructor {
  fromBase64(text: string): Uint8Array<ArrayBuffer>;
  fromHex(text: string): Uint8Array<ArrayBuffer>;
}

declare function atob(text: string): string;
declare function btoa(text: string): string;
