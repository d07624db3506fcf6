//! Checks the headers that a program sets, and converts them from and to JavaScript.

use rquickjs::{IntoJs, convert::Coerced};

use super::message::Message;
use crate::engine::Js;
use crate::library::http::{FieldValue, is_field_text, is_token};
use crate::quickjs::{Ctx, RawValue, Result, Value};

/// `verb` says what the program tried to do to them.
#[inline]
pub fn check_unsent(js: Js, message: &Message, verb: &str) -> Result<()> {
    if !message.headers_sent.get() {
        return Ok(());
    }
    let text = format!("Cannot {verb} headers after they are sent to the client");
    Err(js.throw_coded("Error", "ERR_HTTP_HEADERS_SENT", text))
}

#[inline]
pub fn set(js: Js, message: &Message, name: &RawValue, value: &RawValue) -> Result<()> {
    check_unsent(js, message, "set")?;
    let name = checked_name(js, name, "Header name")?;
    let value = checked_value(js, &name, value)?;
    message.writer.borrow_mut().headers.set(name, value);
    Ok(())
}

/// `role` is what the error calls the name.
pub fn checked_name(js: Js, given: &RawValue, role: &str) -> Result<String> {
    let name = given.to_text()?.lossy().into_owned();
    if given.is_string() && is_token(&name) {
        return Ok(name);
    }
    let text = format!("{role} must be a valid HTTP token [\"{name}\"]");
    Err(js.throw_coded("TypeError", "ERR_INVALID_HTTP_TOKEN", text))
}

pub fn checked_value(js: Js, name: &str, given: &RawValue) -> Result<FieldValue> {
    if given.is_undefined() {
        let text = format!("Invalid value \"undefined\" for header \"{name}\"");
        return Err(js.throw_coded("TypeError", "ERR_HTTP_INVALID_HEADER_VALUE", text));
    }
    let value = match given.as_number() {
        Some(number) => FieldValue::Number(number),
        None if given.is_array() => {
            let texts: Vec<Coerced<String>> = given.to_value().get()?;
            FieldValue::Many(texts.into_iter().map(|text| text.0).collect())
        }
        None => FieldValue::One(given.to_text()?.lossy().into_owned()),
    };
    if value.texts().iter().all(|text| is_field_text(text)) {
        return Ok(value);
    }
    let text = format!("Invalid character in header content [\"{name}\"]");
    Err(js.throw_coded("TypeError", "ERR_INVALID_CHAR", text))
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
