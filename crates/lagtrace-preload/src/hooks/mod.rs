//! What the library does in a process that has loaded it.

#![allow(unsafe_code)]

mod exec;
mod process;

use core::ffi::{c_char, c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering;

use self::process::*;
use crate::sys::Path;
use crate::{Link, Notice, PROBE, TOKIO_PROBE, TOKIO_VARIABLE};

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
            load_node_probe();
        } else {
            load_tokio_probe();
        }
        // The program must not find the traces of our look-ups.
        dlerror();
        *__errno_location() = errno;
    }
}

fn load_node_probe() {
    let Some(path) = own_path() else { return };
    let reason = "it cannot load the probe, which may be built for another C library";
    if let Some(link) = enter(PROBE, path.as_ptr()).err().flatten() {
        Notice { pid: getpid(), parent: getppid(), program: b"node", reason }.send(link);
    }
}

fn load_tokio_probe() {
    // SAFETY: the name is terminated, and a variable's value may be shortened where it is.
    unsafe {
        let plan = getenv(Path::of(&[TOKIO_VARIABLE.as_bytes()]).as_ptr());
        if !plan.is_null() && *plan != 0 {
            // If this fails, nothing is recorded, and lagtrace says so.
            let _ = enter(TOKIO_PROBE, plan);
            // It is not meant for the programs that this one starts.
            *plan = 0;
        }
    }
}

/// Loads a probe and calls it. The error has the link, if this library was found by one.
fn enter(name: &str, argument: *const c_char) -> Result<(), Option<Link<'static>>> {
    const BIND_NOW: c_int = 2;
    let link = own_path().and_then(|path| Link::parse(path.to_bytes())).ok_or(None)?;
    let probe = Path::of(&[link.probe_folder(), name.as_bytes()]);
    // SAFETY: the names are terminated, and a probe's function has this signature.
    let enter = unsafe {
        let probe = dlopen(probe.as_ptr(), BIND_NOW);
        let enter = if probe.is_null() { probe } else { dlsym(probe, c"lagtrace_enter".as_ptr()) };
        core::mem::transmute::<*mut c_void, Option<extern "C" fn(*const c_char)>>(enter)
    };
    enter.map(|enter| enter(argument)).ok_or(Some(link))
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
