//! `binding('http_parser')`: the parsers of an HTTP client, and the headers of any message.

use std::cell::RefCell;

use rquickjs::ArrayBuffer;
use rquickjs::convert::List;
use rquickjs::function::Func;

use crate::engine::Js;
use crate::library::bytes::Bytes;
use crate::library::http::{Fields, Parser, Part, Role, Start};
use crate::objects::http::parts;
use crate::quickjs::{Ctx, Instance, Object, RawValue, Result, native_class};

struct ResponseParser(RefCell<Parser>);
native_class!(ResponseParser);

type Handle = Instance<ResponseParser>;

pub fn define(_: Js, exports: &Object) -> Result<()> {
    let open = |max_head| {
        Handle::new(&RawValue::NULL, ResponseParser(Parser::new(Role::Client, max_head).into()))
    };
    let push =
        |parser: Handle, bytes: Bytes| _ = bytes.with(|bytes| parser.0.borrow_mut().push(bytes));
    let close = |ctx: Ctx, parser: Handle| {
        ArrayBuffer::new_copy(ctx, parser.0.borrow_mut().take_unparsed())
    };
    exports.set("open", Func::from(open))?;
    exports.set("push", Func::from(push))?;
    exports.set("next", Func::from(next))?;
    exports
        .set("endsWithInput", Func::from(|parser: Handle| parser.0.borrow().ends_with_input()))?;
    exports.set("close", Func::from(close))?;
    exports.set("mergeFields", Func::from(merge_fields))
}

fn merge_fields(ctx: Ctx, lines: String) -> Result<Object> {
    let object = Object::new(ctx)?;
    Fields::merged(&lines).0.into_iter().try_for_each(|(name, value)| object.set(name, value))?;
    Ok(object)
}

/// Each kind of part becomes a value of another type; `js/types/library.d.ts` lists them.
fn next(ctx: Ctx, parser: Handle, is_bodiless: bool) -> Result<RawValue> {
    match parser.0.borrow_mut().next(is_bodiless) {
        Ok(Part::Incomplete(_)) => Ok(RawValue::UNDEFINED),
        Ok(Part::Body(bytes)) => RawValue::of(ArrayBuffer::new_copy(ctx, bytes)),
        Ok(Part::End(trailers)) => RawValue::string(&trailers),
        Ok(Part::Head { start: Start::Response { status, reason }, fields, head }) => {
            RawValue::of(List((parts::flags(&head), status, reason, fields)))
        }
        Ok(Part::Head { .. }) => unreachable!("a client's parser reads only responses"),
        Err(failure) => parts::failure(failure),
    }
}
