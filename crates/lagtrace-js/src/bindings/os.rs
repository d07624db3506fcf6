//! `binding('os')`: what the system says of itself.

use std::ffi::CStr;
use std::num::NonZero;
use std::{env, thread};

use rquickjs::function::Func;

use crate::engine::Js;
use crate::quickjs::{Object, Result};

pub fn define(_: Js, exports: &Object) -> Result<()> {
    let uname = || {
        let system = rustix::system::uname();
        let parts = [
            system.sysname(),
            system.nodename(),
            system.release(),
            system.version(),
            system.machine(),
        ];
        parts.map(|part: &CStr| part.to_string_lossy().into_owned()).to_vec()
    };
    exports.set("uname", Func::from(uname))?;
    exports.set(
        "home",
        Func::from(|| env::home_dir().map(|home| home.to_string_lossy().into_owned())),
    )?;
    exports
        .set("parallelism", Func::from(|| thread::available_parallelism().map_or(1, NonZero::get)))
}
