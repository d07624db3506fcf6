//! Emits an event so that each listener shows in the trace as a callback of its own, at its own line.
//!
//! Do this only from a callback of the loop or a tick, never on behalf of the program: the rest of
//! the program's function would be blamed on the listener.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::engine::Js;
use crate::quickjs::{Atom, RawValue, Result, atom};

/// An event of one family of emitters, such as `data` of `net`.
pub struct Event {
    name: RawValue,
    key: Atom,
    /// Its listeners' kind in the trace: `net.data`.
    kind: &'static str,
    is_error: bool,
}

impl Event {
    pub fn new(family: &str, name: &str) -> Result<Self> {
        let kind = format!("{family}.{name}").leak();
        Ok(Self {
            name: RawValue::string(name)?,
            key: Atom::new(name),
            kind,
            is_error: name == "error",
        })
    }
}

pub struct Emitters {
    js: Js,
    /// `EventEmitter.prototype.emit`, before a program replaces it.
    plain_emit: RawValue,
    /// By the numbers of the family and the name. The library has only a few dozen.
    events: RefCell<FxHashMap<[u32; 2], &'static Event>>,
}

impl Emitters {
    pub fn new(js: Js) -> Result<Self> {
        let class = RawValue::from(&js.builtin("events")?);
        let plain_emit = class.get(atom!("prototype"))?.get(atom!("emit"))?;
        Ok(Self { js, plain_emit, events: RefCell::default() })
    }

    pub fn event(&self, family: &RawValue, name: &RawValue) -> Result<&'static Event> {
        let numbers = || Ok::<_, rquickjs::Error>([family.name_number()?, name.name_number()?]);
        let key = numbers()?;
        if let Some(event) = self.events.borrow().get(&key) {
            return Ok(event);
        }
        let (family, name) = (family.to_text()?, name.to_text()?);
        let event = Box::leak(Box::new(Event::new(&family.lossy(), &name.lossy())?));
        // With both names interned for good, their numbers last.
        Atom::new(&family.lossy());
        let key = numbers()?;
        self.events.borrow_mut().insert(key, event);
        Ok(event)
    }

    /// Returns whether there was a listener.
    #[inline]
    pub fn emit(&self, emitter: &RawValue, event: &Event, arguments: &[RawValue]) -> Result<bool> {
        self.emit_to(emitter, &listeners_of(emitter, event)?, event, arguments)
    }

    /// The same, but even a replaced `emit` hears only of errors and of events that have listeners.
    #[inline]
    pub fn emit_if_heard(
        &self,
        emitter: &RawValue,
        event: &Event,
        arguments: &[RawValue],
    ) -> Result<bool> {
        let listeners = listeners_of(emitter, event)?;
        if listeners.is_undefined() && !event.is_error {
            return Ok(false);
        }
        self.emit_to(emitter, &listeners, event, arguments)
    }

    fn emit_to(
        &self,
        emitter: &RawValue,
        listeners: &RawValue,
        event: &Event,
        arguments: &[RawValue],
    ) -> Result<bool> {
        let count = if listeners.is_undefined() {
            0
        } else {
            listeners.get(atom!("length"))?.to_integer()?
        };
        let emit = emitter.get(atom!("emit"))?;
        if event.is_error || !emit.is(&self.plain_emit) {
            if count > 0 {
                self.continue_as(event, &listeners.at(0)?)?;
            }
            let arguments = [std::slice::from_ref(&event.name), arguments].concat();
            return Ok(emit.call(emitter, &arguments)?.is_truthy());
        }
        for index in 0..count.unsigned_abs() {
            let listener = listeners.at(index)?;
            self.continue_as(event, &listener)?;
            listener.call(emitter, arguments)?;
        }
        Ok(count > 0)
    }

    #[inline]
    fn continue_as(&self, event: &Event, listener: &RawValue) -> Result<()> {
        // `once` wraps the program's listener.
        let wrapped = listener.get(atom!("listener"))?;
        let site = if wrapped.is_function() { &wrapped } else { listener };
        self.js.event_loop().continue_as(self.js.work(event.kind, site));
        Ok(())
    }
}

/// An array, or `undefined`.
#[inline]
fn listeners_of(emitter: &RawValue, event: &Event) -> Result<RawValue> {
    let table = emitter.get(atom!("_events"))?;
    if table.is_truthy() { table.get(event.key) } else { Ok(RawValue::UNDEFINED) }
}
