//! What the parser finds, as JavaScript values.

use crate::library::http::{Failure, Head};
use crate::quickjs::{Object, RawValue, Result, context};

/// The bits of `HEAD` in `js/internal/http/incoming.js`.
const IS_1_1: i32 = 1;
const KEEP_ALIVE: i32 = 2;
const HAS_BODY: i32 = 4;

pub fn flags(head: &Head) -> RawValue {
    let bit = |bit, is_set| if is_set { bit } else { 0 };
    (bit(IS_1_1, head.is_1_1) | bit(KEEP_ALIVE, head.keep_alive) | bit(HAS_BODY, head.has_body))
        .into()
}

pub fn failure(Failure { code, reason }: Failure) -> Result<RawValue> {
    let object = Object::new(context::ctx())?;
    object.set("code", code)?;
    object.set("reason", reason)?;
    RawValue::of(object)
}
