//! What all of a process's connections and messages are made with.

use std::cell::RefCell;

use lagtrace_loop::WorkId;
use rustc_hash::FxHashMap;

use crate::engine::Js;
use crate::objects::emitter::{Emitters, Event};
use crate::quickjs::{Function, Object, RawValue, Result, Template, atom};

pub struct Toolkit {
    pub js: Js,
    pub emitters: Emitters,
    pub request_event: Event,
    pub finish_event: Event,
    pub close_event: Event,
    /// The tick that follows a reply which the system took at once.
    pub finish_work: WorkId,
    /// Node's methods, each with its string in the engine.
    pub methods: FxHashMap<&'static str, RawValue>,
    status_texts: RawValue,
    status_lines: RefCell<FxHashMap<i32, &'static str>>,
}

impl Toolkit {
    pub fn new(js: Js) -> Result<Self> {
        let names: Object = js.builtin("internal/http/names")?.get()?;
        let methods = names.get::<_, Vec<String>>("METHODS")?.into_iter();
        let methods =
            methods.map(|method| Ok((&*method.clone().leak(), RawValue::string(&method)?)));
        Ok(Self {
            js,
            emitters: Emitters::new(js)?,
            request_event: Event::new("http", "request")?,
            finish_event: Event::new("http", "finish")?,
            close_event: Event::new("http", "close")?,
            finish_work: js.work_without_site("net.write"),
            methods: methods.collect::<Result<_>>()?,
            status_texts: names.get("STATUS_CODES")?,
            status_lines: RefCell::default(),
        })
    }

    /// The first line of a response with the usual text. `status` has three digits.
    #[inline]
    pub fn status_line(&self, status: i32) -> Result<&'static str> {
        if let Some(line) = self.status_lines.borrow().get(&status) {
            return Ok(line);
        }
        let text = self.status_texts.at(status.unsigned_abs())?;
        let text =
            if text.is_string() { text.to_text()?.lossy().into_owned() } else { "unknown".into() };
        let line = format!("HTTP/1.1 {status} {text}\r\n").leak();
        self.status_lines.borrow_mut().insert(status, line);
        Ok(line)
    }
}

/// The classes of the objects that a server makes.
pub struct ServerClasses {
    pub requests: Template<4>,
    pub responses: Template<3>,
    pub buffer: RawValue,
}

impl ServerClasses {
    pub fn new(request: &Function, response: &Function, buffer: RawValue) -> Result<Self> {
        let prototype = |class: &Function| RawValue::from(class.as_value()).get(atom!("prototype"));
        Ok(Self {
            requests: Template::new(
                prototype(request)?,
                ["socket", "_headerLines", "method", "url"],
            )?,
            responses: Template::new(prototype(response)?, ["_message", "req", "socket"])?,
            buffer,
        })
    }
}
