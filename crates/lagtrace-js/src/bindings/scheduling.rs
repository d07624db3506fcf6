//! Ticks, the clock, the stack, and what the loop is waiting for.

use lagtrace_loop::Census;
use rquickjs::function::{Func, Opt, Rest};

use super::arguments::callback_argument;
use crate::engine::Js;
use crate::quickjs::{Function, Object, Result, Value};

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let ev = js.event_loop();
    let next_tick = move |callback: Opt<Value>, arguments: Rest<Value>| {
        callback_argument(js, callback.0).map(|callback| js.next_tick(callback, arguments.0))
    };
    let next_tick = Function::new(js.ctx().clone(), next_tick)?;
    exports.set("nextTick", next_tick.with_name("nextTick")?.with_length(1)?)?;
    exports.set("closeTicks", Func::from(|| js.close_ticks()))?;
    let on_spare_stack = move |function: Function| {
        Func::from(move |Rest(arguments)| js.call_on_spare_stack(&function, arguments))
    };
    exports.set("onSpareStack", Func::from(on_spare_stack))?;

    let census = || {
        let Census { jobs, listeners, streams, timers, immediates, .. } = ev.census();
        vec![jobs, listeners, streams, timers, immediates]
    };
    exports.set("census", Func::from(census))?;

    let origin = ev.now();
    exports.set("elapsed", Func::from(move || (ev.now() - origin) as f64 / 1e6))?;
    exports.set(
        "nanoseconds",
        Func::from(|| Value::new_big_int(js.ctx().clone(), ev.now().cast_signed())),
    )
}
