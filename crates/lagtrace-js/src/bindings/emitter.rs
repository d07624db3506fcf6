//! `binding('emitter')`: emits the library's events, with each listener as a callback in the trace.

use crate::engine::Js;
use crate::objects::emitter::Emitters;
use crate::quickjs::{Object, Result, atom, native_function};

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let emitters: &Emitters = Box::leak(Box::new(Emitters::new(js)?));
    let emit_traced = native_function(c"emitTraced", 3, |call| {
        let event = emitters.event(&call[1], &call[2])?;
        emitters.emit(&call[0], event, call.rest(3)).map(Into::into)
    });
    exports.set("emitTraced", emit_traced?)?;
    let emit_own = native_function(c"_emit", 1, |call| {
        let event = emitters.event(&call.this.get(atom!("_family"))?, &call[0])?;
        emitters.emit_if_heard(call.this, event, call.rest(1)).map(Into::into)
    });
    exports.set("emitOwn", emit_own?)
}
