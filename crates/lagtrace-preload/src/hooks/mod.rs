//! What the library does in a process that has loaded it.

#![allow(unsafe_code)]

mod exec;
mod process;

use core::ffi::{c_char, c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering;

use self::process::*;
use crate::sys::Path;
use crate::{Link, Notice, PROBE};

#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = at_start;

extern "C" fn at_start() {
    let mut found = [null_mut(); 4];
    // SAFETY: the array has the layout of a `Dl_info`, the name is terminated, and `errno` is this
    // thread's.
    unsafe {
        let errno = *__errno_location();
        dladdr(at_start as *const c_void, &mut found);
        OWN_PATH.store(found[0], Ordering::Relaxed);
        exec::find_originals();
        if !dlsym(null_mut(), c"_ZN4node5StartEiPPc".as_ptr()).is_null() {
            load_probe();
        }
        // The program must not find the traces of our look-ups.
        dlerror();
        *__errno_location() = errno;
    }
}

fn load_probe() {
    const BIND_NOW: c_int = 2;
    let Some(path) = own_path() else { return };
    let Some(link) = Link::parse(path.to_bytes()) else { return };
    let probe = Path::of(&[link.probe_folder(), PROBE.as_bytes()]);
    // SAFETY: the names are terminated, and the probe's function has this signature.
    unsafe {
        let probe = dlopen(probe.as_ptr(), BIND_NOW);
        let enter = if probe.is_null() { probe } else { dlsym(probe, c"lagtrace_enter".as_ptr()) };
        match core::mem::transmute::<*mut c_void, Option<extern "C" fn(*const c_char)>>(enter) {
            Some(enter) => enter(path.as_ptr()),
            None => {
                let reason = "it cannot load the probe, which may be built for another C library";
                Notice { pid: getpid(), parent: getppid(), program: b"node", reason }.send(link);
            }
        }
    }
}

/// AddressSanitizer would end a program in which another library comes before its own.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}

#[cfg(preloaded)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
