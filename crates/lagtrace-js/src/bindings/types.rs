//! `binding('types')`: what the engine knows of a value and JavaScript cannot ask.
#![allow(unsafe_code)]

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::promise::PromiseState;
use rquickjs::{Promise, Proxy, qjs};

use crate::engine::Js;
use crate::quickjs::{Ctx, Object, Result, Value};

pub fn define(_: Js, exports: &Object) -> Result<()> {
    exports.set("classOf", Func::from(class_of))?;
    exports.set("isProxy", Func::from(|value: Value| value.is_proxy()))?;
    exports.set("promiseState", Func::from(promise_state))?;
    exports.set("proxyParts", Func::from(proxy_parts))
}

/// The name of an object's class in the engine, such as `Map`; `undefined` for a primitive.
fn class_of(ctx: Ctx, value: Value) -> Option<Value> {
    value.as_object()?;
    let raw = ctx.as_raw().as_ptr();
    // SAFETY: `value` is a live object of this context. The atom is freed once, and the new string
    // is owned by the `Value`.
    unsafe {
        let atom =
            qjs::JS_GetClassName(qjs::JS_GetRuntime(raw), qjs::JS_GetClassID(value.as_raw()));
        let name = qjs::JS_AtomToString(raw, atom);
        qjs::JS_FreeAtom(raw, atom);
        Some(Value::from_raw(ctx, name))
    }
}

fn promise_state(ctx: Ctx, promise: Promise<'static>) -> List<(&'static str, Option<Value>)> {
    let state = match promise.state() {
        PromiseState::Pending => "pending",
        PromiseState::Resolved => "fulfilled",
        PromiseState::Rejected => "rejected",
    };
    // rquickjs hands over a rejection by throwing it.
    List((state, promise.result().map(|result| result.unwrap_or_else(|_| ctx.catch()))))
}

/// The target and the handler, or `undefined` once the proxy is revoked.
fn proxy_parts(ctx: Ctx, proxy: Proxy<'static>) -> Option<Vec<Object>> {
    let parts = proxy.target().and_then(|target| Ok(vec![target, proxy.handler()?]));
    parts.inspect_err(|_| drop(ctx.catch())).ok()
}
