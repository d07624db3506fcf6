//! Sees the poll phase: when the loop waits, and what it finds.

use std::ffi::c_int;

use lagtrace_stacks::{Redirect, Redirected, keeping_errno};
use libc::{epoll_event, sigset_t};

use crate::current::with_probe;
use crate::probe::{Found, Probe};
use crate::sys::libuv;
use crate::sys::markers::{Markers, Next};
use crate::sys::uv::{self, Handle, KnownLoop};

static EPOLL_PWAIT: Redirect = Redirect::new(c"epoll_pwait");
static EPOLL_WAIT: Redirect = Redirect::new(c"epoll_wait");

/// While the result exists, the probe hears of each poll.
pub fn watch() -> Option<Vec<Redirected>> {
    let is_before_node_20_3 = uv::Counts::get().is_none();
    // SAFETY: the hooks have the signatures of what they replace, and libuv stays loaded.
    unsafe {
        let mut redirected = vec![EPOLL_PWAIT.to(libuv()?, epoll_pwait as *const () as usize)?];
        if is_before_node_20_3 {
            redirected.extend(EPOLL_WAIT.to(libuv()?, epoll_wait as *const () as usize));
        }
        Some(redirected)
    }
}

pub fn markers(event_loop: KnownLoop) -> Option<Markers> {
    extern "C" fn reached(_: *mut Handle, _: c_int, _: c_int) {
        with_probe(|probe| match probe.hooks.markers.as_ref().map(Markers::advance) {
            Some(Next::Event(source)) => probe.io_starts(source),
            Some(Next::End) => probe.io_ends(),
            None => {}
        });
    }
    Markers::new(event_loop, reached)
}

unsafe extern "C" fn epoll_wait(
    fd: c_int,
    events: *mut epoll_event,
    room: c_int,
    timeout: c_int,
) -> c_int {
    // SAFETY: without a mask the two calls are the same.
    unsafe { epoll_pwait(fd, events, room, timeout, std::ptr::null()) }
}

unsafe extern "C" fn epoll_pwait(
    fd: c_int,
    events: *mut epoll_event,
    room: c_int,
    timeout: c_int,
    mask: *const sigset_t,
) -> c_int {
    type Original =
        unsafe extern "C" fn(c_int, *mut epoll_event, c_int, c_int, *const sigset_t) -> c_int;
    // SAFETY: it is the function that this one replaced.
    let original = unsafe { std::mem::transmute::<usize, Original>(EPOLL_PWAIT.original()) };
    let may_wait = timeout != 0;
    // `execSync` runs a loop of its own on the same thread.
    let is_ours =
        with_probe(|probe| (probe.hooks.backend_fd == fd).then(|| probe.poll_starts(may_wait)));
    if is_ours.is_none() {
        super::enrol::enrol_this_thread();
    }
    // SAFETY: the arguments are the caller's.
    let count = unsafe { original(fd, events, room, timeout, mask) };
    if is_ours.flatten().is_none() {
        return count;
    }
    let Ok(found) = usize::try_from(count) else {
        keeping_errno(|| with_probe(|probe| probe.poll_ends(may_wait, Found::Nothing)));
        return count;
    };
    // SAFETY: the kernel has just filled in that many, and the rest is the caller's promise.
    let marked =
        with_probe(|probe| unsafe { report(probe, events, found, room as usize, may_wait) });
    marked.map_or(count, |marked| marked as c_int)
}

/// Gives the count of events, with the markers that it has put among them.
///
/// # Safety
/// `events` must have `room` places, of which `count` are filled, and stay while libuv reads them.
#[inline]
unsafe fn report(
    probe: &Probe,
    events: *mut epoll_event,
    count: usize,
    room: usize,
    waited: bool,
) -> usize {
    probe.polled(count, waited);
    let (found, count) = match &probe.hooks.markers {
        _ if count == 0 => (Found::Nothing, 0),
        // libuv takes a full array as a sign to poll again, so markers must not fill it.
        Some(markers) if count * 2 < room => {
            // SAFETY: by the caller's promise.
            (Found::Marked(unsafe { markers.insert(events, count) }), count * 2)
        }
        markers => {
            if let Some((markers, requests)) = markers.as_ref().zip(probe.requests.watching()) {
                // SAFETY: by the caller's promise.
                let events = unsafe { std::slice::from_raw_parts(events, count) };
                requests.poll_was_full(markers.readable_among(events));
            }
            (Found::Unmarked, count)
        }
    };
    probe.poll_ends(waited, found);
    count
}
