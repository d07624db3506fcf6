//! The objects that `setTimeout` and `setInterval` return, and the running of their callbacks.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use lagtrace_loop::Timer;
use lagtrace_recorder::{WorkId, kind};
use rquickjs::function::{Func, Opt, Rest, This};
use rustc_hash::FxHashMap;

use super::arguments::callback_argument;
use crate::engine::{Js, native_class};
use crate::quickjs::{Function, Object, Result, Value};

const LONGEST_DELAY: f64 = i32::MAX as f64;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Armed(Timer),
    /// A timeout inside its callback.
    Firing,
    /// A timeout that is over, until `refresh` arms it again.
    Fired,
    Cleared,
}

struct State {
    callback: RefCell<Function>,
    arguments: Vec<Value>,
    work: WorkId,
    delay: Cell<f64>,
    repeats: Cell<bool>,
    /// The program has changed one of the two since the timer was armed.
    is_retimed: Cell<bool>,
    stage: Cell<Stage>,
    referenced: Cell<bool>,
    /// Cleared after it had fired. As in Node, `refresh` still arms it, and it then calls nothing.
    muted: Cell<bool>,
    /// The number that it converts to, once asked for.
    id: Cell<Option<u32>>,
}
native_class!(State, callback.borrow(), arguments);

type Handle = rquickjs::Class<'static, State>;

struct Timers {
    js: Js,
    prototype: RefCell<Object>,
    by_id: RefCell<FxHashMap<u32, Handle>>,
    last_id: Cell<u32>,
    running: RefCell<Option<Handle>>,
    /// The turn and the list of the timer that is running, or of the last one if it threw. `None`
    /// once a `clearTimeout` has emptied that list, as Node then drops it.
    open_list: Cell<Option<(u64, u64)>>,
}

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let timers: &Timers = Box::leak(Box::new(Timers {
        js,
        prototype: js.object()?.into(),
        by_id: RefCell::default(),
        last_id: Cell::new(0),
        running: RefCell::default(),
        open_list: Cell::new(None),
    }));
    exports
        .set("usePrototype", Func::from(|prototype| drop(timers.prototype.replace(prototype))))?;
    exports.set("makeSet", Func::from(|repeats, to_delay| timers.make_set(repeats, to_delay)))?;
    let set_housekeeping = |callback, delay| timers.set_housekeeping(callback, delay);
    exports.set("setHousekeeping", Func::from(set_housekeeping))?;
    exports.set("clear", Func::from(|handle: Handle| timers.clear(&handle.borrow())))?;
    exports.set("refresh", Func::from(|handle: Handle| timers.refresh(&handle)))?;
    let set_ref = |handle: Handle, referenced| timers.set_ref(&handle.borrow(), referenced);
    exports.set("setRef", Func::from(set_ref))?;
    exports.set("hasRef", Func::from(|handle: Handle| handle.borrow().referenced.get()))?;
    exports.set("idOf", Func::from(|handle: Handle| timers.id_of(&handle)))?;
    exports.set("withId", Func::from(|id: u32| timers.by_id.borrow().get(&id).cloned()))?;
    let is_in_timeout = || {
        let running = timers.running.borrow();
        let is_firing =
            |state: &State| state.stage.get() == Stage::Firing && state.referenced.get();
        running.as_ref().is_some_and(|handle| is_firing(&handle.borrow()))
    };
    exports.set("isInReferencedTimeout", Func::from(is_in_timeout))?;
    define_fields(exports)
}

/// What Node's underscored fields read and write.
fn define_fields(exports: &Object) -> Result<()> {
    exports.set("isLive", Func::from(|handle: Handle| handle.borrow().is_live()))?;
    let is_cleared = |handle: Handle| handle.borrow().stage.get() == Stage::Cleared;
    exports.set("isCleared", Func::from(is_cleared))?;
    exports.set("delayOf", Func::from(|handle: Handle| handle.borrow().delay.get()))?;
    exports.set("repeats", Func::from(|handle: Handle| handle.borrow().repeats.get()))?;
    let callback_of = |handle: Handle| handle.borrow().callback.borrow().clone();
    exports.set("callbackOf", Func::from(callback_of))?;
    let set_callback = |handle: Handle, callback| drop(handle.borrow().callback.replace(callback));
    exports.set("setCallback", Func::from(set_callback))?;
    let retime = |handle: Handle, delay, repeats| {
        let state = handle.borrow();
        state.delay.set(delay);
        state.repeats.set(repeats);
        state.is_retimed.set(true);
    };
    exports.set("retime", Func::from(retime))
}

impl State {
    fn is_live(&self) -> bool {
        matches!(self.stage.get(), Stage::Armed(_) | Stage::Firing)
    }

    /// A fraction of a millisecond is cut off.
    fn whole_ms(&self) -> u64 {
        self.delay.get() as u64
    }
}

impl Timers {
    /// Makes `setTimeout` or `setInterval`. `to_delay` converts what is not a number in range.
    fn make_set(&'static self, repeats: bool, to_delay: Function) -> Result<Function> {
        let js = self.js;
        let (name, kind) =
            if repeats { ("setInterval", kind::INTERVAL) } else { ("setTimeout", kind::TIMEOUT) };
        let set = move |callback: Opt<Value>, delay: Opt<Value>, Rest(arguments)| {
            let callback = callback_argument(js, callback.0)?;
            let delay = match delay.0.as_ref().and_then(Value::as_number) {
                Some(ms) if ms <= LONGEST_DELAY => ms.max(1.0),
                _ => to_delay.call((delay.0,))?,
            };
            self.start(js.work(kind, &callback), callback, delay, repeats, arguments)
        };
        Function::new(js.ctx().clone(), set)?.with_name(name)?.with_length(5)
    }

