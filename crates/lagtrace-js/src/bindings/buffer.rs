//! `binding('buffer')`: UTF-8, comparing and searching.

use memchr::memmem;
use rquickjs::ArrayBuffer;
use rquickjs::function::Func;

use crate::engine::{Ctx, Js, Object, Result};
use crate::library::bytes::Bytes;

pub fn define(_: Js, exports: &Object) -> Result<()> {
    exports.set(
        "encodeUtf8",
        Func::from(|ctx: Ctx, text: Bytes| text.with(|it| ArrayBuffer::new_copy(ctx, it))),
    )?;
    exports.set("decodeUtf8", Func::from(decode_utf8))?;
    exports.set("utf8Length", Func::from(|text: Bytes| text.with(<[u8]>::len)))?;
    exports
        .set("isUtf8", Func::from(|bytes: Bytes| bytes.with(|it| str::from_utf8(it).is_ok())))?;
    exports
        .set("compare", Func::from(|a: Bytes, b: Bytes| a.with(|a| b.with(|b| a.cmp(b) as i32))))?;
    exports.set("find", Func::from(find))?;
    exports.set("findLast", Func::from(find_last))
}

fn decode_utf8(ctx: Ctx, bytes: Bytes) -> Result<rquickjs::String<'static>> {
    bytes.with(|bytes| match str::from_utf8(bytes) {
        Ok(text) => rquickjs::String::from_str(ctx, text),
        Err(_) => rquickjs::String::from_str(ctx, &String::from_utf8_lossy(bytes)),
    })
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
