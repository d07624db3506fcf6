//! Interrupts a thread that computes, with a signal from a timer on its own CPU clock.
//!
//! The kernel checks such a timer only on the thread's way back to user code. Its signal
//! therefore never arrives during a system call, and cannot cause `EINTR` or a short write.

use std::ffi::{CStr, c_int, c_void};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{io, mem, ptr};

use super::errno::keeping_errno;
use super::thread::ThreadId;
use crate::Registers;

/// Earlier kernels fire CPU timers from the clock interrupt, which may be inside a system call.
const FIRST_SAFE_KERNEL: (u32, u32) = if cfg!(target_arch = "aarch64") { (5, 16) } else { (5, 10) };
const MAX_THREADS: usize = 1_024;

static SIGNAL: LazyLock<Option<c_int>> = LazyLock::new(claim_signal);

/// A signal carries an index into this table and no pointer, because it may outlive its timer.
/// The handler only ever tries a lock.
static RECEIVERS: [Mutex<Option<Receiver>>; MAX_THREADS] =
    [const { Mutex::new(None) }; MAX_THREADS];

struct Receiver {
    thread: ThreadId,
    receive: Box<dyn FnMut(&Registers) + Send>,
}

fn receiver(index: usize) -> MutexGuard<'static, Option<Receiver>> {
    RECEIVERS[index].lock().unwrap_or_else(PoisonError::into_inner)
}

/// Once this has been dropped, its function is not running and never will again.
pub(crate) struct CpuTimer {
    /// A `timer_t`, which is an id although it is declared as a pointer.
    id: usize,
    index: usize,
    process: u32,
}

impl CpuTimer {
    /// Has `thread` call `receive` in a signal handler after each `period` of its CPU time.
    pub fn start(
        thread: ThreadId,
        period: u64,
        receive: impl FnMut(&Registers) + Send + 'static,
    ) -> io::Result<Self> {
        if kernel_version().is_none_or(|version| version < FIRST_SAFE_KERNEL) {
            let (major, minor) = FIRST_SAFE_KERNEL;
            return Err(io::Error::other(format!("that takes Linux {major}.{minor} or later")));
        }
        let signal = SIGNAL.filter(|&signal| is_ours(signal));
        let signal = signal.ok_or_else(|| io::Error::other("no real-time signal is free"))?;
        let mut places = RECEIVERS.iter().enumerate();
        let (index, mut place) = places
            .find_map(|(index, place)| {
                Some((index, place.try_lock().ok().filter(|held| held.is_none())?))
            })
            .ok_or_else(|| io::Error::other("the process has too many loops"))?;

        let mut id = ptr::null_mut();
        let period = libc::timespec { tv_sec: 0, tv_nsec: period as _ };
        let setting = libc::itimerspec { it_value: period, it_interval: period };
        // SAFETY: all zeros is a valid `sigevent`, and the pointers are to live locals.
        unsafe {
            let mut event: libc::sigevent = mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_signo = signal;
            event.sigev_notify_thread_id = thread.0;
            event.sigev_value.sival_ptr = index as *mut c_void;
            if libc::timer_create(lagtrace_recorder::cpu_clock(thread.0), &mut event, &mut id) != 0
            {
                return Err(io::Error::last_os_error());
            }
            libc::timer_settime(id, 0, &setting, ptr::null_mut());
        }
        *place = Some(Receiver { thread, receive: Box::new(receive) });
        Ok(Self { id: id as usize, index, process: std::process::id() })
    }

    /// False once the program has installed a handler of its own in the place of ours.
    pub fn has_its_signal(&self) -> bool {
        SIGNAL.is_some_and(is_ours)
    }
}

impl Drop for CpuTimer {
    fn drop(&mut self) {
        // A forked child inherits no timers, so there the id may be one of the program's.
        if self.process == std::process::id() {
            // SAFETY: the timer was created in `start` and is deleted only here.
            unsafe { libc::timer_delete(self.id as _) };
            *receiver(self.index) = None;
        }
    }
}

fn kernel_version() -> Option<(u32, u32)> {
    // SAFETY: all zeros is a valid `utsname`, whose texts the call leaves terminated.
    let release = unsafe {
        let mut names: libc::utsname = mem::zeroed();
        libc::uname(&mut names);
        CStr::from_ptr(names.release.as_ptr()).to_string_lossy().into_owned()
    };
    let mut numbers =
        release.split(|c: char| !c.is_ascii_digit()).map(|digits| digits.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

fn handler_of(signal: c_int) -> Option<libc::sighandler_t> {
    // SAFETY: all zeros is a valid `sigaction`, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        (libc::sigaction(signal, ptr::null(), &mut action) == 0).then_some(action.sa_sigaction)
    }
}

fn is_ours(signal: c_int) -> bool {
    handler_of(signal) == Some(on_signal as *const () as usize)
}

/// Installs the handler on a real-time signal that has none. Programs count theirs from
/// `SIGRTMIN`, and tools such as Valgrind take the very last, so the search starts below those.
fn claim_signal() -> Option<c_int> {
    let mut signals = (libc::SIGRTMIN()..libc::SIGRTMAX() - 4).rev();
    let signal = signals.find(|&signal| handler_of(signal) == Some(libc::SIG_DFL))?;
    // SAFETY: all zeros is a valid `sigaction`, and `on_signal` is async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        // Go requires `SA_ONSTACK` of every handler in a process that calls into it.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        // That stack is small, so no other handler may pile on top of this one.
        libc::sigfillset(&mut action.sa_mask);
        (libc::sigaction(signal, &action, ptr::null_mut()) == 0).then_some(signal)
    }
}

extern "C" fn on_signal(_: c_int, info: &libc::siginfo_t, context: &libc::ucontext_t) {
    if info.si_code != libc::SI_TIMER {
        return;
    }
    // SAFETY: a timer's signal has a value.
    let index = unsafe { info.si_value() }.sival_ptr as usize;
    keeping_errno(|| {
        if let Some(Ok(mut place)) = RECEIVERS.get(index).map(Mutex::try_lock)
            && let Some(receiver) = place.as_mut()
            && receiver.thread == ThreadId::current()
        {
            (receiver.receive)(&crate::processor::linux::interrupted(context));
        }
    });
}
