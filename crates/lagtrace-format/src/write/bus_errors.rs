//! Keeps a segment that loses its disk blocks from killing the program.
//!
//! A store into a mapped page that the file system cannot back raises `SIGBUS`. Reserving blocks
//! does not rule that out: ZFS, a btrfs snapshot and NFS need new room when a page is written again,
//! and anyone may truncate the file. So a handler puts plain memory under such a page, the store goes
//! on, and the writer gives up at its next look. Every other `SIGBUS` goes where it would have gone.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

/// One mapping. The slots form a list that only grows, so that the handler needs no lock.
#[derive(Default)]
struct Slot {
    start: AtomicUsize,
    end: AtomicUsize,
    has_tripped: AtomicBool,
    next: OnceLock<Box<Slot>>,
}

static FIRST: OnceLock<Box<Slot>> = OnceLock::new();

/// Protects one mapping while it exists.
pub struct Guard(&'static Slot);

impl Guard {
    pub fn new(mapped: Range<*const u8>) -> Self {
        let mut slot: &Slot = FIRST.get_or_init(|| {
            #[cfg(target_os = "linux")]
            handler::install();
            Box::default()
        });
        while slot.start.compare_exchange(0, mapped.start as usize, SeqCst, SeqCst).is_err() {
            slot = slot.next.get_or_init(Box::default);
        }
        slot.has_tripped.store(false, SeqCst);
        slot.end.store(mapped.end as usize, SeqCst);
        Self(slot)
    }

    /// Whether something that was stored has not reached the file.
    pub fn has_tripped(&self) -> bool {
        self.0.has_tripped.load(SeqCst)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.end.store(0, SeqCst);
        self.0.start.store(0, SeqCst);
    }
}

#[cfg(target_os = "linux")]
mod handler {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;

    use super::*;

    static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

    pub fn install() {
        // SAFETY: zeros are a valid `sigaction`, and the handler has the signature that the flags say.
        unsafe {
            let (mut action, mut previous): (libc::sigaction, _) = std::mem::zeroed();
            libc::sigaction(libc::SIGBUS, null_mut(), &mut previous);
            PREVIOUS.get_or_init(|| previous);
            action.sa_sigaction = on_bus_error as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
            libc::sigaction(libc::SIGBUS, &action, null_mut());
        }
    }

    unsafe extern "C" fn on_bus_error(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel passes a valid `siginfo_t`, and these calls are safe in a handler.
        unsafe {
            let is_fault = (*info).si_code > 0;
            if is_fault && rescue((*info).si_addr() as usize) {
                return;
            }
            // A fault comes again when the handler returns. A signal that was sent does not.
            PREVIOUS.get().map(|previous| libc::sigaction(libc::SIGBUS, previous, null_mut()));
            if !is_fault {
                libc::raise(libc::SIGBUS);
            }
        }
    }

    fn rescue(address: usize) -> bool {
        let mut slots = std::iter::successors(FIRST.get(), |slot| slot.next.get());
        let holds =
            |slot: &Slot| (slot.start.load(SeqCst)..slot.end.load(SeqCst)).contains(&address);
        let Some(slot) = slots.find(|slot| holds(slot)) else { return false };
        slot.has_tripped.store(true, SeqCst);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        // SAFETY: the pages are the rest of a segment's mapping, which nothing but its writer uses.
        unsafe {
            let page = address - address % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let (length, access) =
                (slot.end.load(SeqCst) - page, libc::PROT_READ | libc::PROT_WRITE);
            libc::mmap(page as *mut _, length, access, flags, -1, 0) != libc::MAP_FAILED
        }
    }
}
