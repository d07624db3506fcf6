//! Makes the engine, and hooks it to the loop.

use lagtrace_loop::Loop;
use rquickjs::Runtime;

use super::{DefineBinding, Engine, Js, STACK_LIMIT, raw};
use crate::error::Error;
use crate::exit::Exit;

impl Engine {
    pub fn start(event_loop: Loop, exit: Exit, define_binding: DefineBinding) -> Result<Js, Error> {
        let failed = |error: rquickjs::Error| Error::Engine(error.to_string());
        let runtime = Box::leak(Box::new(Runtime::new().map_err(failed)?));
        runtime.set_max_stack_size(*STACK_LIMIT);
        let (ctx, memory) = raw::immortal_context(runtime).map_err(failed)?;
        let js: Js = Box::leak(Box::new(Self {
            ctx,
            event_loop,
            runtime,
            memory,
            define_binding,
            loaded: Default::default(),
            sites: Default::default(),
            ticks: Default::default(),
            job_owners: Default::default(),
            routes: Default::default(),
            rejections: Default::default(),
            collector: Default::default(),
            signals: Default::default(),
            exit,
        }));
        js.event_loop.set_drain_hook(|_| js.drain());
        js.plan_collection(false);
        js.install_hooks();
        js.watch_signals()?;
        Ok(js)
    }
}
