//! Calls into QuickJS that rquickjs has no safe form of.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr;

use rquickjs::{Context, Module, Runtime, qjs};

use super::{Engine, Js};
use crate::quickjs::layout::Address;
use crate::quickjs::{self, Ctx, Memory, Object, Result, Value};

static INFO: &CStr = c"lagtrace";

/// Makes a context that is never freed, so that its values need no lifetime.
pub(super) fn immortal_context(runtime: &'static Runtime) -> Result<(Ctx, Memory)> {
    let context = Box::leak(Box::new(Context::full(runtime)?));
    let raw = context.get_runtime_ptr();
    let handler: unsafe extern "C" fn(_, _) -> _ = on_interrupt;
    // SAFETY: the runtime and the context are leaked, and stay on this thread as `Js` is not
    // `Send`. The two values that `Memory::of` looks for are set first.
    unsafe {
        qjs::JS_SetRuntimeInfo(raw, INFO.as_ptr());
        qjs::JS_SetInterruptHandler(raw, Some(handler), ptr::null_mut());
        qjs::JS_SetCanBlock(raw, true);
        let memory = Memory::of(raw, INFO.as_ptr() as Address, handler as Address);
        quickjs::context::adopt(context.as_raw());
        Ok((quickjs::context::ctx(), memory))
    }
}

unsafe extern "C" fn on_interrupt(_: *mut qjs::JSContext, engine: *mut c_void) -> c_int {
    // SAFETY: the pointer is null, or the leaked engine that `install_hooks` gave.
    if let Some(js) = unsafe { engine.cast::<Engine>().as_ref::<'static>() } {
        js.at_safepoint();
    }
    0
}

unsafe extern "C" fn on_rejection(
    ctx: *mut qjs::JSContext,
    promise: qjs::JSValue,
    reason: qjs::JSValue,
    handled: bool,
    engine: *mut c_void,
) {
    // SAFETY: the pointer is the leaked engine that `install_hooks` gave, and each borrowed value
    // gets a reference of its own.
    unsafe {
        let js: Js = &*engine.cast();
        let own = |value| Value::from_raw(js.ctx.clone(), qjs::JS_DupValue(ctx, value));
        js.rejections.track(own(promise), own(reason), handled);
    }
}

unsafe extern "C" fn on_promise(
    _: *mut qjs::JSContext,
    moment: qjs::JSPromiseHookType,
    promise: qjs::JSValue,
    _: qjs::JSValue,
    engine: *mut c_void,
) {
    if moment == qjs::JSPromiseHookType_JS_PROMISE_HOOK_INIT {
        // SAFETY: the pointer is the leaked engine that `follow_promises` gave, and the promise is an object.
        let (js, promise): (Js, _) = unsafe { (&*engine.cast(), qjs::JS_VALUE_GET_PTR(promise)) };
        js.job_owners.note_promise(promise as Address, js.event_loop.request());
    }
}

impl Engine {
    /// Notes from now on which request makes each promise.
    #[inline]
    pub(super) fn follow_promises(self: Js) {
        if !self.job_owners.are_followed.replace(true) {
            // SAFETY: as in `install_hooks`.
            unsafe {
                qjs::JS_SetPromiseHook(
                    self.raw_runtime(),
                    Some(on_promise),
                    ptr::from_ref(self).cast_mut().cast(),
                )
            };
        }
    }

    fn raw_runtime(&self) -> *mut qjs::JSRuntime {
        // SAFETY: the context is alive.
        unsafe { qjs::JS_GetRuntime(self.ctx.as_raw().as_ptr()) }
    }

    /// Has [`at_safepoint`](Self::at_safepoint) called every 10,000 calls and branches, and
    /// rejected promises tracked.
    pub(super) fn install_hooks(self: Js) {
        let engine = ptr::from_ref(self).cast_mut().cast();
        // SAFETY: the engine is never freed, and the hooks make only shared references to it.
        unsafe {
            qjs::JS_SetInterruptHandler(self.raw_runtime(), Some(on_interrupt), engine);
            qjs::JS_SetHostPromiseRejectionTracker(self.raw_runtime(), Some(on_rejection), engine);
        }
    }

    /// Compiles a script whose first line has the number `first_line`, and runs it in sloppy mode.
    pub fn evaluate(&self, source: String, file: &str, first_line: i32) -> Result<Value> {
        self.eval(source, file, first_line, qjs::JS_EVAL_TYPE_GLOBAL)
    }

    /// Throws the script's syntax error, if it has one.
    pub fn check_syntax(&self, source: String, file: &str) -> Result<()> {
        self.eval(source, file, 1, qjs::JS_EVAL_FLAG_COMPILE_ONLY).map(drop)
    }

    fn eval(&self, source: String, file: &str, first_line: i32, flags: u32) -> Result<Value> {
        let file = CString::new(file)?;
        let (length, source) = (source.len(), source + "\0");
        let mut options = qjs::JSEvalOptions {
            version: qjs::JS_EVAL_OPTIONS_VERSION as _,
            eval_flags: flags.cast_signed(),
            filename: file.as_ptr(),
            line_num: first_line,
        };
        // SAFETY: both strings end in NUL and outlive the call, whose result is ours to own.
        let value = unsafe {
            let ctx = self.ctx.as_raw().as_ptr();
            let value = qjs::JS_Eval2(ctx, source.as_ptr().cast(), length as _, &mut options);
            Value::from_raw(self.ctx.clone(), value)
        };
        if value.is_exception() { Err(rquickjs::Error::Exception) } else { Ok(value) }
    }

    /// Runs the bytecode that the build script made of a module, and gives its exports.
    pub fn evaluate_precompiled(&self, bytecode: &'static [u8]) -> Result<Object> {
        // SAFETY: the only static bytecode is the build script's, from this same QuickJS.
        unsafe { Module::load(self.ctx.clone(), bytecode) }?.eval()?.0.namespace()
    }

    /// Runs the oldest promise job, if there is one.
    #[inline]
    pub fn run_job(&self) -> Result<()> {
        // SAFETY: the runtime is alive, and the out-pointer is to a local.
        let status = unsafe { qjs::JS_ExecutePendingJob(self.raw_runtime(), &mut ptr::null_mut()) };
        if status < 0 { Err(rquickjs::Error::Exception) } else { Ok(()) }
    }

    /// Keeps the atom from being freed, and so its number from coming to mean another string.
    pub fn pin_atom(&self, atom: u32) {
        // SAFETY: callers take the atom from live code.
        unsafe { qjs::JS_DupAtom(self.ctx.as_raw().as_ptr(), atom) };
    }

    /// The heap size at which QuickJS collects by itself.
    pub fn gc_threshold(&self) -> usize {
        // SAFETY: the runtime is alive.
        unsafe { qjs::JS_GetGCThreshold(self.raw_runtime()) as usize }
    }
}
