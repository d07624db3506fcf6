//! Sees the program read its sockets, which Rust does with `recv`.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::Once;

use lagtrace_stacks::{Module, Redirect, keeping_errno};

use super::answers;

static RECV: Redirect = Redirect::new(c"recv");

/// For the life of the process.
pub(super) fn watch() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        if let Some(executable) = Module::executable_with(watch as *const () as usize) {
            // SAFETY: the hook has the signature of `recv`, and the executable stays loaded.
            std::mem::forget(unsafe { RECV.to(&executable, recv as *const () as usize) });
        }
    });
}

unsafe extern "C" fn recv(socket: c_int, into: *mut c_void, room: usize, flags: c_int) -> isize {
    type Original = unsafe extern "C" fn(c_int, *mut c_void, usize, c_int) -> isize;
    answers::reads(|| {
        keeping_errno(|| {
            has_tcp_bytes(socket).then(|| lagtrace_recorder::first_unread_byte(socket))
        })?
    });
    // SAFETY: it is the function that this one replaced, and the arguments are the caller's.
    unsafe { std::mem::transmute::<usize, Original>(RECV.original())(socket, into, room, flags) }
}

/// A peek at any other socket could take an error, or a passed file, that is the program's.
fn has_tcp_bytes(socket: c_int) -> bool {
    let (mut protocol, mut unread): (c_int, c_int) = (0, 0);
    let mut length = size_of::<c_int>() as libc::socklen_t;
    // SAFETY: both calls write one `c_int` to a live variable.
    unsafe {
        let into = (&raw mut protocol).cast();
        libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PROTOCOL, into, &mut length) == 0
            && protocol == libc::IPPROTO_TCP
            && libc::ioctl(socket, libc::FIONREAD, &mut unread) == 0
            && unread > 0
    }
}
