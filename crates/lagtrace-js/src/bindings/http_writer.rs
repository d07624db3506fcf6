//! `binding('http_writer')`: the headers and the framing of a message that is being sent.

use std::cell::RefCell;

use rquickjs::convert::Coerced;
use rquickjs::function::Func;
use rquickjs::{ArrayBuffer, Class, FromJs, IntoJs};

use crate::engine::{Js, native_class};
use crate::library::bytes::Bytes;
use crate::library::http::{FieldValue, Terms, Writer, is_field_text, is_token};
use crate::quickjs::{Ctx, Object, Result, Value};

#[derive(Default)]
struct Message(RefCell<Writer>);
native_class!(Message);

type Handle = Class<'static, Message>;

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let set_header = move |handle: Handle, name, value| -> Result<()> {
        let (name, value) = checked_field(js, name, value, "Header name")?;
        handle.borrow().0.borrow_mut().headers.set(name, value);
        Ok(())
    };
    let set_trailer = move |handle: Handle, name, value| -> Result<()> {
        let (name, value) = checked_field(js, name, value, "Trailer name")?;
        handle.borrow().0.borrow_mut().trailers.set(name, value);
        Ok(())
    };
    let get_header =
        |handle: Handle, name: String| handle.borrow().0.borrow().headers.get(&name).cloned();
    let remove_header =
        |handle: Handle, name: String| handle.borrow().0.borrow_mut().headers.remove(&name);
    let header_names = |handle: Handle| -> Vec<_> {
        handle.borrow().0.borrow().headers.0.iter().map(|field| field.0.clone()).collect()
    };
    let start = |handle: Handle, first_line: String, flags, keep_alive_ms: f64| {
        handle.borrow().0.borrow_mut().start(&first_line, &terms(flags, keep_alive_ms))
    };
    let frame = |ctx: Ctx, handle: Handle, piece: Bytes, is_last| {
        ArrayBuffer::new(
            ctx,
            piece.with(|piece| handle.borrow().0.borrow_mut().frame(piece, is_last)),
        )
    };
    let prototype = js.object()?;
    exports.set(
        "create",
        Func::from(move || Handle::instance_proto(Message::default(), prototype.clone())),
    )?;
    exports.set(
        "checkName",
        Func::from(move |name, role: String| checked_name(js, name, &role).map(drop)),
    )?;
    exports.set(
        "checkValue",
        Func::from(move |name: Coerced<String>, value| checked_value(js, &name, value).map(drop)),
    )?;
    exports.set("setHeader", Func::from(set_header))?;
    exports.set("setTrailer", Func::from(set_trailer))?;
    exports.set("getHeader", Func::from(get_header))?;
    exports.set("removeHeader", Func::from(remove_header))?;
    exports.set("headerNames", Func::from(header_names))?;
    exports.set("start", Func::from(start))?;
    exports.set("frame", Func::from(frame))
}

/// The bits are those of `TERMS` in `js/internal/http/outgoing.js`.
fn terms(flags: u32, keep_alive_ms: f64) -> Terms {
    let [has_body, is_whole, peer_is_1_1, keep_alive, send_date] =
        std::array::from_fn(|bit| flags >> bit & 1 == 1);
    let keep_alive_seconds = (keep_alive_ms > 0.0).then_some((keep_alive_ms / 1000.0) as u32);
    Terms { has_body, is_whole, peer_is_1_1, keep_alive, keep_alive_seconds, send_date }
}

fn checked_field(js: Js, name: Value, value: Value, role: &str) -> Result<(String, FieldValue)> {
    let name = checked_name(js, name, role)?;
    let value = checked_value(js, &name, value)?;
    Ok((name, value))
}

fn checked_name(js: Js, name: Value, role: &str) -> Result<String> {
    let is_string = name.is_string();
    let Coerced::<String>(name) = name.get()?;
    if is_string && is_token(&name) {
        return Ok(name);
    }
    Err(refuse(
        js,
        "ERR_INVALID_HTTP_TOKEN",
        format!("{role} must be a valid HTTP token [\"{name}\"]"),
    ))
}

fn checked_value(js: Js, name: &str, value: Value) -> Result<FieldValue> {
    if value.is_undefined() {
        let message = format!("Invalid value \"undefined\" for header \"{name}\"");
        return Err(refuse(js, "ERR_HTTP_INVALID_HEADER_VALUE", message));
    }
    let value: FieldValue = value.get()?;
    if value.texts().iter().all(|text| is_field_text(text)) {
        return Ok(value);
    }
    Err(refuse(js, "ERR_INVALID_CHAR", format!("Invalid character in header content [\"{name}\"]")))
}

#[cold]
fn refuse(js: Js, code: &str, message: String) -> rquickjs::Error {
    js.throw("codedError", (js.ctx().globals().get::<_, Value>("TypeError"), code, message))
}

impl FromJs<'static> for FieldValue {
    fn from_js(_: &Ctx, value: Value) -> Result<Self> {
        Ok(match value.as_number() {
            Some(number) => Self::Number(number),
            None if value.is_array() => Self::Many(
                value.get::<Vec<Coerced<String>>>()?.into_iter().map(|text| text.0).collect(),
            ),
            None => Self::One(value.get::<Coerced<String>>()?.0),
        })
    }
}

impl IntoJs<'static> for FieldValue {
    fn into_js(self, ctx: &Ctx) -> Result<Value> {
        match self {
            Self::Number(number) => number.into_js(ctx),
            Self::One(text) => text.into_js(ctx),
            Self::Many(texts) => texts.into_js(ctx),
        }
    }
}
