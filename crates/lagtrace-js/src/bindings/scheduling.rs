//! `binding('scheduling')`: ticks and microtasks, the clock, and what the loop is waiting for.

use lagtrace_loop::Census;
use rquickjs::function::{Func, Rest};

use super::arguments::callback_argument;
use crate::engine::Js;
use crate::quickjs::resolvers::{LateCall, watch_late_calls};
use crate::quickjs::{Function, Object, RawValue, Result, Value, native_function};

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let ev = js.event_loop();
    let next_tick = native_function(c"nextTick", 1, move |call| {
        js.next_tick(callback_argument(js, &call[0])?, call.rest(1).into());
        Ok(RawValue::UNDEFINED)
    });
    exports.set("nextTick", next_tick?)?;
    exports.set("closeTicks", Func::from(|| js.close_ticks()))?;
    exports.set("queueMicrotask", make_queue_microtask(js)?)?;
    exports.set("watchLateResolves", Func::from(move |report| watch_late_resolves(js, report)))?;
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
    let nanoseconds = || Value::new_big_int(js.ctx().clone(), ev.now().cast_signed());
    exports.set("nanoseconds", Func::from(nanoseconds))
}

/// The engine's own, with Node's check of the argument, and with an owner for the job.
fn make_queue_microtask(js: Js) -> Result<RawValue> {
    let original: RawValue = js.ctx().globals().get("queueMicrotask")?;
    native_function(c"queueMicrotask", 1, move |call| {
        original.call(call.this, &[callback_argument(js, &call[0])?])?;
        if let Some(request) = js.event_loop().request()
            && let Some(job) = js.memory.last_job()
        {
            js.job_owners.note_microtask(job, request);
        }
        Ok(RawValue::UNDEFINED)
    })
}

fn watch_late_resolves(js: Js, report: RawValue) {
    watch_late_calls(js.memory, move |LateCall { is_reject, promise, value }| {
        js.next_tick(report.clone(), [is_reject.into(), promise, value].into());
    });
}
