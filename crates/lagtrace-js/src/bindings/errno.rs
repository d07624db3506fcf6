//! `binding('errno')`: the names of system errors.

use rquickjs::function::Func;

use crate::engine::Js;
use crate::library::errno;
use crate::quickjs::{Object, Result};

pub fn define(_: Js, exports: &Object) -> Result<()> {
    exports.set("describe", Func::from(|number| errno::describe(number).to_vec()))
}
