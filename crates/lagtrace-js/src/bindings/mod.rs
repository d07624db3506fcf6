//! What the built-in modules need from Rust. Each file is one `binding('<name>')`, whose type is
//! in `js/types/<name>.d.ts`.

mod immediates;
mod modules;
mod process;
mod scheduling;
mod timers;
mod trace;

use rquickjs::Exception;

use crate::engine::{Function, Js, Object, Result, Value};

pub fn define(js: Js, name: &str, exports: &Object) -> Result<()> {
    match name {
        "immediates" => immediates::define(js, exports),
        "modules" => modules::define(js, exports),
        "process" => process::define(js, exports),
        "scheduling" => scheduling::define(js, exports),
        "timers" => timers::define(js, exports),
        "trace" => trace::define(js, exports),
        _ => Err(Exception::throw_internal(js.ctx(), &format!("no binding {name}"))),
    }
}

/// Checks the first argument of a function that programs call with no JavaScript in between.
#[inline]
fn callback_argument(js: Js, value: Option<Value>) -> Result<Function> {
    let value = value.unwrap_or_else(|| Value::new_undefined(js.ctx().clone()));
    value
        .try_into_function()
        .map_err(|value| js.throw("invalidArgType", ("callback", "function", value)))
}
