//! `setImmediate`, with no JavaScript between the program and the loop.

use std::cell::{Cell, RefCell};

use lagtrace_loop::Immediate;
use lagtrace_recorder::kind;
use rquickjs::function::{Func, Opt, Rest, This};

use super::callback_argument;
use crate::engine::{Function, Js, Object, Result, Value, native_class};

#[derive(Default)]
struct State {
    /// `None` once it has begun to run or was cleared.
    queued: Cell<Option<Immediate>>,
    unreferenced: Cell<bool>,
}
native_class!(State);

type Handle = rquickjs::Class<'static, State>;

struct Immediates {
    js: Js,
    prototype: RefCell<Object>,
    /// The turn in which one last ran.
    last_turn: Cell<u64>,
}

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let ev = js.event_loop();
    let immediates: &Immediates = Box::leak(Box::new(Immediates {
        js,
        prototype: js.object()?.into(),
        last_turn: Cell::new(0),
    }));
    let use_prototype = |prototype| drop(immediates.prototype.replace(prototype));
    exports.set("usePrototype", Func::from(use_prototype))?;

    let set = move |callback: Opt<Value>, arguments: Rest<Value>| {
        immediates.queue(callback_argument(js, callback.0)?, arguments.0)
    };
    let set = Function::new(js.ctx().clone(), set)?;
    exports.set("setImmediate", set.with_name("setImmediate")?.with_length(1)?)?;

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

impl Immediates {
    #[inline]
    fn queue(&'static self, callback: Function, arguments: Vec<Value>) -> Result<Handle> {
        let (js, ev) = (self.js, self.js.event_loop());
        let handle = Handle::instance_proto(State::default(), self.prototype.borrow().clone())?;
        let (work, this) = (js.work(kind::IMMEDIATE, &callback), handle.clone());
        let run = move |ev: &lagtrace_loop::Loop| {
            let opens_phase = self.last_turn.replace(ev.turns()) != ev.turns();
            if opens_phase && js.drain_is_unfinished() {
                js.drain();
                ev.continue_as(work);
            }
            if this.borrow().queued.take().is_some() {
                js.call(&callback, (This(this), Rest(arguments)));
            }
        };
        handle.borrow().queued.set(Some(ev.with_work(work, || ev.set_immediate(run))));
        Ok(handle)
    }
}
