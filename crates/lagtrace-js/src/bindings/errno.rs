//! `binding('errno')`: the names of system errors.

use rquickjs::function::Func;

use crate::engine::{Js, Object, Result};
use crate::library::errno;

pub fn define(_: Js, exports: &Object) -> Result<()> {
    exports.set("describe", Func::from(|number| errno::describe(number).to_vec()))
}
