//! QuickJS and the loop it runs on. This file has their state, and the files that add to
//! `impl Engine` have what is done with it.

mod exceptions;
mod raw;
mod start;

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::LazyLock;

use lagtrace_loop::Loop;
use lagtrace_recorder::RequestId;
use rquickjs::Runtime;
use rquickjs::function::Rest;
use rustc_hash::FxHashMap;
use rustix::process::{Resource, getrlimit};

use crate::exit::{Ending, Exit};
use crate::job_owners::JobOwners;
use crate::quickjs::{Ctx, Function, Memory, Object, Result, Value};
use crate::rejections::Rejections;
use crate::routes::Routes;
use crate::signal_watcher::Signals;
use crate::site_cache::SiteCache;
use crate::ticks::Ticks;

pub type Js = &'static Engine;

/// Fills in the exports of the binding with this name.
pub type DefineBinding = fn(Js, &str, &Object) -> Result<()>;

/// The `module` objects of built-ins, and the exports of bindings.
#[derive(Default)]
pub(crate) struct Loaded {
    pub modules: RefCell<FxHashMap<&'static str, Object>>,
    pub bindings: RefCell<FxHashMap<String, Object>>,
    /// Handed to every built-in, as a program may replace the global. `js/process.js` fills it in.
    pub process: OnceCell<Object>,
}

/// Sizes of the heap.
#[derive(Default)]
pub(crate) struct Collector {
    pub due_at: Cell<usize>,
    pub backstop: Cell<usize>,
}

pub struct Engine {
    ctx: Ctx,
    event_loop: Loop,
    pub(crate) runtime: &'static Runtime,
    pub(crate) memory: Memory,
    pub(crate) define_binding: DefineBinding,
    pub(crate) loaded: Loaded,
    pub(crate) sites: SiteCache,
    pub(crate) ticks: Ticks,
    pub(crate) job_owners: JobOwners,
    pub(crate) routes: RefCell<Routes>,
    pub(crate) rejections: Rejections,
    pub(crate) collector: Collector,
    pub(crate) signals: Signals,
    pub(crate) exit: Exit,
}

impl Engine {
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

    /// The rest of the running callback works for this request, and so does what it sets going.
    #[inline]
    pub fn serve(self: Js, request: RequestId) {
        self.follow_promises();
        self.event_loop.serve(Some(request));
    }

    /// Calls `function` with room to spare, so that it works even as the stack overflows.
    pub fn call_on_spare_stack(&self, function: &Function, arguments: Vec<Value>) -> Result<Value> {
        self.runtime.set_max_stack_size(*STACK_LIMIT + *STACK_LIMIT / 16);
        let result = function.call((Rest(arguments),));
        self.runtime.set_max_stack_size(*STACK_LIMIT);
        result
    }

    /// Closes the trace and ends the process, however deep in JavaScript the thread is.
    pub fn end(&self, ending: Ending) -> ! {
        self.event_loop().recorder().finish();
        self.exit.end(&ending)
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
