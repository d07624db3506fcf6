//! What the library does in a process that has loaded it.

#![allow(unsafe_code)]

mod exec;

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering};

use crate::sys::Path;
use crate::{Link, Notice, PROBE};

// Before glibc 2.34 these have a library of their own.
#[cfg_attr(target_env = "gnu", link(name = "dl"))]
unsafe extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dladdr(address: *const c_void, found: &mut [*mut c_char; 4]) -> c_int;
    safe fn dlerror() -> *const c_char;
}

unsafe extern "C" {
    safe fn getpid() -> u32;
    safe fn getppid() -> u32;
    safe fn __errno_location() -> *mut c_int;
}

/// The loader's copy of the path through which it found this library.
static OWN_PATH: AtomicPtr<c_char> = AtomicPtr::new(null_mut());

fn own_path() -> Option<&'static CStr> {
    let path = OWN_PATH.load(Ordering::Relaxed);
    // SAFETY: the loader keeps the name for as long as the library is loaded.
    (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })
}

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
