//! `binding('tcp')`: the loop's listeners and streams. A failure is a negative number.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use lagtrace_loop::{Listener, Loop, Received, Stream};
use rquickjs::ArrayBuffer;
use rquickjs::convert::List;
use rquickjs::function::Func;

use crate::engine::Js;
use crate::library::bytes::Bytes;
use crate::library::errno;
use crate::objects::socket::Socket;
use crate::quickjs::{Instance, Object, RawValue, Result, native_class};

/// Linux's time before the first keep-alive probe.
const DEFAULT_KEEP_ALIVE: Duration = Duration::from_secs(7200);

type Address = Option<List<(String, u16)>>;
type SocketHandle = Instance<Socket>;
type ServerHandle = Instance<Server>;

struct Server(Listener);
native_class!(Server);

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let ev = js.event_loop();
    exports.set("ipVersion", Func::from(ip_version))?;
    exports.set("lookUp", Func::from(move |host, callback| look_up(js, host, callback)))?;

    exports.set("listen", Func::from(move |ip, port, callback| listen(js, ip, port, callback)))?;
    let listener_address = |server: ServerHandle| address(server.0.local_addr(ev).ok());
    exports.set("listenerAddress", Func::from(listener_address))?;
    exports
        .set("setListenerRef", Func::from(|server: ServerHandle, on| server.0.set_ref(ev, on)))?;
    exports.set("closeListener", Func::from(|server: ServerHandle| server.0.close(ev)))?;

    exports.set("createSocket", Func::from(|| new_socket(None)))?;
    let connect = move |socket, ip, port, callback| connect(js, &socket, ip, port, callback);
    exports.set("connect", Func::from(connect))?;
    exports.set("read", Func::from(move |socket, callback| read(js, socket, callback)))?;
    let write = move |socket, bytes, callback| write(js, socket, &bytes, callback);
    exports.set("write", Func::from(write))?;
    exports.set("shutdown", Func::from(move |socket, callback| shutdown(js, &socket, callback)))?;
    exports.set("close", Func::from(move |socket, callback| close(js, &socket, callback)))?;
    define_socket_state(ev, exports)
}

fn define_socket_state(ev: &'static Loop, exports: &Object) -> Result<()> {
    let stream = |socket: SocketHandle| socket.stream.get();
    exports.set("hasStream", Func::from(move |socket| stream(socket).is_some()))?;
    exports.set("bytesRead", Func::from(|socket: SocketHandle| socket.bytes_read.get() as f64))?;
    exports.set("bytesSent", Func::from(|socket: SocketHandle| socket.bytes_sent.get() as f64))?;
    let local_address = move |socket| address(stream(socket)?.local_addr(ev).ok());
    exports.set("localAddress", Func::from(local_address))?;
    let peer_address = move |socket| address(stream(socket)?.peer_addr(ev).ok());
    exports.set("peerAddress", Func::from(peer_address))?;
    let on_activity = |socket: SocketHandle, callback| socket.on_activity.set(callback);
    exports.set("onActivity", Func::from(on_activity))?;
    exports.set("setReading", Func::from(|socket: SocketHandle, on| socket.set_reading(ev, on)))?;
    let set_ref = move |socket, on| stream(socket).map(|stream| stream.set_ref(ev, on));
    exports.set("setRef", Func::from(set_ref))?;

    // These fail only on a broken connection, which reading reports.
    let set_keep_alive = move |socket, ms: Option<f64>| {
        stream(socket)?.set_keepalive(ev, ms.map(keep_alive_time)).ok()
    };
    exports.set("setKeepAlive", Func::from(set_keep_alive))?;
    exports.set(
        "setNoDelay",
        Func::from(move |socket, on| stream(socket)?.set_nodelay(ev, on).ok()),
    )?;
    exports.set("resetOnClose", Func::from(move |socket| stream(socket)?.reset_on_close(ev).ok()))
}

/// As in Node, less than a second stands for the system's default.
fn keep_alive_time(ms: f64) -> Duration {
    if ms < 1000.0 { DEFAULT_KEEP_ALIVE } else { Duration::from_millis(ms as u64) }
}

fn new_socket(stream: Option<Stream>) -> Result<SocketHandle> {
    Instance::new(&RawValue::NULL, Socket { stream: stream.into(), ..Socket::default() })
}

/// A function of the library's, which the loop will call with one argument.
struct Callback(Js, RawValue);

impl Callback {
    /// Has the callback that `schedule` sets up show in the trace as `kind`.
    fn traced<T>(
        js: Js,
        kind: &'static str,
        function: RawValue,
        schedule: impl FnOnce(&Loop, Self) -> T,
    ) -> T {
        let ev = js.event_loop();
        ev.with_work(js.work(kind, &function), || schedule(ev, Self(js, function)))
    }

    fn run(&self, argument: Result<RawValue>) {
        self.0.end_callback(
            argument.and_then(|argument| self.1.call(&RawValue::UNDEFINED, &[argument])),
        );
    }

    /// The argument is `undefined` for success.
    fn run_with_status(&self, outcome: io::Result<()>) {
        self.run(Ok(outcome.map_or_else(|error| failure(&error), |()| RawValue::UNDEFINED)));
    }
}

