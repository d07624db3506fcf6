//! `binding('http')`: the messages that a program sends, and a server's connections.

use std::cell::Cell;

use rquickjs::function::Func;
use rquickjs::{ArrayBuffer, TypedArray};

use crate::engine::Js;
use crate::library::bytes::Bytes;
use crate::library::http::Terms;
use crate::objects::http::connection::Connection;
use crate::objects::http::message::Message;
use crate::objects::http::toolkit::{ServerClasses, Toolkit};
use crate::objects::http::{headers, outgoing};
use crate::quickjs::{Function, Instance, Object, RawValue, Result, atom, native_function};

type MessageHandle = Instance<Message>;
type ConnectionHandle = Instance<Connection>;

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let kit: &Toolkit = Box::leak(Box::new(Toolkit::new(js)?));
    define_methods(kit, exports)?;
    define_flags(exports)?;
    define_headers(js, exports)?;
    define_connections(kit, exports)?;

    exports
        .set("createMessage", Func::from(|| Instance::new(&RawValue::NULL, Message::default())))?;
    exports.set("startRequest", Func::from(start_request))?;
    let frame = |message: MessageHandle, piece: Bytes| {
        let bytes = piece.with(|piece| message.writer.borrow_mut().frame(piece, false));
        TypedArray::<u8>::new_copy(js.ctx().clone(), bytes)
    };
    exports.set("frame", Func::from(frame))
}

/// These go on prototypes as they are.
fn define_methods(kit: &'static Toolkit, exports: &Object) -> Result<()> {
    let set_header = native_function(c"setHeader", 2, |call| {
        headers::set(kit.js, &*Message::of(call.this)?, &call[0], &call[1])?;
        Ok(call.this.clone())
    });
    exports.set("setHeader", set_header?)?;
    exports.set("end", native_function(c"end", 3, |call| outgoing::end(kit, &call))?)?;
    let finish = native_function(c"_finish", 0, |call| {
        outgoing::finish(kit, call.this).map(|()| RawValue::UNDEFINED)
    });
    exports.set("finish", finish?)?;
    exports.set(
        "writeHead",
        native_function(c"writeHead", 3, |call| outgoing::write_head(kit, &call))?,
    )?;
    // Middleware wraps `writeHead` to see every head, so all heads go through it.
    let start_response = native_function(c"_startMessage", 0, |call| {
        call.this.invoke(atom!("writeHead"), &[call.this.get(atom!("statusCode"))?])
    });
    exports.set("startResponse", start_response?)
}

/// Each is a function of a message. With a second argument it sets the flag.
fn define_flags(exports: &Object) -> Result<()> {
    let define = |name, flag: fn(&Message) -> &Cell<bool>| {
        let access = native_function(c"flag", 1, move |call| {
            let message = Message::of(&call[0])?;
            if let [value] = call.rest(1) {
                flag(&message).set(value.is_truthy());
            }
            Ok(flag(&message).get().into())
        });
        exports.set(name, access?)
    };
    define("headersSent", |message| &message.headers_sent)?;
    define("ended", |message| &message.ended)?;
    define("finished", |message| &message.finished)?;
    define("destroyed", |message| &message.destroyed)?;
    define("closed", |message| &message.closed)
}

fn define_headers(js: Js, exports: &Object) -> Result<()> {
    let check_name = move |name, role: String| headers::checked_name(js, &name, &role).map(drop);
    exports.set("checkName", Func::from(check_name))?;
    let check_value = move |name: RawValue, value| {
        headers::checked_value(js, &name.to_text()?.lossy(), &value).map(drop)
    };
    exports.set("checkValue", Func::from(check_value))?;
    let get_header =
        |message: MessageHandle, name: String| message.writer.borrow().headers.get(&name).cloned();
    exports.set("getHeader", Func::from(get_header))?;
    let remove_header = move |message: MessageHandle, name: String| {
        headers::check_unsent(js, &message, "remove")
            .map(|()| message.writer.borrow_mut().headers.remove(&name))
    };
    exports.set("removeHeader", Func::from(remove_header))?;
    let header_names = |message: MessageHandle| -> Vec<_> {
        message.writer.borrow().headers.0.iter().map(|(name, _)| name.clone()).collect()
    };
    exports.set("headerNames", Func::from(header_names))?;
    let set_trailer = move |message: MessageHandle, name, value| -> Result<()> {
        let name = headers::checked_name(js, &name, "Trailer name")?;
        let value = headers::checked_value(js, &name, &value)?;
        message.writer.borrow_mut().trailers.set(name, value);
        Ok(())
    };
    exports.set("setTrailer", Func::from(set_trailer))
}

fn start_request(
    message: MessageHandle,
    first_line: String,
    has_body: bool,
    keep_alive: bool,
) -> bool {
    let is_whole = message.is_whole.get();
    let terms = Terms {
        has_body,
        is_whole,
        peer_is_1_1: true,
        keep_alive,
        keep_alive_seconds: None,
        send_date: false,
    };
    outgoing::start(&message, &first_line, &terms)
}

fn define_connections(kit: &'static Toolkit, exports: &Object) -> Result<()> {
    let js = kit.js;
    let watch_requests = || {
        js.event_loop().watch_requests();
        js.routes.borrow_mut().learn_words();
    };
    exports.set("watchRequests", Func::from(watch_requests))?;
    let make_accept = move |request: Function, response: Function, buffer| -> Result<_> {
        let classes: &_ = Box::leak(Box::new(ServerClasses::new(&request, &response, buffer)?));
        Ok(Func::from(move |delegate, server, socket| {
            ConnectionHandle::accept(kit, classes, delegate, server, socket)
        }))
    };
    exports.set("makeAccept", Func::from(make_accept))?;
    exports.set("advance", Func::from(|connection: ConnectionHandle| connection.advance()))?;
    exports.set(
        "makeRoom",
        Func::from(|connection: ConnectionHandle| connection.is_request_full.take()),
    )?;
    exports
        .set("requestOf", Func::from(|connection: ConnectionHandle| connection.request.get()))?;
    exports
        .set("responseOf", Func::from(|connection: ConnectionHandle| connection.response.get()))?;
    exports.set("isIdle", Func::from(|connection: ConnectionHandle| connection.is_idle()))?;
    exports.set(
        "isAmidRequest",
        Func::from(|connection: ConnectionHandle| connection.is_amid_request()),
    )?;
    exports
        .set("openStream", Func::from(|connection: ConnectionHandle| connection.open_stream()))?;
    exports.set("giveUp", Func::from(|connection: ConnectionHandle| connection.give_up()))?;
    let release = |connection: ConnectionHandle| {
        ArrayBuffer::new_copy(js.ctx().clone(), connection.release())
    };
    exports.set("release", Func::from(release))?;
    exports.set("abort", Func::from(|connection: ConnectionHandle| connection.abort()))
}