    fn set_housekeeping(&'static self, callback: Function, delay: f64) -> Result<Handle> {
        let (work, delay) = (self.js.work_without_site(kind::TIMEOUT), delay.min(LONGEST_DELAY));
        let handle = self.start(work, callback, delay, false, Vec::new())?;
        self.set_ref(&handle.borrow(), false);
        if let Stage::Armed(timer) = handle.borrow().stage.get() {
            timer.ignore_lateness(self.js.event_loop());
        }
        Ok(handle)
    }

    fn start(
        &'static self,
        work: WorkId,
        callback: Function,
        delay: f64,
        repeats: bool,
        arguments: Vec<Value>,
    ) -> Result<Handle> {
        let state = State {
            work,
            callback: callback.into(),
            arguments,
            delay: delay.into(),
            repeats: repeats.into(),
            is_retimed: Cell::new(false),
            stage: Cell::new(Stage::Fired),
            referenced: Cell::new(true),
            muted: Cell::new(false),
            id: Cell::new(None),
        };
        Handle::instance_proto(state, self.prototype.borrow().clone())
            .inspect(|handle| self.arm(handle))
    }

    fn arm(&'static self, handle: &Handle) {
        let (ev, state, this) = (self.js.event_loop(), handle.borrow(), handle.clone());
        let fire = move |_: &_| self.fire(&this);
        let delay = Duration::from_millis(state.whole_ms());
        let timer = ev.with_work(state.work, || match state.repeats.get() {
            true => ev.set_interval(delay, fire),
            false => ev.set_timeout(delay, fire),
        });
        state.stage.set(Stage::Armed(timer));
        state.is_retimed.set(false);
        if !state.referenced.get() {
            timer.set_ref(ev, false);
        }
        if let Some(id) = state.id.get() {
            self.by_id.borrow_mut().insert(id, handle.clone());
        }
    }

    fn fire(&'static self, handle: &Handle) {
        let state = handle.borrow();
        let was_interval = state.repeats.get();
        if !was_interval || state.is_retimed.get() {
            self.take_off_the_loop(&state);
        }
        if !self.open_list_of(&state) {
            return;
        }
        let arguments = (This(handle.clone()), Rest(state.arguments.clone()));
        let callback = state.callback.borrow().clone();
        self.running.replace(Some(handle.clone()));
        if state.muted.get() || self.js.call(&callback, arguments) {
            self.open_list.set(None);
        }
        self.running.take();
        if was_interval && state.is_retimed.get() && state.is_live() {
            self.take_off_the_loop(&state);
        }
        match state.stage.get() {
            Stage::Firing if state.repeats.get() => self.arm(handle),
            Stage::Firing => self.retire(&state, Stage::Fired),
            _ => {}
        }
    }

    /// The drain that a throw has put off is due when Node leaves that timer's list for another.
    /// Returns false if that drain has cleared or refreshed this timer.
    fn open_list_of(&self, state: &State) -> bool {
        let ev = self.js.event_loop();
        let (turn, list) = (ev.turns(), state.whole_ms());
        if self.open_list.take().is_some_and(|open| open.0 == turn && open.1 != list) {
            let stage = state.stage.get();
            ev.drain();
            if state.stage.get() != stage {
                return false;
            }
            ev.continue_as(state.work);
        }
        self.open_list.set(Some((turn, list)));
        true
    }

    fn take_off_the_loop(&self, state: &State) {
        self.disarm(state);
        state.stage.set(Stage::Firing);
    }

    fn disarm(&self, state: &State) {
        if let Stage::Armed(timer) = state.stage.get() {
            timer.clear(self.js.event_loop());
        }
    }

    fn retire(&self, state: &State, stage: Stage) {
        state.stage.set(stage);
        if let Some(id) = state.id.get() {
            self.by_id.borrow_mut().remove(&id);
        }
    }

    fn clear(&self, state: &State) {
        if state.muted.get() || state.stage.get() == Stage::Fired {
            return state.muted.set(true);
        }
        let ev = self.js.event_loop();
        self.disarm(state);
        if self.open_list.get().is_some_and(|(_, list)| list == state.whole_ms())
            && state.is_live()
            && state.referenced.get()
            && !ev.has_timers_of(state.whole_ms())
        {
            self.open_list.set(None);
        }
        self.retire(state, Stage::Cleared);
    }

    fn refresh(&'static self, handle: &Handle) {
        let state = handle.borrow();
        match state.stage.get() {
            Stage::Cleared => {}
            Stage::Armed(timer) if !state.is_retimed.get() => {
                timer.refresh(self.js.event_loop());
            }
            _ => {
                self.disarm(&state);
                self.arm(handle);
            }
        }
    }

    fn set_ref(&self, state: &State, referenced: bool) {
        state.referenced.set(referenced);
        if let Stage::Armed(timer) = state.stage.get() {
            timer.set_ref(self.js.event_loop(), referenced);
        }
    }

    fn id_of(&self, handle: &Handle) -> u32 {
        let state = handle.borrow();
        state.id.get().unwrap_or_else(|| {
            let id = self.last_id.get().checked_add(1).unwrap_or(1);
            self.last_id.set(id);
            state.id.set(Some(id));
            if state.is_live() {
                self.by_id.borrow_mut().insert(id, handle.clone());
            }
            id
        })
    }
}
