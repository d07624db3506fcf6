//! `setImmediate`, with no JavaScript between the program and the loop.

use std::cell::Cell;

use lagtrace_loop::Immediate;
use lagtrace_recorder::kind;
use rquickjs::function::{Func, Opt, Rest, This};

use super::arguments::callback_argument;
use crate::engine::{Js, native_class};
use crate::quickjs::{Function, Object, Result, Value};

#[derive(Default)]
struct State {
    /// `None` once it has begun to run or was cleared.
    queued: Cell<Option<Immediate>>,
    unreferenced: Cell<bool>,
}
native_class!(State);

type Handle = rquickjs::Class<'static, State>;

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let ev = js.event_loop();
    let make_set_immediate = move |prototype: Object| {
        let set = move |callback: Opt<Value>, Rest(arguments)| {
            queue(js, &prototype, callback_argument(js, callback.0)?, arguments)
        };
        Function::new(js.ctx().clone(), set)?.with_name("setImmediate")?.with_length(4)
    };
    exports.set("makeSetImmediate", Func::from(make_set_immediate))?;

    let clear = |handle: Handle| handle.borrow().queued.take().map(|queued| queued.clear(ev));
    exports.set("clear", Func::from(clear))?;
    let set_ref = |handle: Handle, referenced: bool| {
        let state = handle.borrow();
        state.unreferenced.set(!referenced);
        state.queued.get().map(|queued| queued.set_ref(ev, referenced))
    };
    exports.set("setRef", Func::from(set_ref))?;
    exports.set("isQueued", Func::from(|handle: Handle| handle.borrow().queued.get().is_some()))?;
    exports.set("hasRef", Func::from(|handle: Handle| !handle.borrow().unreferenced.get()))
}

#[inline]
fn queue(js: Js, prototype: &Object, callback: Function, arguments: Vec<Value>) -> Result<Handle> {
    let ev = js.event_loop();
    let handle = Handle::instance_proto(State::default(), prototype.clone())?;
    let (work, this) = (js.work(kind::IMMEDIATE, &callback), handle.clone());
    let run = move |_: &_| {
        this.borrow().queued.set(None);
        js.call(&callback, (This(this), Rest(arguments)));
    };
    handle.borrow().queued.set(Some(ev.with_work(work, || ev.set_immediate(run))));
    Ok(handle)
}