fn failure(error: &io::Error) -> RawValue {
    errno::of(error).into()
}

fn look_up(js: Js, host: String, callback: RawValue) {
    let job = move || -> Vec<String> {
        let found = (host, 0).to_socket_addrs().into_iter().flatten();
        found.map(|address| address.ip().to_string()).collect()
    };
    Callback::traced(js, "dns.lookup", callback, |ev, callback| {
        ev.spawn_blocking(job, move |_, addresses| callback.run(RawValue::of(addresses)));
    });
}

fn listen(js: Js, ip: String, port: u16, callback: RawValue) -> Result<RawValue> {
    let listener = Callback::traced(js, "net.accept", callback, |ev, callback| {
        ev.listen(socket_address(&ip, port)?, move |_, accepted| {
            // Too many clients must not end the process, so a failure is no `error` event.
            if let Ok(stream) = accepted {
                callback.run(new_socket(Some(stream)).map(|socket| socket.to_raw()));
            }
        })
    });
    match listener {
        Ok(listener) => Ok(Instance::new(&RawValue::NULL, Server(listener))?.to_raw()),
        Err(error) => {
            // Node has opened a handle by now, and closes it.
            js.event_loop().await_close_phase();
            Ok(failure(&error))
        }
    }
}

fn connect(js: Js, socket: &SocketHandle, ip: String, port: u16, callback: RawValue) -> Result<()> {
    let address = socket_address(&ip, port)?;
    let stream = Callback::traced(js, "net.connect", callback, |ev, callback| {
        ev.connect(address, move |_, outcome| callback.run_with_status(outcome))
    });
    socket.stream.set(Some(stream));
    Ok(())
}

fn read(js: Js, socket: SocketHandle, callback: RawValue) {
    let Some(stream) = socket.stream.get() else { return };
    Callback::traced(js, "net.read", callback, |ev, callback| {
        stream.read(ev, move |_, received| {
            js.end_callback(socket.note_activity());
            let bytes = match received {
                Received::Data(bytes) => bytes,
                Received::End => return callback.run_with_status(Ok(())),
                Received::Error(error) => return callback.run_with_status(Err(error)),
            };
            socket.bytes_read.update(|total| total + bytes.len() as u64);
            let consumer = socket.consumer.borrow().clone();
            match consumer {
                Some(consume) => _ = js.end_callback(consume(bytes)),
                None => callback.run(RawValue::of(ArrayBuffer::new_copy(js.ctx().clone(), bytes))),
            }
        });
    });
}

/// Returns true if the system took all the bytes at once; otherwise `callback` is called later.
fn write(js: Js, socket: SocketHandle, bytes: &Bytes, callback: RawValue) -> Result<bool> {
    socket.note_activity()?;
    let (length, rest) = bytes
        .with(|bytes| (bytes.len(), bytes[socket.try_write(js.event_loop(), bytes)..].to_vec()));
    let (rest, error) = match socket.write_error.take() {
        None if rest.is_empty() => {
            socket.count_sent(length);
            return Ok(true);
        }
        None => (rest, None),
        // An empty write carries the error to the callback.
        error => (Vec::new(), error),
    };
    let stream = open_stream(&socket)?;
    Callback::traced(js, "net.write", callback, |ev, callback| {
        stream.write(ev, rest, move |_, outcome| {
            let outcome = error.map_or(outcome, Err);
            if outcome.is_ok() {
                socket.count_sent(length);
            }
            js.end_callback(socket.note_activity());
            callback.run_with_status(outcome);
        });
    });
    Ok(false)
}

/// A failure means that the other end has gone, which reading reports better.
fn shutdown(js: Js, socket: &SocketHandle, callback: RawValue) -> Result<()> {
    let stream = open_stream(socket)?;
    Callback::traced(js, "net.shutdown", callback, |ev, callback| {
        stream.shutdown(ev, move |_, _| callback.run_with_status(Ok(())));
    });
    Ok(())
}

/// Returns false if there is no stream to close.
fn close(js: Js, socket: &SocketHandle, callback: RawValue) -> bool {
    let Some(stream) = socket.stream.take() else { return false };
    socket.consumer.take();
    socket.before_next_write.take();
    Callback::traced(js, "net.close", callback, |ev, callback| {
        stream.close(ev, move |_| callback.run_with_status(Ok(())));
    });
    true
}

fn open_stream(socket: &Socket) -> io::Result<Stream> {
    socket.stream.get().ok_or(io::ErrorKind::NotConnected.into())
}

fn address(address: Option<SocketAddr>) -> Address {
    address.map(|address| List((address.ip().to_string(), address.port())))
}

fn socket_address(ip: &str, port: u16) -> io::Result<SocketAddr> {
    Ok(SocketAddr::new(ip.parse().map_err(|_| io::ErrorKind::InvalidInput)?, port))
}

fn ip_version(text: String) -> u8 {
    text.parse().map_or(0, |ip: IpAddr| if ip.is_ipv4() { 4 } else { 6 })
}
