//! `binding('http_parser')`: HTTP parsers, by number.

use std::cell::RefCell;

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{ArrayBuffer, IntoJs};
use slab::Slab;

use crate::engine::Js;
use crate::library::bytes::Bytes;
use crate::library::http::{Failure, Fields, Head, Parser, Part, Role, Start};
use crate::quickjs::{Ctx, Object, Result, Value};

pub fn define(_: Js, exports: &Object) -> Result<()> {
    let parsers: &RefCell<Slab<Parser>> = Box::leak(Box::default());
    let open = |is_server, max_head| {
        parsers
            .borrow_mut()
            .insert(Parser::new(if is_server { Role::Server } else { Role::Client }, max_head))
    };
    let push = |id: usize, bytes: Bytes| {
        let parser = &mut parsers.borrow_mut()[id];
        bytes.with(|bytes| parser.push(bytes));
        parser.unparsed().len()
    };
    let next =
        |ctx: Ctx, id: usize, is_bodiless| to_js(&ctx, parsers.borrow_mut()[id].next(is_bodiless));
    let close =
        |ctx: Ctx, id| ArrayBuffer::new_copy(ctx, parsers.borrow_mut().remove(id).unparsed());
    exports.set("open", Func::from(open))?;
    exports.set("push", Func::from(push))?;
    exports.set("next", Func::from(next))?;
    exports.set("endsWithInput", Func::from(|id: usize| parsers.borrow()[id].ends_with_input()))?;
    exports.set("mergeFields", Func::from(merge_fields))?;
    exports.set("close", Func::from(close))
}

fn merge_fields(ctx: Ctx, lines: String) -> Result<Object> {
    let object = Object::new(ctx)?;
    Fields::merged(&lines).0.into_iter().try_for_each(|(name, value)| object.set(name, value))?;
    Ok(object)
}

/// Each kind of part becomes a value of another type; `js/types/library.d.ts` lists them.
fn to_js(ctx: &Ctx, part: std::result::Result<Part, Failure>) -> Result<Value> {
    match part {
        Ok(Part::Incomplete(held)) => held.into_js(ctx),
        Ok(Part::Body(bytes)) => ArrayBuffer::new_copy(ctx.clone(), bytes).into_js(ctx),
        Ok(Part::End(trailers)) => trailers.into_js(ctx),
        Ok(Part::Head(head)) => match head.start {
            Start::Request { method, target } => {
                List((flags(&head), method, target, &head.fields)).into_js(ctx)
            }
            Start::Response { status, reason } => {
                List((flags(&head), status, reason, &head.fields)).into_js(ctx)
            }
        },
        Err(Failure { code, reason }) => {
            let failure = Object::new(ctx.clone())?;
            failure.set("code", code)?;
            failure.set("reason", reason)?;
            Ok(failure.into_value())
        }
    }
}

/// The bits of `HEAD` in `js/internal/http/incoming.js`, lowest first.
fn flags(head: &Head) -> u8 {
    let bits = [
        head.is_1_1,
        head.keep_alive,
        head.has_body(),
        head.upgrade,
        head.has_host,
        head.has_expect,
    ];
    bits.into_iter().rfold(0, |flags, bit| flags << 1 | u8::from(bit))
}
