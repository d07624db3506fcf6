//! `binding('requests')`: lets a program name its work.

use lagtrace_recorder::{Outcome, Reply};
use rquickjs::function::Func;

use crate::engine::Js;
use crate::quickjs::{Object, RawValue, Result};

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let name_work = move |name: RawValue| name.to_text().map(|name| name_work(js, &name.lossy()));
    exports.set("nameWork", Func::from(name_work))
}

/// Names the current request. Outside one, a job of that name begins.
fn name_work(js: Js, route: &str) {
    let (ev, mut routes) = (js.event_loop(), js.routes.borrow_mut());
    if !ev.recorder().is_on() {
        return;
    }
    if let Some(request) = ev.request()
        && routes.rename(request, route)
    {
        return ev.recorder().routed(request, route);
    }
    let (request, now) = (routes.next_id(), ev.now());
    js.serve(request);
    let job = Reply { request, route, arrived: now, ended: now, status: 0, outcome: Outcome::Job };
    ev.recorder().replied(job, || None);
}
