//! Checks that several bindings share.

use crate::engine::Js;
use crate::quickjs::{Function, Result, Value};

/// Checks the first argument of a function that programs call with no JavaScript in between.
#[inline]
pub fn callback_argument(js: Js, value: Option<Value>) -> Result<Function> {
    let value = value.unwrap_or_else(|| Value::new_undefined(js.ctx().clone()));
    value
        .try_into_function()
        .map_err(|value| js.throw("invalidArgType", ("callback", "function", value)))
}
