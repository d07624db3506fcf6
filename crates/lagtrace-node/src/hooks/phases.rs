//! Stands in for the callbacks of the timers, check and close phases.

use lagtrace_recorder::Phase;

use crate::current::with_probe;
use crate::sys::phases::{Node, Phases, Wrappers};
use crate::sys::uv::{Handle, KnownLoop};

pub fn watch(event_loop: KnownLoop) -> Option<Phases> {
    Phases::wrap(event_loop, Wrappers { run_timers, run_immediates, run_close })
}

unsafe extern "C" fn run_timers(handle: *mut Handle) {
    with_probe(|probe| probe.timers_start());
    // SAFETY: libuv would have made this call.
    Node::get().inspect(|node| unsafe { (node.run_timers)(handle) });
    with_probe(|probe| probe.phase_ends(Phase::Timers));
}

unsafe extern "C" fn run_immediates(handle: *mut Handle) {
    with_probe(|probe| probe.check_starts());
    // SAFETY: libuv would have made this call.
    Node::get().inspect(|node| unsafe { (node.run_immediates)(handle) });
    with_probe(|probe| probe.phase_ends(Phase::Check));
}

unsafe extern "C" fn run_close(handle: *mut Handle) {
    // SAFETY: libuv would have made this call, which may free the handle, so that is read first.
    let is_last = unsafe {
        let is_last = (*handle).next_closing.is_null();
        (*handle).on_close = (*handle).replaced.take();
        (*handle).on_close.inspect(|on_close| on_close(handle));
        is_last
    };
    with_probe(|probe| if is_last { probe.phase_ends(Phase::Close) } else { probe.close_starts() });
}
