//! Takes a snapshot of a running thread, with a signal from a timer on its own CPU clock.
//!
//! The kernel checks such a timer only on the thread's way back to user code. Its signal
//! therefore never arrives during a system call, and cannot cause `EINTR`.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering, compiler_fence};
use std::sync::{Arc, LazyLock, Mutex};
use std::{fs, io, mem, ptr};

use super::poll_state;
use super::snapshot::{Registers, Snapshot, SnapshotBuffer};
use crate::sys::StackBase;

/// Earlier kernels fire CPU timers from the clock interrupt, which may be inside a system call.
const FIRST_SAFE_KERNEL: (u32, u32) = (5, 10);

static SIGNAL: LazyLock<Option<c_int>> = LazyLock::new(claim_signal);

thread_local! {
    static MAILBOX: Cell<*const Mailbox> = const { Cell::new(ptr::null()) };
}

/// What the signal handler shares with the watchdog.
struct Mailbox {
    wants_mark: AtomicBool,
    /// Both sides only ever try this lock, so neither waits.
    delivery: Mutex<Delivery>,
}

struct Delivery {
    buffer: SnapshotBuffer,
    /// The budget that was left after the handler marked the poll, if it did.
    mark: Option<u8>,
    fresh: bool,
}

/// Lets the signal handler use a mailbox on this thread, until dropped.
pub(crate) struct Subscription(Arc<Mailbox>, PhantomData<*const ()>);

impl Drop for Subscription {
    fn drop(&mut self) {
        if MAILBOX.get() == Arc::as_ptr(&self.0) {
            MAILBOX.set(ptr::null());
        }
        compiler_fence(Ordering::SeqCst);
    }
}

pub(super) struct CpuTimer {
    /// A `timer_t`, which is an id although it is declared as a pointer.
    id: usize,
    process: u32,
    mailbox: Arc<Mailbox>,
}

impl CpuTimer {
    /// Makes a timer for the calling thread.
    pub fn new(stack_base: StackBase) -> io::Result<(Self, Subscription)> {
        if kernel_version().is_none_or(|version| version < FIRST_SAFE_KERNEL) {
            return Err(io::Error::other("that takes Linux 5.10 or later"));
        }
        let signal = SIGNAL.ok_or_else(|| io::Error::other("no real-time signal is free"))?;
        let mut id = ptr::null_mut();
        // SAFETY: all zeros is a valid `sigevent`, and both pointers are to live locals.
        let status = unsafe {
            let mut event: libc::sigevent = mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_signo = signal;
            event.sigev_notify_thread_id = libc::gettid();
            libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut id)
        };
        if status != 0 {
            return Err(io::Error::last_os_error());
        }
        let delivery =
            Delivery { buffer: SnapshotBuffer::new(stack_base), mark: None, fresh: false };
        let mailbox = Arc::new(Mailbox { wants_mark: false.into(), delivery: delivery.into() });
        MAILBOX.set(Arc::as_ptr(&mailbox));
        let subscription = Subscription(mailbox.clone(), PhantomData);
        Ok((Self { id: id as usize, process: std::process::id(), mailbox }, subscription))
    }

    /// Asks for one snapshot, at the next clock tick that finds the thread running.
    pub fn request(&self, mark_poll: bool) {
        self.mailbox.wants_mark.store(mark_poll, Ordering::Relaxed);
        let after = |tv_nsec| libc::timespec { tv_sec: 0, tv_nsec };
        let once = libc::itimerspec { it_value: after(1), it_interval: after(0) };
        // SAFETY: the timer lives until `drop`.
        unsafe { libc::timer_settime(self.id as _, 0, &once, ptr::null_mut()) };
    }

    /// The snapshot and the mark that have been delivered since the last call.
    pub fn collect(&self) -> Option<(Snapshot, Option<u8>)> {
        let mut delivery = self.mailbox.delivery.try_lock().ok()?;
        mem::take(&mut delivery.fresh).then(|| (delivery.buffer.snapshot(), delivery.mark))
    }
}

impl Drop for CpuTimer {
    fn drop(&mut self) {
        // A forked child inherits no timers, so there the id may be one of the program's.
        if self.process == std::process::id() {
            // SAFETY: the timer was created in `new` and is deleted only here.
            unsafe { libc::timer_delete(self.id as _) };
        }
    }
}

fn kernel_version() -> Option<(u32, u32)> {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").ok()?;
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(|n| n.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

/// Installs the handler on a real-time signal that has none. Programs count theirs from
/// `SIGRTMIN`, and tools such as Valgrind take the very last, so the search starts below those.
fn claim_signal() -> Option<c_int> {
    (libc::SIGRTMIN()..libc::SIGRTMAX() - 4).rev().find(|&signal| {
        // SAFETY: all zeros is a valid `sigaction`, and `on_signal` is async-signal-safe.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            if libc::sigaction(signal, ptr::null(), &mut action) != 0
                || action.sa_sigaction != libc::SIG_DFL
            {
                return false;
            }
            action.sa_sigaction = on_signal as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &action, ptr::null_mut()) == 0
        }
    })
}

extern "C" fn on_signal(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: this thread's `Subscription` clears the pointer before it lets the mailbox go.
    let Some(mailbox) = (unsafe { MAILBOX.get().as_ref() }) else { return };
    let Ok(mut delivery) = mailbox.delivery.try_lock() else { return };
    // SAFETY: with `SA_SIGINFO` the third argument is the interrupted context, and `errno` is
    // this thread's own.
    let (saved, errno) = unsafe {
        ((*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs, &mut *libc::__errno_location())
    };
    let interrupted_errno = *errno;
    let register = |index: c_int| saved[index as usize] as u64;
    delivery.buffer.fill(Registers {
        pc: register(libc::REG_RIP),
        sp: register(libc::REG_RSP),
        bp: Some(register(libc::REG_RBP)),
    });
    delivery.mark =
        mailbox.wants_mark.swap(false, Ordering::Relaxed).then(poll_state::mark).flatten();
    delivery.fresh = true;
    // SAFETY: as above. The write is volatile because the system calls change it unseen.
    unsafe { ptr::write_volatile(errno, interrupted_errno) };
}
