//! Takes the JavaScript stack of a thread that is inside native code, where V8 serves no interrupt.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_long, c_void};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use lagtrace_recorder::monotonic;

use super::got::Redirected;
use super::imports::imports;
use super::v8::{Isolate, RawIsolate};

/// Few programs use it, and unhandled it is ignored, so one that arrives after an `exec` does no harm.
const SIGNAL: c_int = libc::SIGURG;
pub const MAX_FRAMES: usize = 128;

/// A signal would cut these calls short, even with `SA_RESTART`. `epoll_pwait` is not among them,
/// because libuv calls it again.
#[rustfmt::skip]
const NEVER_RESTARTED: &[c_long] = {
    use libc::*;
    &[
        SYS_poll, SYS_ppoll, SYS_select, SYS_pselect6, SYS_epoll_wait,
        SYS_nanosleep, SYS_clock_nanosleep, SYS_pause, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
        SYS_semop, SYS_semtimedop, SYS_msgrcv, SYS_msgsnd, SYS_io_getevents,
        SYS_connect, SYS_recvfrom, SYS_recvmsg, SYS_sendto, SYS_sendmsg,
    ]
};

/// A `v8::RegisterState`.
#[derive(Default)]
#[repr(C)]
pub(super) struct Registers {
    pc: usize,
    sp: usize,
    fp: usize,
    others: [usize; 2],
}

/// Room for a `v8::SampleInfo`.
#[derive(Default)]
#[repr(C)]
pub(super) struct SampleInfo {
    frames: usize,
    others: [usize; 15],
}

imports! {
    Api {
        c"_ZN2v87Isolate14GetStackSampleERKNS_13RegisterStateEPPvmPNS_10SampleInfoE" fn sample(RawIsolate, &Registers, *mut usize, usize, &mut SampleInfo);
    }
}

impl Api {
    /// # Safety
    /// `isolate` must be the calling thread's, and alive.
    unsafe fn walk(&self, isolate: RawIsolate, registers: &Registers, into: &mut [usize]) -> usize {
        let mut info = SampleInfo::default();
        // SAFETY: V8 made this call for signal handlers. It writes no more frames than it is told.
        unsafe { (self.sample)(isolate, registers, into.as_mut_ptr(), into.len(), &mut info) };
        info.frames.min(into.len())
    }
}

/// The code addresses of the JavaScript that has called into native code on this thread.
pub fn callers(isolate: Isolate, into: &mut [usize]) -> &[usize] {
    let sp = (&raw const isolate) as usize;
    let registers = Registers { pc: callers as *const () as usize, sp, ..Registers::default() };
    // SAFETY: an `Isolate` is its thread's. V8 starts from its record of the last exit from JavaScript.
    let count = Api::get().map_or(0, |api| unsafe { api.walk(isolate.raw, &registers, into) });
    &into[..count]
}

/// Code addresses, innermost first.
#[derive(Clone, Copy)]
pub struct Reply {
    pub at: u64,
    count: usize,
    addresses: [usize; MAX_FRAMES],
}

impl Reply {
    pub fn addresses(&self) -> &[usize] {
        &self.addresses[..self.count]
    }
}

static SIGNALS_ANSWERED: AtomicUsize = AtomicUsize::new(0);

/// Changes when the probe's signal has interrupted a thread.
#[inline]
pub(super) fn signals_answered() -> usize {
    SIGNALS_ANSWERED.load(Ordering::Relaxed)
}

const IDLE: u8 = 0;
const ASKED: u8 = 1;
const ANSWERED: u8 = 2;

struct Mailbox {
    state: AtomicU8,
    isolate: RawIsolate,
    api: &'static Api,
    /// The handler's while the state is `ASKED`, and the owner's otherwise.
    reply: UnsafeCell<Reply>,
}

/// What a thread is doing, as the kernel sees it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Running,
    Blocked,
    /// Blocked in a call that a signal would disturb.
    Asleep,
}

/// Signals one loop's thread. It must be dropped on that thread, while the isolate lives.
pub struct Signaller {
    thread: libc::pthread_t,
    system_call: File,
    mailbox: &'static Mailbox,
    _writes: [Redirected; 2],
}

// SAFETY: the mailbox's state orders all access to it, and the isolate is used only by the handler.
unsafe impl Send for Signaller {}

