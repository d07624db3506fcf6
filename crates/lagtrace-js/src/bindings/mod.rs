//! What the built-in modules need from Rust. Each file is one `binding('<name>')`, whose type is
//! in `js/types/`.

mod arguments;
mod buffer;
mod emitter;
mod errno;
mod fs;
mod http;
mod http_parser;
mod immediates;
mod modules;
mod os;
mod process;
mod requests;
mod scheduling;
mod tcp;
mod timers;
mod trace;
mod types;
mod url;

use rquickjs::Exception;

use crate::engine::Js;
use crate::quickjs::{Object, Result};

pub fn define(js: Js, name: &str, exports: &Object) -> Result<()> {
    match name {
        "buffer" => buffer::define(js, exports),
        "emitter" => emitter::define(js, exports),
        "errno" => errno::define(js, exports),
        "fs" => fs::define(js, exports),
        "http_parser" => http_parser::define(js, exports),
        "http" => http::define(js, exports),
        "immediates" => immediates::define(js, exports),
        "modules" => modules::define(js, exports),
        "os" => os::define(js, exports),
        "process" => process::define(js, exports),
        "requests" => requests::define(js, exports),
        "scheduling" => scheduling::define(js, exports),
        "tcp" => tcp::define(js, exports),
        "timers" => timers::define(js, exports),
        "trace" => trace::define(js, exports),
        "types" => types::define(js, exports),
        "url" => url::define(js, exports),
        _ => Err(Exception::throw_internal(js.ctx(), &format!("no binding {name}"))),
    }
}
