//! A signal aimed at one thread, and `process_vm_readv` on our own process.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;
use std::{fs, io, mem, ptr, slice};

use super::REPORT_WORDS;

/// The start of `mcontext_t`, where the general registers are.
const REGISTER_WORDS: usize = if cfg!(target_arch = "x86_64") { 16 } else { 32 };

/// A thread that is waiting for a processor or a disk takes the signal late.
const PATIENCE: Duration = Duration::from_millis(50);

type Inspect = dyn Fn(&[usize], &mut [usize; REPORT_WORDS]) -> Option<usize> + Send + Sync;

#[repr(C)]
struct Report {
    at: u64,
    words: [usize; REPORT_WORDS],
}

static HANDLER: OnceLock<(Box<Inspect>, UnixDatagram)> = OnceLock::new();
static PID: LazyLock<libc::pid_t> = LazyLock::new(|| std::process::id().cast_signed());

/// Makes one thread report on itself from a signal handler. A process has at most one.
pub struct Interrupter {
    thread: libc::pid_t,
    reports: UnixDatagram,
}

impl Interrupter {
    /// `inspect` gets the thread's registers, fills in a report and says how many words it has.
    /// It must be safe to run in a signal handler.
    pub fn for_this_thread(
        inspect: impl Fn(&[usize], &mut [usize; REPORT_WORDS]) -> Option<usize> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        // SAFETY: there is room for the one byte. This also sets `PID` before a handler can need it.
        if !unsafe { copy_if_mapped(ptr::from_ref(&PID) as usize, &mut 0, 1) } {
            return Err(io::Error::last_os_error());
        }
        let (reports, outbox) = UnixDatagram::pair()?;
        reports.set_read_timeout(Some(PATIENCE))?;
        HANDLER.set((Box::new(inspect), outbox)).map_err(|_| io::ErrorKind::AlreadyExists)?;
        // SAFETY: zeroes make a valid `sigaction`, and the handler has the form that `SA_SIGINFO` asks for.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = on_signal as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            if libc::sigaction(libc::SIGRTMAX(), &action, ptr::null_mut()) != 0 {
                return Err(io::Error::last_os_error());
            }
            Ok(Self { thread: libc::gettid(), reports })
        }
    }

    /// Waits for the thread's report, and says when it was made.
    pub fn interrupt(&self) -> Option<(u64, Vec<usize>)> {
        let mut bytes = [0; size_of::<Report>()];
        let socket = self.reports.as_raw_fd();
        // SAFETY: the buffer is as long as is said, and the signal has a handler.
        unsafe {
            // A report that came too late may point to code that is gone.
            while libc::recv(socket, bytes.as_mut_ptr().cast(), 1, libc::MSG_DONTWAIT) >= 0 {}
            libc::syscall(libc::SYS_tgkill, *PID, self.thread, libc::SIGRTMAX());
        }
        let length = self.reports.recv(&mut bytes).ok()?;
        let (at, words) = bytes[..length].split_first_chunk()?;
        let words = words.as_chunks().0.iter().copied().map(usize::from_ne_bytes);
        Some((u64::from_ne_bytes(*at), words.collect()))
    }
}

extern "C" fn on_signal(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    let Some((inspect, outbox)) = HANDLER.get() else { return };
    let mut report = Report { at: lagtrace_recorder::monotonic(), words: [0; REPORT_WORDS] };
    // SAFETY: the kernel passes a `ucontext_t`, of which no more than `mcontext_t` is read. `send`
    // is async-signal-safe and stays within `report`, and `errno` is put back.
    unsafe {
        let errno = *libc::__errno_location();
        let machine = &(*context.cast::<libc::ucontext_t>()).uc_mcontext;
        let words = REGISTER_WORDS.min(size_of_val(machine) / size_of::<usize>());
        let registers = slice::from_raw_parts(ptr::from_ref(machine).cast(), words);
        let count = inspect(registers, &mut report.words).unwrap_or(0);
        let length = size_of_val(&report.at) + size_of_val(&report.words[..count]);
        let bytes = ptr::from_ref(&report).cast();
        libc::send(outbox.as_raw_fd(), bytes, length, libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL);
        *libc::__errno_location() = errno;
    }
}

/// Copies from any address, and says whether all of it could be read. Safe in a signal handler.
///
/// # Safety
///
/// `to` must have room for `length` bytes.
pub unsafe fn copy_if_mapped(from: usize, to: *mut u8, length: usize) -> bool {
    let local = libc::iovec { iov_base: to.cast(), iov_len: length };
    let remote = libc::iovec { iov_base: from as *mut c_void, iov_len: length };
    // SAFETY: the caller vouches for `local`, and the kernel checks `remote`.
    unsafe { libc::process_vm_readv(*PID, &local, 1, &remote, 1, 0) == length.cast_signed() }
}

pub fn resident_bytes() -> Option<usize> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<usize>().ok()? * 1024)
}
