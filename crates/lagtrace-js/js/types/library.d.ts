// The bindings of the library modules. A negative number in place of a result is a system error.

type FileCall = [syscall: string, ...args: unknown[]];
type SocketAddress = [ip: string, port: number] | undefined;

type HttpPart =
  | number // more input is needed, and this many bytes are held
  | [flags: number, methodOrStatus: string | number, urlOrReason: string, fields: string]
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
  errno: {
    describe(errno: number): [code: string, text: string];
  };
  fs: {
    constants: Record<string, number>;
    call(call: FileCall): unknown;
    submit(call: FileCall, work: object, callback: (result: unknown) => void): void;
  };
  http_parser: {
    open(isServer: boolean, maxHeaderSize: number): number;
    /** Returns how many bytes wait to be parsed. */
    push(parser: number, bytes: ArrayBuffer): number;
    next(parser: number, isBodiless: boolean): HttpPart;
    endsWithInput(parser: number): boolean;
    mergeFields(fields: string): Record<string, any>;
    /** Returns what was not parsed. */
    close(parser: number): ArrayBuffer;
  };
  http_writer: {
    create(): object;
    checkName(name: unknown, role: string): void;
    checkValue(name: string, value: unknown): void;
    setHeader(message: object, name: string, value: unknown): void;
    setTrailer(message: object, name: string, value: unknown): void;
    getHeader(message: object, name: string): number | string | string[] | undefined;
    removeHeader(message: object, name: string): void;
    headerNames(message: object): string[];
    /** Fixes the head, and says whether the connection may stay open afterwards. */
    start(message: object, firstLine: string, terms: number, keepAliveMs: number): boolean;
    frame(message: object, piece: string | Uint8Array, isLast: boolean): ArrayBuffer;
  };
  os: {
    uname(): [type: string, hostname: string, release: string, version: string, machine: string];
    home(): string | undefined;
    parallelism(): number;
  };
  tcp: {
    ipVersion(text: string): number;
    lookUp(host: string, callback: (addresses: string[]) => void): void;
    listen(ip: string, port: number, callback: (stream: number) => void): number;
    listenerAddress(listener: number): SocketAddress;
    setListenerRef(listener: number, isReferenced: boolean): void;
    closeListener(listener: number): void;
    connect(ip: string, port: number, callback: (errno: number | undefined) => void): number;
    /** `undefined` stands for the end. */
    read(stream: number, callback: (result: ArrayBuffer | number | undefined) => void): void;
    /** Returns the count of bytes if all went out at once; otherwise `callback` gets it. */
    write(stream: number, chunk: string | Uint8Array, callback: (count: number) => void): number | undefined;
    shutdown(stream: number, callback: () => void): void;
    close(stream: number, callback: () => void): void;
    localAddress(stream: number): SocketAddress;
    peerAddress(stream: number): SocketAddress;
    setRef(stream: number, isReferenced: boolean): void;
    setReading(stream: number, isReading: boolean): void;
    setKeepAlive(stream: number, idleMs: number | undefined): boolean;
    setNoDelay(stream: number, noDelay: boolean): boolean;
    resetOnClose(stream: number): boolean;
    endReply(stream: number): number | undefined;
  };
  /** Times are the recorder's, and only to be handed back. */
  requests: {
    /** Whether requests are recorded. */
    watch(): boolean;
    arrival(): number;
    start(arrived: number, method: string, url: string): number;
    serve(request: number): void;
    end(request: number, ended: number | undefined, status: number, outcome: number, headerLines: string): void;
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
