//! Checks that several bindings share.

use crate::engine::Js;
use crate::quickjs::{RawValue, Result};

/// Checks the first argument of a function that programs call with no JavaScript in between.
#[inline]
pub fn callback_argument(js: Js, value: &RawValue) -> Result<RawValue> {
    if !value.is_function() {
        return Err(js.throw("invalidArgType", ("callback", "function", value.clone())));
    }
    Ok(value.clone())
}
