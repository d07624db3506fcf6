//! Finds the handles of the timers, check and close phases, and wraps their callbacks.

use std::ffi::c_void;

use super::imports::imports;
use super::uv::{self, Callback, CallbackHandle, Handle, KnownLoop};

imports! {
    Node {
        c"_ZN4node11Environment9RunTimersEP10uv_timer_s" fn run_timers(*mut Handle);
        c"_ZN4node11Environment14CheckImmediateEP10uv_check_s" fn run_immediates(*mut Handle);
    }
}

/// Each must call the function that it stands in for: Node's, or a closing handle's `replaced`.
pub struct Wrappers {
    pub run_timers: Callback,
    pub run_immediates: Callback,
    pub run_close: Callback,
}

/// While this exists, libuv calls the wrappers.
pub struct Phases {
    pub event_loop: KnownLoop,
    timer: *mut CallbackHandle,
    check: *mut CallbackHandle,
    node: &'static Node,
    wrappers: Wrappers,
}

fn is(callback: Option<Callback>, function: Callback) -> bool {
    callback.is_some_and(|callback| std::ptr::fn_addr_eq(callback, function))
}

impl Phases {
    pub fn wrap(event_loop: KnownLoop, wrappers: Wrappers) -> Option<Self> {
        unsafe extern "C" fn collect(handle: *mut Handle, all: *mut c_void) {
            // SAFETY: `all` is the vector below.
            unsafe { (*all.cast::<Vec<*mut CallbackHandle>>()).push(handle.cast()) };
        }
        let (node, mut all) = (Node::get()?, Vec::<*mut CallbackHandle>::new());
        // SAFETY: libuv lists live handles, and a check handle has a callback.
        unsafe {
            (event_loop.0.api.walk)(event_loop.0.raw, collect, (&raw mut all).cast());
            let runs_immediates = |&check: &*mut CallbackHandle| {
                (*check).handle.kind == uv::CHECK && is((*check).callback, node.run_immediates)
            };
            let check = all.iter().copied().find(runs_immediates)?;
            // Node's timer has no callback until it is first set. It is made just before that handle.
            let timer = all.iter().copied().take_while(|&handle| handle != check).last()?;
            ((*timer).handle.kind == uv::TIMER).then(|| {
                (*check).callback = Some(wrappers.run_immediates);
                Self { event_loop, timer, check, node, wrappers }
            })
        }
    }

    /// Node puts its own callback back each time it sets the timer.
    #[inline]
    pub fn wrap_timer(&self) {
        // SAFETY: Node's handles outlive the probe.
        let callback = unsafe { &mut (*self.timer).callback };
        if is(*callback, self.node.run_timers) {
            *callback = Some(self.wrappers.run_timers);
        }
    }

    /// Wraps the callbacks of the close phase that is about to run, if it has any.
    #[inline]
    pub fn wrap_closing(&self) -> bool {
        let run_close = self.wrappers.run_close;
        // SAFETY: the list holds live handles. The close phase follows before the probe can stop,
        // and the wrapper does not need it.
        unsafe {
            let first = (*self.event_loop.0.raw).closing;
            let mut handle = first;
            while !handle.is_null() {
                if !is((*handle).on_close, run_close) {
                    (*handle).replaced = (*handle).on_close.replace(run_close);
                }
                handle = (*handle).next_closing;
            }
            !first.is_null()
        }
    }

    #[inline]
    pub fn has_pending(&self) -> bool {
        // SAFETY: the loop's layout is known.
        unsafe {
            let head = &raw mut (*self.event_loop.0.raw).pending;
            (*head).next != head
        }
    }

    #[inline]
    pub fn is_alive(&self) -> bool {
        // SAFETY: the loop exists.
        unsafe { (self.event_loop.0.api.is_alive)(self.event_loop.0.raw) != 0 }
    }
}

impl Drop for Phases {
    fn drop(&mut self) {
        // SAFETY: Node's handles outlive the probe.
        unsafe {
            (*self.check).callback = Some(self.node.run_immediates);
            if is((*self.timer).callback, self.wrappers.run_timers) {
                (*self.timer).callback = Some(self.node.run_timers);
            }
        }
    }
}
