#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, Once};
use std::thread::JoinHandle;

pub const CAN_RECORD: bool = true;

fn read_clock(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    let status = unsafe { libc::clock_gettime(clock, &mut time) };
    (status == 0).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// Nanoseconds on the system's monotonic clock, the one that traces use. Any thread may call it,
/// and so may a signal handler.
pub fn monotonic() -> u64 {
    read_clock(libc::CLOCK_MONOTONIC).unwrap_or_default()
}

pub fn process_cpu_time() -> u64 {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID).unwrap_or_default()
}

#[inline(always)]
pub fn cycles() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    0
}

/// Whether the kernel trusts the cycle counter enough to keep time by it.
pub fn cycles_are_steady() -> bool {
    static STEADY: LazyLock<bool> = LazyLock::new(|| {
        let sources = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
        let sources = std::fs::read_to_string(sources).unwrap_or_default();
        cfg!(target_arch = "x86_64") && sources.split_whitespace().any(|name| name == "tsc")
    });
    *STEADY
}

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the length is less than the buffer's, so the name stays terminated.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between this process and the one that called [`count_forks`].
#[inline(always)]
pub fn forks() -> u32 {
    FORKS.load(Relaxed)
}

pub fn count_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }
    static REGISTER: Once = Once::new();
    // SAFETY: the handler only changes an atomic, which is allowed after a fork.
    REGISTER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
}

/// Has `handler` called when the process exits, before the handlers that were added earlier.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function, and libc calls it before it unloads its library.
    unsafe { libc::atexit(handler) };
}

/// Starts a thread that never receives a signal meant for the program.
pub fn spawn_without_signals(
    name: &str,
    run: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` fills `all` before it is read. A new thread inherits the mask.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        // The kernel kills a process whose fault is blocked, and the writer can recover from this one.
        libc::sigdelset(all.as_mut_ptr(), libc::SIGBUS);
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let thread = std::thread::Builder::new().name(name.to_owned()).spawn(run);
    // SAFETY: the call above filled `before`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    thread
}

/// The kernel's number for the calling thread. A signal handler may ask.
pub fn thread_number() -> i32 {
    // SAFETY: the call has no precondition. Old C libraries have no wrapper for it.
    unsafe { libc::syscall(libc::SYS_gettid) as i32 }
}

/// What `pthread_getcpuclockid` gives, which needs a handle that only the thread's maker has.
pub fn cpu_clock(thread_number: i32) -> libc::clockid_t {
    const SCHEDULERS_COUNT_FOR_A_THREAD: libc::clockid_t = 6;
    (!thread_number << 3) | SCHEDULERS_COUNT_FOR_A_THREAD
}

/// 0 once the thread has ended. A signal handler may ask.
pub fn thread_cpu_time(thread_number: i32) -> u64 {
    read_clock(cpu_clock(thread_number)).unwrap_or_default()
}

/// Opens one of the files in `/proc` of a thread of this process.
///
/// The `procfs` crate would open it anew for each reading, which a process that has dropped root may
/// not, and would add its weight to every recorded program.
pub fn open_thread_file(number: i32, name: &str) -> io::Result<File> {
    // `/proc` may number threads as another PID namespace does.
    if number == thread_number() {
        File::open(format!("/proc/thread-self/{name}"))
    } else {
        File::open(format!("/proc/self/task/{number}/{name}"))
    }
}

/// The scheduler's accounts for one thread, readable from any other.
pub struct Thread {
    cpu_clock: libc::clockid_t,
    schedstat: Option<File>,
}

impl Thread {
    pub fn current() -> Option<Self> {
        Self::numbered(thread_number())
    }

    pub fn numbered(number: i32) -> Option<Self> {
        let schedstat = open_thread_file(number, "schedstat");
        let thread = Self { cpu_clock: cpu_clock(number), schedstat: schedstat.ok() };
        thread.cpu_time().map(|_| thread)
    }

    pub fn cpu_time(&self) -> Option<u64> {
        read_clock(self.cpu_clock)
    }

    /// The time it has spent waiting for a CPU. It stays 0 on a kernel that does not count it.
    pub fn runnable_time(&self) -> u64 {
        let read = || {
            let mut line = [0; 64];
            let length = self.schedstat.as_ref()?.read_at(&mut line, 0).ok()?;
            str::from_utf8(&line[..length]).ok()?.split(' ').nth(1)?.parse().ok()
        };
        read().unwrap_or(0)
    }
}
