//! What `setTimeout` and `setInterval` set, and the running of its callback.
//!
//! Most programs drop the object that those return. Such an object is freed early, and another is
//! made for the callback's `this`. That halves a timer's memory, and spares the cycle collector.

use std::cell::{Cell, RefCell};
use std::num::NonZeroU32;
use std::rc::{Rc, Weak};
use std::time::Duration;

use lagtrace_loop::{Timer, WorkId};
use rustc_hash::FxHashMap;

use crate::engine::Js;
use crate::quickjs::{HoldsValues, Instance, RawValue, Result, ValueCell, native_class};

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Armed(Timer),
    /// A timeout inside its callback.
    Firing,
    /// A timeout that is over, until `refresh` arms it again.
    Fired,
    Cleared,
}

pub struct Timeout {
    all: &'static Timeouts,
    /// Keeps the program's object alive while the timer is, unless the program has dropped it.
    object: Cell<Option<Handle>>,
    pub callback: ValueCell,
    arguments: Box<[RawValue]>,
    work: WorkId,
    pub delay: Cell<f64>,
    pub repeats: Cell<bool>,
    /// The program has changed one of the two since the timer was armed.
    is_retimed: Cell<bool>,
    stage: Cell<Stage>,
    pub referenced: Cell<bool>,
    /// Cleared after it had fired. As in Node, `refresh` still arms it, and it then calls nothing.
    muted: Cell<bool>,
    /// The number that it converts to, once asked for.
    id: Cell<Option<NonZeroU32>>,
}

/// A timer has at most one of these, which is never garbage while the loop holds the timer too.
pub struct TimeoutObject {
    pub timeout: Rc<Timeout>,
}
native_class!(TimeoutObject, timeout);

pub type Handle = Instance<TimeoutObject>;

impl HoldsValues for Rc<Timeout> {
    fn visit(&self, visit: &mut dyn FnMut(&RawValue)) {
        self.callback.visit(visit);
        self.arguments.visit(visit);
    }
}

pub struct Timeouts {
    pub js: Js,
    prototype: RawValue,
    /// An object with that prototype, as it is before a program touches it.
    blank: RawValue,
    newest: Cell<Weak<Timeout>>,
    by_id: RefCell<FxHashMap<u32, Handle>>,
    last_id: Cell<u32>,
    running: RefCell<Option<Rc<Timeout>>>,
    /// A `clearTimeout` has emptied the list of the running timer, so Node would have dropped it.
    is_list_dropped: Cell<bool>,
}

impl Timeouts {
    pub fn new(js: Js, prototype: RawValue) -> Result<Self> {
        Ok(Self {
            js,
            blank: RawValue::object(&prototype)?,
            prototype,
            newest: Cell::default(),
            by_id: RefCell::default(),
            last_id: Cell::new(0),
            running: RefCell::default(),
            is_list_dropped: Cell::new(false),
        })
    }

    #[inline]
    pub fn start(
        &'static self,
        work: WorkId,
        callback: RawValue,
        arguments: &[RawValue],
        delay: f64,
        repeats: bool,
    ) -> Result<RawValue> {
        let timeout = Rc::new(Timeout {
            all: self,
            object: Cell::new(None),
            work,
            callback: ValueCell::new(callback),
            arguments: arguments.into(),
            delay: delay.into(),
            repeats: repeats.into(),
            is_retimed: Cell::new(false),
            stage: Cell::new(Stage::Fired),
            referenced: Cell::new(true),
            muted: Cell::new(false),
            id: Cell::new(None),
        });
        if let Some(previous) = self.newest.replace(Rc::downgrade(&timeout)).upgrade() {
            previous.free_object_if_dropped();
        }
        let object = Handle::new(&self.prototype, TimeoutObject { timeout })?;
        object.arm();
        Ok(object.to_raw())
    }

    pub fn with_id(&self, id: u32) -> Option<Handle> {
        self.by_id.borrow().get(&id).cloned()
    }

    pub fn is_in_referenced_timeout(&self) -> bool {
        let running = self.running.borrow();
        running
            .as_ref()
            .is_some_and(|timeout| timeout.stage.get() == Stage::Firing && timeout.referenced.get())
    }
}

impl Handle {
    pub fn refresh(&self) {
        let timeout = &self.timeout;
        match timeout.stage.get() {
            Stage::Cleared => {}
            Stage::Armed(timer) if timer.is_picked(timeout.all.js.event_loop()) => {}
            Stage::Armed(timer) if !timeout.is_retimed.get() => {
                timer.refresh(timeout.all.js.event_loop());
            }
            _ => {
                timeout.disarm();
                self.arm();
            }
        }
    }

