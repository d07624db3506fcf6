//! `binding('buffer')`: text encodings, comparing and searching.

use memchr::memmem;
use rquickjs::ArrayBuffer;
use rquickjs::function::Func;

use crate::engine::Js;
use crate::library::bytes::{Bytes, JsString, from_code_units, with_code_units};
use crate::quickjs::{Ctx, Object, Result, Value};

type Encoded = Result<ArrayBuffer<'static>>;

pub fn define(_: Js, exports: &Object) -> Result<()> {
    let is_utf8 = |bytes: Bytes| bytes.with(|bytes| str::from_utf8(bytes).is_ok());
    let compare = |a: Bytes, b: Bytes| a.with(|a| b.with(|b| a.cmp(b) as i32));
    exports.set("encodeUtf8", Func::from(encode_utf8))?;
    exports.set("decodeUtf8", Func::from(decode_utf8))?;
    exports.set("encodeUtf16", Func::from(encode_utf16))?;
    exports.set("decodeUtf16", Func::from(decode_utf16))?;
    exports.set("encodeLatin1", Func::from(encode_latin1))?;
    exports.set("decodeLatin1", Func::from(decode_latin1))?;
    exports.set("utf8Length", Func::from(|text: Bytes| text.with(<[u8]>::len)))?;
    exports.set("isUtf8", Func::from(is_utf8))?;
    exports.set("compare", Func::from(compare))?;
    exports.set("find", Func::from(find))?;
    exports.set("findLast", Func::from(find_last))
}

fn encode_utf8(ctx: Ctx, text: Bytes) -> Encoded {
    text.with(|bytes| ArrayBuffer::new_copy(ctx, bytes))
}

fn decode_utf8(ctx: Ctx, bytes: Bytes) -> Result<JsString> {
    // The check alone is several times faster than the lossy conversion.
    bytes.with(|bytes| match str::from_utf8(bytes) {
        Ok(text) => JsString::from_str(ctx, text),
        Err(_) => JsString::from_str(ctx, &String::from_utf8_lossy(bytes)),
    })
}

fn encode_utf16(ctx: Ctx, text: JsString) -> Encoded {
    let to_bytes = |units: &[u16]| units.iter().map(|unit| unit.to_le()).collect::<Vec<_>>();
    ArrayBuffer::new_copy(ctx, with_code_units(&text, to_bytes)?)
}

fn decode_utf16(ctx: Ctx, bytes: Bytes) -> Result<Value> {
    let units: Vec<_> =
        bytes.with(|bytes| bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect());
    from_code_units(ctx, &units)
}

fn encode_latin1(ctx: Ctx, text: JsString) -> Encoded {
    let low_bytes = |units: &[u16]| units.iter().map(|&unit| unit as u8).collect::<Vec<_>>();
    ArrayBuffer::new_copy(ctx, with_code_units(&text, low_bytes)?)
}

fn decode_latin1(ctx: Ctx, bytes: Bytes, mask: u8) -> Result<JsString> {
    let text: String =
        bytes.with(|bytes| bytes.iter().map(|byte| char::from(byte & mask)).collect());
    JsString::from_str(ctx, &text)
}

fn find(haystack: Bytes, needle: Bytes, from: usize) -> Option<usize> {
    haystack.with(|haystack| {
        needle.with(|needle| Some(from + memmem::find(haystack.get(from..)?, needle)?))
    })
}

fn find_last(haystack: Bytes, needle: Bytes, from: usize) -> Option<usize> {
    haystack.with(|haystack| {
        needle.with(|needle| {
            memmem::rfind(&haystack[..haystack.len().min(from + needle.len())], needle)
        })
    })
}
