//! The objects that `setTimeout` and `setInterval` return, and the running of their callbacks.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use lagtrace_loop::Timer;
use lagtrace_recorder::{WorkId, kind};
use rquickjs::function::{Func, Rest, This};
use rustc_hash::FxHashMap;

use crate::engine::{Function, Js, Object, Result, Value, native_class};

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
    callback: Function,
    arguments: Vec<Value>,
    work: WorkId,
    delay: f64,
    repeats: bool,
    stage: Cell<Stage>,
    referenced: Cell<bool>,
    /// Cleared after it had fired. As in Node, `refresh` still arms it, and it then calls nothing.
    muted: Cell<bool>,
    /// The number that it converts to, once asked for.
    id: Cell<Option<u32>>,
}
native_class!(State, callback, arguments);

type Handle = rquickjs::Class<'static, State>;

struct Timers {
    js: Js,
    prototype: RefCell<Object>,
    by_id: RefCell<FxHashMap<u32, Handle>>,
    last_id: Cell<u32>,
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
        open_list: Cell::new(None),
    }));
    exports
        .set("usePrototype", Func::from(|prototype| drop(timers.prototype.replace(prototype))))?;
    let start =
        |callback, delay, repeats, arguments| timers.start(callback, delay, repeats, arguments);
    exports.set("start", Func::from(start))?;
    exports.set("clear", Func::from(|handle: Handle| timers.clear(&handle.borrow())))?;
    exports.set("refresh", Func::from(|handle: Handle| timers.refresh(&handle)))?;
    let set_ref = |handle: Handle, referenced| timers.set_ref(&handle.borrow(), referenced);
    exports.set("setRef", Func::from(set_ref))?;
    exports.set("hasRef", Func::from(|handle: Handle| handle.borrow().referenced.get()))?;
    exports.set("idOf", Func::from(|handle: Handle| timers.id_of(&handle)))?;
    exports.set("withId", Func::from(|id: u32| timers.by_id.borrow().get(&id).cloned()))?;
    exports.set("isLive", Func::from(|handle: Handle| handle.borrow().is_live()))?;
    let delay_of = |handle: Handle| match handle.borrow() {
        state if state.stage.get() == Stage::Cleared => -1.0,
        state => state.delay,
    };
    exports.set("delayOf", Func::from(delay_of))
}

impl State {
    fn is_live(&self) -> bool {
        matches!(self.stage.get(), Stage::Armed(_) | Stage::Firing)
    }

    /// A fraction of a millisecond is cut off.
    fn whole_ms(&self) -> u64 {
        self.delay as u64
    }
}

impl Timers {
    fn start(
        &'static self,
        callback: Function,
        delay: f64,
        repeats: bool,
        arguments: Vec<Value>,
    ) -> Result<Handle> {
        let state = State {
            work: self.js.work(if repeats { kind::INTERVAL } else { kind::TIMEOUT }, &callback),
            callback,
            arguments,
            delay,
            repeats,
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
        let timer = ev.with_work(state.work, || match state.repeats {
            true => ev.set_interval(delay, fire),
            false => ev.set_timeout(delay, fire),
        });
        state.stage.set(Stage::Armed(timer));
        if !state.referenced.get() {
            timer.set_ref(ev, false);
        }
        if let Some(id) = state.id.get() {
            self.by_id.borrow_mut().insert(id, handle.clone());
        }
    }

    fn fire(&self, handle: &Handle) {
        let (js, ev, state) = (self.js, self.js.event_loop(), handle.borrow());
        if !state.repeats {
            state.stage.set(Stage::Firing);
        }
        // The drain that a throw has put off is due when Node leaves that timer's list for another.
        let (turn, list) = (ev.turns(), state.whole_ms());
        if self.open_list.take().is_some_and(|open| open.0 == turn && open.1 != list) {
            let stage = state.stage.get();
            ev.drain();
            if state.stage.get() != stage {
                return;
            }
            ev.continue_as(state.work);
        }
        self.open_list.set(Some((turn, list)));
        let arguments = (This(handle.clone()), Rest(state.arguments.clone()));
        if state.muted.get() || js.call(&state.callback, arguments) {
            self.open_list.set(None);
        }
        if state.stage.get() == Stage::Firing {
            self.retire(&state, Stage::Fired);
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
        if let Stage::Armed(timer) = state.stage.get() {
            timer.clear(ev);
        }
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
        match handle.borrow().stage.get() {
            Stage::Armed(timer) => drop(timer.refresh(self.js.event_loop())),
            Stage::Firing | Stage::Fired => self.arm(handle),
            Stage::Cleared => {}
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
