//! `binding('requests')`: records the requests of `http` servers. A request is a number, and 0 is none.

use std::cell::{Cell, RefCell};

use lagtrace_recorder::{Outcome, Reply, RequestId, Templates};
use rquickjs::CString;
use rquickjs::function::Func;
use rustc_hash::FxHashMap;

use crate::engine::Js;
use crate::quickjs::{Object, Result};

struct InFlight {
    arrived: u64,
    method: CString<'static>,
    url: CString<'static>,
}

#[derive(Default)]
struct Requests {
    last: Cell<u32>,
    in_flight: RefCell<FxHashMap<RequestId, InFlight>>,
    /// With the room for one route's name.
    naming: RefCell<(Templates, String)>,
}

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let (ev, requests): (_, &Requests) = (js.event_loop(), Box::leak(Box::default()));
    let watch = move || {
        ev.watch_requests();
        requests.learn_words(js);
        ev.recorder().is_on()
    };
    exports.set("watch", Func::from(watch))?;
    exports.set("arrival", Func::from(move || ev.arrival() as f64))?;
    exports.set("serve", Func::from(move |request| ev.serve(RequestId::new(request))))?;
    let start = move |arrived: f64, method, url| {
        requests.start(js, InFlight { arrived: arrived as u64, method, url })
    };
    exports.set("start", Func::from(start))?;
    let end = move |request, ended: Option<f64>, status, outcome: usize, header_lines| {
        let (request, outcome) = (RequestId::new(request)?, *Outcome::ALL.get(outcome)?);
        requests.end(
            js,
            request,
            ended.map_or_else(|| ev.now(), |ended| ended as u64),
            (status, outcome),
            header_lines,
        )
    };
    exports.set("end", Func::from(end))
}

impl Requests {
    fn learn_words(&self, js: Js) {
        for file in js.loaded.own_files.take() {
            let source = std::fs::read(file).unwrap_or_default();
            self.naming.borrow_mut().0.learn(&String::from_utf8_lossy(&source));
        }
    }

    fn start(&self, js: Js, known: InFlight) -> u32 {
        let request = RequestId::new(self.last.get().wrapping_add(1)).unwrap_or(RequestId::MIN);
        self.last.set(request.get());
        js.follow_promises();
        js.event_loop().serve(Some(request));
        self.in_flight.borrow_mut().insert(request, known);
        request.get()
    }

    fn end(
        &self,
        js: Js,
        request: RequestId,
        ended: u64,
        (status, outcome): (u16, Outcome),
        header_lines: CString,
    ) -> Option<()> {
        let InFlight { arrived, method, url } = self.in_flight.borrow_mut().remove(&request)?;
        let (templates, route) = &mut *self.naming.borrow_mut();
        templates.name(
            method.validate().ok()?.as_str(),
            url.validate().ok()?.as_str(),
            status,
            route,
        );
        let reply = Reply { request, route, arrived, ended: ended.max(arrived), status, outcome };
        js.event_loop()
            .recorder()
            .replied(reply, || traceparent_in(header_lines.validate().ok()?.as_str()));
        None
    }
}

/// Each name and each value has a line of its own.
fn traceparent_in(header_lines: &str) -> Option<String> {
    let mut lines = header_lines.split('\n');
    let mut fields = std::iter::from_fn(|| lines.next().zip(lines.next()));
    fields.find(|(name, _)| name.eq_ignore_ascii_case("traceparent")).map(|(_, value)| value.into())
}
