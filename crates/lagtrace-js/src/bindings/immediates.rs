//! `binding('immediates')`: `setImmediate`, with no JavaScript between the program and the loop.

use std::cell::Cell;

use lagtrace_loop::Immediate;
use lagtrace_recorder::kind;
use rquickjs::function::Func;

use super::arguments::callback_argument;
use crate::engine::Js;
use crate::quickjs::{
    Call, Instance, Object, RawValue, Result, ValueCell, native_class, native_function,
};

struct State {
    /// `None` once it has begun to run or was cleared.
    queued: Cell<Option<Immediate>>,
    referenced: Cell<bool>,
    callback: ValueCell,
    arguments: Box<[RawValue]>,
}
native_class!(State, callback, arguments);

type Handle = Instance<State>;

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let ev = js.event_loop();
    let make_set_immediate = move |prototype: RawValue| {
        native_function(c"setImmediate", 4, move |call| set_immediate(js, &prototype, &call))
    };
    exports.set("makeSetImmediate", Func::from(make_set_immediate))?;

    let clear = |handle: Handle| handle.queued.take().map(|queued| queued.clear(ev));
    exports.set("clear", Func::from(clear))?;
    let set_ref = |handle: Handle, referenced: bool| {
        handle.referenced.set(referenced);
        handle.queued.get().map(|queued| queued.set_ref(ev, referenced))
    };
    exports.set("setRef", Func::from(set_ref))?;
    exports.set("isQueued", Func::from(|handle: Handle| handle.queued.get().is_some()))?;
    exports.set("hasRef", Func::from(|handle: Handle| handle.referenced.get()))
}

#[inline]
fn set_immediate(js: Js, prototype: &RawValue, call: &Call) -> Result<RawValue> {
    let (ev, callback) = (js.event_loop(), callback_argument(js, &call[0])?);
    let work = js.work(kind::IMMEDIATE, &callback);
    let state = State {
        queued: Cell::new(None),
        referenced: Cell::new(true),
        callback: ValueCell::new(callback),
        arguments: call.rest(1).into(),
    };
    let handle = Handle::new(prototype, state)?;
    let this = handle.clone();
    let run = move |_: &_| {
        let state = &*this;
        state.queued.set(None);
        js.end_callback(state.callback.take().call(&this.to_raw(), &state.arguments));
    };
    handle.queued.set(Some(ev.with_work(work, || ev.set_immediate(run))));
    Ok(handle.to_raw())
}