impl Signaller {
    pub fn for_this_thread(isolate: Isolate) -> Option<Self> {
        let system_call = File::open("/proc/thread-self/syscall").ok()?;
        let _writes = super::writes::protect()?;
        let reply = Reply { at: 0, count: 0, addresses: [0; MAX_FRAMES] }.into();
        let mailbox = Mailbox { state: IDLE.into(), isolate: isolate.raw, api: Api::get()?, reply };
        // SAFETY: the call has no precondition.
        let thread = unsafe { libc::pthread_self() };
        Some(Self { thread, system_call, mailbox: Box::leak(Box::new(mailbox)), _writes })
    }

    pub fn activity(&self) -> Activity {
        let mut line = [0; 16];
        let length = self.system_call.read_at(&mut line, 0).unwrap_or(0);
        let word = str::from_utf8(&line[..length]).ok().and_then(|it| it.split_whitespace().next());
        match word.map(str::parse) {
            Some(Err(_)) => Activity::Running,
            Some(Ok(call)) if !NEVER_RESTARTED.contains(&call) => Activity::Blocked,
            _ => Activity::Asleep,
        }
    }

    /// Asks for a stack, unless an answer is outstanding. False if the program uses the signal itself.
    pub fn ask(&mut self) -> bool {
        if !handler_is_ours() {
            return false;
        }
        if self.mailbox.state.load(Ordering::Acquire) == IDLE {
            self.mailbox.state.store(ASKED, Ordering::Release);
            let value =
                libc::sigval { sival_ptr: std::ptr::from_ref(self.mailbox).cast_mut().cast() };
            // SAFETY: the thread lives as long as `self`, and the mailbox until it has answered.
            unsafe { libc::pthread_sigqueue(self.thread, SIGNAL, value) };
        }
        true
    }

    /// Takes the answer, if there is one and `is_wanted` accepts its time.
    pub fn reply_if(&mut self, is_wanted: impl FnOnce(u64) -> bool) -> Option<Reply> {
        let is_answered = self.mailbox.state.load(Ordering::Acquire) == ANSWERED;
        // SAFETY: the handler is done with it.
        let reply = is_answered
            .then(|| unsafe { *self.mailbox.reply.get() })
            .filter(|it| is_wanted(it.at))?;
        self.mailbox.state.store(IDLE, Ordering::Release);
        Some(reply)
    }

    pub fn discard_reply(&mut self) {
        self.reply_if(|_| true);
    }
}

impl Drop for Signaller {
    fn drop(&mut self) {
        // A signal that is still on its way finds an idle mailbox, which is then never freed.
        if self.mailbox.state.swap(IDLE, Ordering::AcqRel) != ASKED {
            // SAFETY: it came from a box, and no signal refers to it.
            drop(unsafe { Box::from_raw(std::ptr::from_ref(self.mailbox).cast_mut()) });
        }
    }
}

/// Installs the handler if the signal is free.
fn handler_is_ours() -> bool {
    let ours = answer as *const () as usize;
    // SAFETY: zeroes are a valid `sigaction`, and the handler has the form that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGNAL, std::ptr::null(), &mut action);
        if action.sa_sigaction != libc::SIG_DFL {
            return action.sa_sigaction == ours;
        }
        (action.sa_sigaction, action.sa_flags) = (ours, libc::SA_SIGINFO | libc::SA_RESTART);
        libc::sigaction(SIGNAL, &action, std::ptr::null_mut()) == 0
    }
}

extern "C" fn answer(_: c_int, info: &libc::siginfo_t, context: *mut c_void) {
    // SAFETY: a queued signal from this process carries a mailbox, whose isolate is this thread's
    // and alive for as long as the state is `ASKED`. The kernel passes the interrupted context.
    super::keeping_errno(|| unsafe {
        if info.si_code != libc::SI_QUEUE || info.si_pid() != libc::getpid() {
            return;
        }
        SIGNALS_ANSWERED.fetch_add(1, Ordering::Relaxed);
        let mailbox = &*info.si_value().sival_ptr.cast::<Mailbox>();
        if mailbox.state.load(Ordering::Acquire) != ASKED {
            return;
        }
        let saved = &(*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
        let [pc, sp, fp] =
            [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP].map(|it| saved[it as usize] as usize);
        let reply = &mut *mailbox.reply.get();
        let registers = Registers { pc, sp, fp, ..Registers::default() };
        reply.count = mailbox.api.walk(mailbox.isolate, &registers, &mut reply.addresses);
        reply.at = monotonic();
        mailbox.state.store(ANSWERED, Ordering::Release);
    });
}
