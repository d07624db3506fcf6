//! Sees a Rust runtime's threads go to sleep and wake, whoever built it.
//!
//! Tokio waits in `epoll_wait`, or on a futex by way of `syscall`. A scheduler also reads the clock
//! when it starts to work, which rouses the watchdog for a thread that it has never seen.

use std::ffi::{c_int, c_long};
use std::mem::transmute;

use lagtrace_recorder::{is_dozing, rouse};
use libc::epoll_event;

use super::errno::keeping_errno;
use super::redirect::Redirect;
use crate::module::Module;
use crate::waits::{Events, Wait, WaitWatcher};

type EpollWait = unsafe extern "C" fn(c_int, *mut epoll_event, c_int, c_int) -> c_int;

static EPOLL_WAIT: Redirect = Redirect::new(c"epoll_wait");
static SYSCALL: Redirect = Redirect::new(c"syscall");
static CLOCK_GETTIME: Redirect = Redirect::new(c"clock_gettime");

/// Tells `W` of the executable's waits, for the life of the process. A process has one such watcher.
///
/// False for a statically linked program, which has no table through which that could be done.
pub fn watch_waits<W: WaitWatcher>(executable: &Module) -> bool {
    if executable.path.is_some() {
        return false;
    }
    // SAFETY: the hooks have the signatures of the functions that they replace, and the executable
    // stays loaded. On these processors, Linux passes variadic arguments as it does any others.
    unsafe {
        let Some(futexes) = SYSCALL.to(executable, syscall::<W> as *const () as usize) else {
            return false;
        };
        // A program without Tokio's I/O does not import this one.
        let io = EPOLL_WAIT.to(executable, epoll_wait::<W> as *const () as usize);
        let clock = CLOCK_GETTIME.to(executable, clock_gettime::<W> as *const () as usize);
        std::mem::forget((futexes, io, clock));
    }
    true
}

#[inline]
fn rouse_if_in_runtime<W: WaitWatcher>() {
    if is_dozing() && W::is_in_runtime() {
        keeping_errno(rouse);
    }
}

#[inline]
fn waiting<W: WaitWatcher, T>(thread: &W::Thread, wait: Wait, call: impl FnOnce() -> T) -> T {
    let is_watched = keeping_errno(|| W::waits(thread, wait));
    let result = call();
    if is_watched {
        keeping_errno(|| W::has_waited(thread));
    }
    rouse_if_in_runtime::<W>();
    result
}

unsafe extern "C" fn epoll_wait<W: WaitWatcher>(
    fd: c_int,
    events: *mut epoll_event,
    room: c_int,
    timeout: c_int,
) -> c_int {
    /// Apart, so that the hook keeps nothing on the stack and can end in a jump. That is cheaper
    /// than a frame to return through after a system call.
    #[inline(never)]
    fn looks_at_io<W: WaitWatcher>() {
        W::thread().inspect(W::looks_at_io);
    }

    // SAFETY: the arguments are the caller's.
    unsafe {
        if timeout != 0 || W::wants_events() {
            return followed_epoll_wait::<W>(fd, events, room, timeout);
        }
        // The caller reads `errno` only after a failure, which sets it anew.
        looks_at_io::<W>();
        original_epoll_wait()(fd, events, room, timeout)
    }
}

#[inline]
fn original_epoll_wait() -> EpollWait {
    // SAFETY: it is the function that the hook replaced, and only the hook asks.
    unsafe { transmute::<usize, EpollWait>(EPOLL_WAIT.original()) }
}

#[inline(never)]
unsafe fn followed_epoll_wait<W: WaitWatcher>(
    fd: c_int,
    events: *mut epoll_event,
    room: c_int,
    timeout: c_int,
) -> c_int {
    // SAFETY: the arguments are the caller's.
    let call = || unsafe { original_epoll_wait()(fd, events, room, timeout) };
    let Some(thread) = W::thread() else { return call() };
    let may_have_waited = timeout != 0;
    let count = if may_have_waited {
        waiting::<W, _>(&thread, Wait::ForIo, call)
    } else {
        W::looks_at_io(&thread);
        call()
    };
    if W::wants_events()
        && let Ok(found) = usize::try_from(count)
    {
        W::has_events(Events { count: found, is_full: count == room, may_have_waited });
    }
    count
}

unsafe extern "C" fn syscall<W: WaitWatcher>(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    type Original = unsafe extern "C" fn(c_long, ...) -> c_long;
    // SAFETY: it is the function that this one replaced, and the arguments are the caller's.
    let call =
        || unsafe { transmute::<usize, Original>(SYSCALL.original())(number, a, b, c, d, e, f) };
    let (operation, has_timeout) = (b as c_int & libc::FUTEX_CMD_MASK, d != 0);
    let is_wait = number == libc::SYS_futex
        && matches!(operation, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET);
    if is_wait && let Some(thread) = W::thread() {
        let wait = if has_timeout { Wait::ForTime } else { Wait::ForThread };
        return waiting::<W, _>(&thread, wait, call);
    }
    call()
}

unsafe extern "C" fn clock_gettime<W: WaitWatcher>(
    clock: libc::clockid_t,
    time: *mut libc::timespec,
) -> c_int {
    type Original = unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int;
    /// Apart, so that the usual way through the hook needs no frame.
    #[cold]
    #[inline(never)]
    unsafe fn while_dozing<W: WaitWatcher>(
        clock: libc::clockid_t,
        time: *mut libc::timespec,
    ) -> c_int {
        rouse_if_in_runtime::<W>();
        // SAFETY: as above.
        unsafe { transmute::<usize, Original>(CLOCK_GETTIME.original())(clock, time) }
    }

    W::reads_clock();
    // SAFETY: as above.
    unsafe {
        if is_dozing() {
            return while_dozing::<W>(clock, time);
        }
        transmute::<usize, Original>(CLOCK_GETTIME.original())(clock, time)
    }
}
