//! `binding('trace')`: lets the library show the program's listeners as callbacks of their own.

use std::cell::RefCell;

use lagtrace_loop::WorkId;
use rquickjs::FromJs;
use rquickjs::function::Func;
use rustc_hash::FxHashSet;

use crate::engine::Js;
use crate::quickjs::{Ctx, Instance, Object, RawValue, Result, Value, native_class};

/// A kind and a site, for callbacks that are scheduled after the program's frames are gone.
pub struct Work(pub WorkId);
native_class!(Work);

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let work = move |Kind(kind), site: Option<RawValue>| match site {
        Some(site) => js.work(kind, &site),
        None => js.work_without_site(kind),
    };
    let continue_as_script = |file: String| js.event_loop().continue_as(js.script_work(&file));
    exports.set("continueAsScript", Func::from(continue_as_script))?;
    exports.set(
        "workOf",
        Func::from(move |kind, site| Instance::new(&RawValue::NULL, Work(work(kind, site)))),
    )?;
    exports.set(
        "continueAs",
        Func::from(move |kind, site| js.event_loop().continue_as(work(kind, site))),
    )
}

/// Kept for good: the library has only a few dozen kinds.
struct Kind(&'static str);

impl FromJs<'static> for Kind {
    fn from_js(_: &Ctx, value: Value) -> Result<Self> {
        thread_local!(static KNOWN: RefCell<FxHashSet<&'static str>> = RefCell::default());
        let text = RawValue::from(&value).to_text()?;
        let text = text.lossy();
        Ok(Self(KNOWN.with_borrow_mut(|known| {
            known.get(&*text).copied().unwrap_or_else(|| {
                let kind = text.into_owned().leak();
                known.insert(kind);
                kind
            })
        })))
    }
}
