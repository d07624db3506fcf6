//! QuickJS and the loop it runs on. Both last as long as the process, so values have no lifetime
//! and can move into the loop's callbacks as they are.

mod code;
pub mod layout;
mod lines;
mod memory;
mod raw;

use std::sync::LazyLock;

use lagtrace_loop::Loop;
use rquickjs::Runtime;
use rquickjs::function::{IntoArgs, Rest};
use rustix::process::{Resource, getrlimit};

pub use self::code::Compiled;
pub use self::memory::Memory;
pub(crate) use self::raw::native_class;
use crate::builtins::Loaded;
use crate::drain::Drain;
use crate::exit::Exit;
use crate::gc::Collector;
use crate::rejections::Rejections;
use crate::signals::Signals;
use crate::sites::Sites;
use crate::{Error, sampler};

pub use rquickjs::Result;
pub type Ctx = rquickjs::Ctx<'static>;
pub type Function = rquickjs::Function<'static>;
pub type Object = rquickjs::Object<'static>;
pub type Value = rquickjs::Value<'static>;
pub type Js = &'static Engine;

pub struct Engine {
    ctx: Ctx,
    event_loop: Loop,
    pub(crate) runtime: &'static Runtime,
    pub(crate) memory: Memory,
    pub(crate) loaded: Loaded,
    pub(crate) sites: Sites,
    pub(crate) drain: Drain,
    pub(crate) rejections: Rejections,
    pub(crate) collector: Collector,
    pub(crate) signals: Signals,
    pub(crate) exit: Exit,
}

impl Engine {
    pub fn start(event_loop: Loop, exit: Exit) -> std::result::Result<Js, Error> {
        let failed = |error: rquickjs::Error| Error::Engine(error.to_string());
        let runtime = Box::leak(Box::new(Runtime::new().map_err(failed)?));
        runtime.set_max_stack_size(*STACK_LIMIT);
        let (ctx, memory) = raw::immortal_context(runtime).map_err(failed)?;
        let js: Js = Box::leak(Box::new(Self {
            ctx,
            event_loop,
            runtime,
            memory,
            loaded: Loaded::default(),
            sites: Sites::default(),
            drain: Drain::default(),
            rejections: Rejections::default(),
            collector: Collector::default(),
            signals: Signals::default(),
            exit,
        }));
        js.event_loop.set_drain_hook(|_| js.drain());
        js.plan_collection();
        js.install_hooks();
        js.watch_signals()?;
        sampler::start(js);
        Ok(js)
    }

    #[inline]
    pub fn ctx(&self) -> &Ctx {
        &self.ctx
    }

    #[inline]
    pub fn event_loop(&self) -> &Loop {
        &self.event_loop
    }

    pub fn object(&self) -> Result<Object> {
        Object::new(self.ctx.clone())
    }

    /// Calls `function` from a callback of the loop. If it throws, the process ends, or else an
    /// `uncaughtException` listener has dealt with it and the result is false.
    #[inline]
    pub fn call(self: Js, function: &Function, arguments: impl IntoArgs<'static>) -> bool {
        let returned = self.survives(function.call(arguments));
        if !returned {
            self.event_loop.postpone_drain();
        }
        returned
    }

    /// Whether `outcome` is a success. A failure is an uncaught exception, and may end the process.
    #[inline]
    pub fn survives(self: Js, outcome: Result<()>) -> bool {
        outcome.map_err(|error| self.uncaught(&error)).is_ok()
    }

    #[cold]
    fn uncaught(self: Js, error: &rquickjs::Error) {
        if !error.is_exception() {
            rquickjs::Exception::throw_internal(&self.ctx, &error.to_string());
        }
        let thrown = self.ctx.catch();
        let handler = self.builtin_function("internal/lifecycle", "uncaught");
        if handler.and_then(|handler| handler.call::<_, ()>((&thrown,))).is_err() {
            eprintln!("Uncaught {thrown:?}");
            self.end(crate::Ending::Exited(1));
        }
    }

    /// Throws the error that `factory` in `js/internal/errors.js` makes.
    #[cold]
    pub fn throw(self: Js, factory: &str, arguments: impl IntoArgs<'static>) -> rquickjs::Error {
        let factory = self.builtin_function("internal/errors", factory);
        factory.and_then(|make| make.call(arguments)).map_or_else(|e| e, |e| self.ctx.throw(e))
    }

    /// Calls `function` with room to spare, so that it works even as the stack overflows.
    pub fn call_on_spare_stack(&self, function: &Function, arguments: Vec<Value>) -> Result<Value> {
        self.runtime.set_max_stack_size(*STACK_LIMIT + *STACK_LIMIT / 16);
        let result = function.call((Rest(arguments),));
        self.runtime.set_max_stack_size(*STACK_LIMIT);
        result
    }

    /// The interpreter is between instructions, or in a native function that lets itself be interrupted.
    fn at_safepoint(self: Js) {
        if let Some(ending) = self.fatal_signal() {
            self.exit.end(&ending);
        }
        self.collect_if_due();
    }
}

/// Three quarters of the main thread's stack. QuickJS checks no limit above 16 MiB.
static STACK_LIMIT: LazyLock<usize> = LazyLock::new(|| {
    const MOST: u64 = 16 << 20;
    let stack = getrlimit(Resource::Stack).current.map_or(MOST, |size| size.min(MOST));
    stack as usize / 4 * 3
});
