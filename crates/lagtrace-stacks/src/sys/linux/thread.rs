//! Looks at another thread of this process, without waking it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::Registers;

/// A thread of this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub(super) libc::pid_t);

impl ThreadId {
    /// The calling thread.
    pub fn current() -> Self {
        // SAFETY: the call has no precondition. Old C libraries have no wrapper for it.
        Self(unsafe { libc::syscall(libc::SYS_gettid) } as libc::pid_t)
    }

    /// What `pthread_getcpuclockid` gives, which needs a handle that only the thread's maker has.
    pub(super) fn cpu_clock(self) -> libc::clockid_t {
        const SCHEDULERS_COUNT_FOR_A_THREAD: libc::clockid_t = 6;
        (!self.0 << 3) | SCHEDULERS_COUNT_FOR_A_THREAD
    }

    /// 0 once the thread has ended. A signal handler may call it.
    pub(crate) fn cpu_time(self) -> u64 {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a live `timespec`.
        unsafe { libc::clock_gettime(self.cpu_clock(), &mut time) };
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    }

    /// `/proc` may number threads as another PID namespace does, so a thread's own is asked for by name.
    fn open(self, name: &str) -> io::Result<File> {
        if self == Self::current() {
            File::open(format!("/proc/thread-self/{name}"))
        } else {
            File::open(format!("/proc/self/task/{}/{name}", self.0))
        }
    }
}

/// Finds where a thread stands while it is blocked in the kernel.
pub(crate) struct BlockedThread {
    /// Holds "running", or a line that ends with the stack pointer and the program counter. It
    /// stays open, because a process that drops root cannot open it again. No library reads it.
    system_call: File,
}

impl BlockedThread {
    pub fn new(thread: ThreadId) -> io::Result<Self> {
        let system_call = thread.open("syscall")?;
        system_call.read_at(&mut [0], 0)?;
        Ok(Self { system_call })
    }

    /// `None` if the thread is running, or is ready to.
    pub fn registers(&self) -> Option<Registers> {
        let mut line = [0; 256];
        let length = self.system_call.read_at(&mut line, 0).ok()?;
        let mut fields = str::from_utf8(&line[..length]).ok()?.split_whitespace().rev();
        let mut address = || usize::from_str_radix(fields.next()?.strip_prefix("0x")?, 16).ok();
        Some(Registers { pc: address()?, sp: address()?, ..Registers::default() })
    }
}
