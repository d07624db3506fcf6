//! `binding('tcp')`: the loop's listeners and streams, by number. A failure is a negative number.

use std::cell::RefCell;
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use lagtrace_loop::{Listener, Loop, Received, Stream};
use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{ArrayBuffer, IntoJs};
use slab::Slab;

use crate::engine::Js;
use crate::library::bytes::Bytes;
use crate::library::errno;
use crate::quickjs::{Function, Object, Result};

type Address = Option<List<(String, u16)>>;

struct Tcp {
    js: Js,
    streams: RefCell<Slab<Stream>>,
    listeners: RefCell<Slab<Listener>>,
}

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let tcp: &Tcp =
        Box::leak(Box::new(Tcp { js, streams: RefCell::default(), listeners: RefCell::default() }));
    let ev = js.event_loop();
    let stream = |id: usize| tcp.streams.borrow()[id];
    let listener = |id: usize| tcp.listeners.borrow()[id];

    exports.set("ipVersion", Func::from(ip_version))?;
    exports.set("lookUp", Func::from(|host, callback| tcp.look_up(host, callback)))?;

    exports.set("listen", Func::from(|ip, port, callback| tcp.listen(ip, port, callback)))?;
    exports.set("listenerAddress", Func::from(move |id| address(listener(id).local_addr(ev))))?;
    exports.set("setListenerRef", Func::from(move |id, on| listener(id).set_ref(ev, on)))?;
    let close_listener = |id| tcp.listeners.borrow_mut().remove(id).close(ev);
    exports.set("closeListener", Func::from(close_listener))?;

    exports.set("connect", Func::from(|ip, port, callback| tcp.connect(ip, port, callback)))?;
    exports.set("read", Func::from(move |id, callback| tcp.read(stream(id), callback)))?;
    let write = move |id, bytes, callback| tcp.write(stream(id), bytes, callback);
    exports.set("write", Func::from(write))?;
    exports.set("shutdown", Func::from(move |id, callback| tcp.shutdown(stream(id), callback)))?;
    exports.set("endReply", Func::from(move |id| stream(id).end_reply(ev).map(|at| at as f64)))?;
    exports.set("close", Func::from(|id, callback| tcp.close(id, callback)))?;
    exports.set("localAddress", Func::from(move |id| address(stream(id).local_addr(ev))))?;
    exports.set("peerAddress", Func::from(move |id| address(stream(id).peer_addr(ev))))?;
    exports.set("setRef", Func::from(move |id, on| stream(id).set_ref(ev, on)))?;
    let set_reading =
        move |id, on: bool| if on { stream(id).resume(ev) } else { stream(id).pause(ev) };
    exports.set("setReading", Func::from(set_reading))?;

    // These fail only on a broken connection, which reading reports.
    let keep_alive = move |id, ms: Option<f64>| stream(id).set_keepalive(ev, ms.map(idle)).is_ok();
    exports.set("setKeepAlive", Func::from(keep_alive))?;
    exports.set("setNoDelay", Func::from(move |id, on| stream(id).set_nodelay(ev, on).is_ok()))?;
    exports.set("resetOnClose", Func::from(move |id| stream(id).reset_on_close(ev).is_ok()))
}

/// The time before the first keep-alive probe. Under a second stands for Linux's default.
fn idle(ms: f64) -> Duration {
    if ms < 1000.0 { Duration::from_secs(7200) } else { Duration::from_millis(ms as u64) }
}

impl Tcp {
    /// Has the callback that `schedule` sets up show in the trace as `kind`, at `site`.
    fn traced<T>(
        &self,
        kind: &'static str,
        site: &Function,
        schedule: impl FnOnce(&Loop, Function) -> T,
    ) -> T {
        let ev = self.js.event_loop();
        ev.with_work(self.js.work(kind, site), || schedule(ev, site.clone()))
    }

    fn look_up(&'static self, host: String, callback: Function) {
        let job = move || -> Vec<String> {
            (host, 0)
                .to_socket_addrs()
                .into_iter()
                .flatten()
                .map(|found| found.ip().to_string())
                .collect()
        };
        self.traced("dns.lookup", &callback, |ev, callback| {
            ev.spawn_blocking(job, move |_, addresses| _ = self.js.call(&callback, (addresses,)));
        });
    }

    fn listen(&'static self, ip: String, port: u16, callback: Function) -> i32 {
        let listener = self.traced("net.accept", &callback, |ev, callback| {
            ev.listen(socket_address(&ip, port)?, move |_, accepted| {
                self.js.call(
                    &callback,
                    (number(accepted.map(|it| self.streams.borrow_mut().insert(it))),),
                );
            })
        });
        number(listener.map(|it| self.listeners.borrow_mut().insert(it)))
    }

    fn connect(&'static self, ip: String, port: u16, callback: Function) -> Result<usize> {
        let address = socket_address(&ip, port)?;
        let stream = self.traced("net.connect", &callback, |ev, callback| {
            ev.connect(address, move |_, result| {
                _ = self.js.call(&callback, (result.err().as_ref().map(errno::of),))
            })
        });
        Ok(self.streams.borrow_mut().insert(stream))
    }

    fn read(&'static self, stream: Stream, callback: Function) {
        self.traced("net.read", &callback, |ev, callback| {
            stream.read(ev, move |_, received| {
                let ctx = callback.ctx();
                let result = match received {
                    Received::Data(bytes) => ArrayBuffer::new_copy(ctx.clone(), bytes).into_js(ctx),
                    Received::End => ().into_js(ctx),
                    Received::Error(error) => errno::of(&error).into_js(ctx),
                };
                self.js.call(&callback, (result,));
            });
        });
    }

    /// Returns the count of bytes if the system took them all at once; otherwise `callback` gets it.
    fn write(&'static self, stream: Stream, bytes: Bytes, callback: Function) -> Option<usize> {
        bytes.with(|bytes| {
            let length = bytes.len();
            let (rest, failure) = match stream.try_write(self.js.event_loop(), bytes) {
                Ok(sent) if sent == length => return Some(length),
                Ok(sent) => (bytes[sent..].to_vec(), None),
                // The system reports an error only once, so an empty write carries it to the callback.
                Err(error) => (Vec::new(), Some(error)),
            };
            self.traced("net.write", &callback, |ev, callback| {
                stream.write(ev, rest, move |_, result| {
                    self.js
                        .call(&callback, (number(failure.map_or(result, Err).map(|()| length)),));
                });
            });
            None
        })
    }

    fn shutdown(&'static self, stream: Stream, callback: Function) {
        self.traced("net.shutdown", &callback, |ev, callback| {
            stream.shutdown(ev, move |_, _| _ = self.js.call(&callback, ()));
        });
    }

    fn close(&'static self, id: usize, callback: Function) {
        let stream = self.streams.borrow_mut().remove(id);
        self.traced("net.close", &callback, |ev, callback| {
            stream.close(ev, move |_| _ = self.js.call(&callback, ()))
        });
    }
}

fn number(result: io::Result<usize>) -> i32 {
    result.map_or_else(|error| errno::of(&error), |count| count as i32)
}

fn address(result: io::Result<SocketAddr>) -> Address {
    result.ok().map(|address| List((address.ip().to_string(), address.port())))
}

fn socket_address(ip: &str, port: u16) -> io::Result<SocketAddr> {
    Ok(SocketAddr::new(ip.parse().map_err(|_| io::ErrorKind::InvalidInput)?, port))
}

fn ip_version(text: String) -> u8 {
    text.parse().map_or(0, |ip: IpAddr| if ip.is_ipv4() { 4 } else { 6 })
}
