//! Sees a runtime's threads go to sleep and wake, whoever built it.
//!
//! Tokio waits in `epoll_wait`, or on a futex by way of `syscall`. The probe redirects the program's
//! calls of these two. A statically linked program has no table through which that could be done.

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub(crate) fn watch() -> bool {
    false
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) use hooks::watch;

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[allow(unsafe_code)]
mod hooks {
    use std::ffi::{c_int, c_long};
    use std::mem::transmute;

    use lagtrace_stacks::{Module, Redirect, keeping_errno};
    use libc::epoll_event;

    use crate::layout::{Context, anchor};
    use crate::loops::Park;
    use crate::start::probe;
    use crate::worker;

    static EPOLL_WAIT: Redirect = Redirect::new(c"epoll_wait");
    static SYSCALL: Redirect = Redirect::new(c"syscall");

    /// Says whether it worked. The hooks stay for the life of the process.
    pub(crate) fn watch() -> bool {
        // A library could be unloaded.
        let Some(program) =
            Module::at(watch as *const () as usize).filter(|module| module.path.is_none())
        else {
            return false;
        };
        // SAFETY: the hooks have the signatures of the functions that they replace. On these
        // processors, Linux passes the arguments of a variadic function as it does any others.
        unsafe {
            let Some(futexes) = SYSCALL.to(&program, syscall as *const () as usize) else {
                return false;
            };
            // A program without Tokio's I/O does not import this one.
            std::mem::forget((futexes, EPOLL_WAIT.to(&program, epoll_wait as *const () as usize)));
        }
        true
    }

    /// The calling thread's, if it has a runtime and is not in an ordinary poll.
    #[inline]
    fn context_outside_polls() -> Option<Context> {
        let (places, anchor) = (probe()?.layout.as_ref()?.thread_locals, anchor());
        // SAFETY: the experiments found these among the thread's own variables, and aligned.
        let context = unsafe {
            let word =
                |distance: usize| (anchor.wrapping_add(distance) as *const usize).read_volatile();
            Context {
                task: word(places.task),
                has_budget: (anchor.wrapping_add(places.budget) as *const u8).read_volatile() == 1,
                scheduler: word(places.scheduler),
                handle: word(places.handle),
            }
        };
        (!context.has_budget).then_some(context)
    }

    #[inline]
    fn parked<T>(park: Park, wait: impl FnOnce() -> T) -> T {
        let Some(context) = context_outside_polls() else { return wait() };
        if !keeping_errno(|| worker::waits(&context, park)) {
            return wait();
        }
        let result = wait();
        keeping_errno(|| worker::has_waited(&context));
        result
    }

    unsafe extern "C" fn epoll_wait(
        fd: c_int,
        events: *mut epoll_event,
        room: c_int,
        timeout: c_int,
    ) -> c_int {
        type Original = unsafe extern "C" fn(c_int, *mut epoll_event, c_int, c_int) -> c_int;
        // SAFETY: it is the function that this one replaced, and the arguments are the caller's.
        let wait = || unsafe {
            transmute::<usize, Original>(EPOLL_WAIT.original())(fd, events, room, timeout)
        };
        let count = if timeout == 0 {
            if let Some(context) = context_outside_polls() {
                keeping_errno(|| worker::looks_for_work(&context));
            }
            wait()
        } else {
            parked(Park::OnDriver, wait)
        };
        if cfg!(feature = "axum") && count > 0 {
            worker::has_events(timeout != 0);
        }
        count
    }

    unsafe extern "C" fn syscall(
        number: c_long,
        a: usize,
        b: usize,
        c: usize,
        d: usize,
        e: usize,
        f: usize,
    ) -> c_long {
        type Original = unsafe extern "C" fn(c_long, ...) -> c_long;
        // SAFETY: as above.
        let call = || unsafe {
            transmute::<usize, Original>(SYSCALL.original())(number, a, b, c, d, e, f)
        };
        let (operation, has_timeout) = (b as c_int & libc::FUTEX_CMD_MASK, d != 0);
        if number != libc::SYS_futex
            || !matches!(operation, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET)
        {
            return call();
        }
        // A runtime without I/O drives its timers by a wait with a timeout.
        parked(if has_timeout { Park::OnDriver } else { Park::Asleep }, call)
    }
}