    pub fn id(&self) -> u32 {
        let timeout = &self.timeout;
        if let Some(id) = timeout.id.get() {
            return id.get();
        }
        let id = timeout.all.last_id.get().checked_add(1).unwrap_or(1);
        timeout.all.last_id.set(id);
        timeout.id.set(NonZeroU32::new(id));
        if timeout.is_live() {
            timeout.all.by_id.borrow_mut().insert(id, self.clone());
        }
        id
    }

    #[inline]
    fn arm(&self) {
        let timeout = &self.timeout;
        let (ev, shared) = (timeout.all.js.event_loop(), timeout.clone());
        let delay = Duration::from_millis(timeout.whole_ms());
        let fire = move |_: &_| shared.fire();
        let timer = ev.with_work(timeout.work, || match timeout.repeats.get() {
            true => ev.set_interval(delay, fire),
            false => ev.set_timeout(delay, fire),
        });
        timeout.object.set(Some(self.clone()));
        timeout.stage.set(Stage::Armed(timer));
        timeout.is_retimed.set(false);
        if !timeout.referenced.get() {
            timer.set_ref(ev, false);
        }
        if let Some(id) = timeout.id.get() {
            timeout.all.by_id.borrow_mut().insert(id.get(), self.clone());
        }
    }
}

impl Timeout {
    pub fn is_live(&self) -> bool {
        matches!(self.stage.get(), Stage::Armed(_) | Stage::Firing)
    }

    pub fn is_cleared(&self) -> bool {
        self.stage.get() == Stage::Cleared
    }

    /// This counts from the next time that the timer is armed.
    pub fn retime(&self, delay: f64, repeats: bool) {
        self.delay.set(delay);
        self.repeats.set(repeats);
        self.is_retimed.set(true);
    }

    pub fn set_ref(&self, referenced: bool) {
        self.referenced.set(referenced);
        if let Stage::Armed(timer) = self.stage.get() {
            timer.set_ref(self.all.js.event_loop(), referenced);
        }
    }

    pub fn clear(&self) {
        if self.muted.get() || self.stage.get() == Stage::Fired {
            return self.muted.set(true);
        }
        self.disarm();
        let running_list = self.all.running.borrow().as_ref().map(|running| running.whole_ms());
        if running_list == Some(self.whole_ms())
            && self.is_live()
            && self.referenced.get()
            && !self.all.js.event_loop().has_timers_of(self.whole_ms())
        {
            self.all.is_list_dropped.set(true);
        }
        self.retire(Stage::Cleared);
    }

    /// A fraction of a millisecond is cut off.
    fn whole_ms(&self) -> u64 {
        self.delay.get() as u64
    }

    #[inline]
    fn free_object_if_dropped(&self) {
        let Timeouts { js, blank, .. } = self.all;
        let is_needed =
            |object: &Handle| !js.memory.is_unshared_and_like(object.as_raw(), blank.as_raw());
        self.object.set(self.object.take().filter(is_needed));
    }

    #[inline]
    fn object(self: &Rc<Self>) -> Result<Handle> {
        let object = match self.object.take() {
            Some(object) => object,
            None => Handle::new(&self.all.prototype, TimeoutObject { timeout: self.clone() })?,
        };
        self.object.set(Some(object.clone()));
        Ok(object)
    }

    fn fire(self: &Rc<Self>) {
        let object = match self.object() {
            Ok(object) => object,
            failure => {
                self.all.js.end_callback(failure);
                return;
            }
        };
        let was_interval = self.repeats.get();
        if !was_interval || self.is_retimed.get() {
            self.take_off_the_loop();
        }
        if !self.muted.get() {
            self.call(&object);
        }
        if was_interval && self.is_retimed.get() && self.is_live() {
            self.take_off_the_loop();
        }
        match self.stage.get() {
            Stage::Firing if self.repeats.get() => object.arm(),
            Stage::Firing => self.retire(Stage::Fired),
            _ => {}
        }
    }

    #[inline]
    fn call(self: &Rc<Self>, object: &Handle) {
        let (all, list) = (self.all, self.whole_ms());
        all.running.replace(Some(self.clone()));
        all.is_list_dropped.set(false);
        let returned = all.js.survives(self.callback.get().call(&object.to_raw(), &self.arguments));
        all.running.take();
        // After a throw Node begins its search for due timers anew. It drains on leaving a list, but
        // not before the first timer that it finds.
        let ev = all.js.event_loop();
        if !returned && (all.is_list_dropped.get() || ev.has_due_timers_of(list)) {
            ev.postpone_drain();
        }
    }

    fn take_off_the_loop(&self) {
        self.disarm();
        self.stage.set(Stage::Firing);
    }

    fn disarm(&self) {
        if let Stage::Armed(timer) = self.stage.get() {
            timer.clear(self.all.js.event_loop());
        }
    }

    fn retire(&self, stage: Stage) {
        self.stage.set(stage);
        self.object.take();
        if let Some(id) = self.id.get() {
            self.all.by_id.borrow_mut().remove(&id.get());
        }
    }
}
