//! System errors as JavaScript sees them: a negative number, with libuv's code and wording.

use std::io::{self, ErrorKind};

macro_rules! errors {
    ($($code:ident $text:literal)*) => { &[$((libc::$code, stringify!($code), $text)),*] };
}

const ERRORS: &[(i32, &str, &str)] = errors! {
    EACCES "permission denied"
    EADDRINUSE "address already in use"
    EADDRNOTAVAIL "address not available"
    EAFNOSUPPORT "address family not supported"
    EAGAIN "resource temporarily unavailable"
    EBADF "bad file descriptor"
    EBUSY "resource busy or locked"
    ECANCELED "operation canceled"
    ECONNABORTED "software caused connection abort"
    ECONNREFUSED "connection refused"
    ECONNRESET "connection reset by peer"
    EEXIST "file already exists"
    EFBIG "file too large"
    EHOSTUNREACH "host is unreachable"
    EINVAL "invalid argument"
    EIO "i/o error"
    EISDIR "illegal operation on a directory"
    ELOOP "too many symbolic links encountered"
    EMFILE "too many open files"
    EMLINK "too many links"
    ENAMETOOLONG "name too long"
    ENETUNREACH "network is unreachable"
    ENFILE "file table overflow"
    ENOENT "no such file or directory"
    ENOMEM "not enough memory"
    ENOSPC "no space left on device"
    ENOTCONN "socket is not connected"
    ENOTDIR "not a directory"
    ENOTEMPTY "directory not empty"
    ENOTSUP "operation not supported on socket"
    ENXIO "no such device or address"
    EPERM "operation not permitted"
    EPIPE "broken pipe"
    EROFS "read-only file system"
    ESPIPE "invalid seek"
    ETIMEDOUT "connection timed out"
    ETXTBSY "text file is busy"
    EXDEV "cross-device link not permitted"
};

/// The negative number that stands for `error`.
pub fn of(error: &io::Error) -> i32 {
    -error.raw_os_error().unwrap_or(match error.kind() {
        ErrorKind::Interrupted => libc::ECANCELED,
        ErrorKind::NotConnected => libc::ENOTCONN,
        ErrorKind::InvalidInput => libc::EINVAL,
        _ => libc::EIO,
    })
}

/// The code and the wording of a number from [`of`].
pub fn describe(errno: i32) -> [String; 2] {
    match ERRORS.iter().find(|(number, ..)| *number == -errno) {
        Some((_, code, text)) => [code.to_string(), text.to_string()],
        None => ["UNKNOWN".into(), io::Error::from_raw_os_error(-errno).to_string()],
    }
}
