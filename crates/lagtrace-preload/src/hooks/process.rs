//! The process that has loaded the library, and its loader.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering};

// Before glibc 2.34 these have a library of their own.
#[cfg_attr(target_env = "gnu", link(name = "dl"))]
unsafe extern "C" {
    pub fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    pub fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    pub fn dladdr(address: *const c_void, found: &mut [*mut c_char; 4]) -> c_int;
    pub safe fn dlerror() -> *const c_char;
}

unsafe extern "C" {
    pub fn getenv(name: *const c_char) -> *mut c_char;
    pub safe fn getpid() -> u32;
    pub safe fn getppid() -> u32;
    pub safe fn __errno_location() -> *mut c_int;
}

/// The loader's copy of the path through which it found this library.
pub static OWN_PATH: AtomicPtr<c_char> = AtomicPtr::new(null_mut());

pub fn own_path() -> Option<&'static CStr> {
    let path = OWN_PATH.load(Ordering::Relaxed);
    // SAFETY: the loader keeps the name for as long as the library is loaded.
    (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })
}
