#![allow(unsafe_code)]

use std::net::UdpSocket;
use std::os::fd::{FromRawFd, RawFd};

/// The option changes nothing for a program that reads with `read` or `recv`.
fn ask_for_timestamps(socket: RawFd) -> bool {
    let (on, length): (libc::c_int, _) = (1, size_of::<libc::c_int>() as libc::socklen_t);
    // SAFETY: the pointer is to a live `c_int`, of that length.
    unsafe {
        libc::setsockopt(
            socket,
            libc::SOL_SOCKET,
            libc::SO_TIMESTAMPNS,
            (&raw const on).cast(),
            length,
        ) == 0
    }
}

/// A socket that is bound to nothing, and only asks for time stamps.
pub fn stamping_socket() -> Option<UdpSocket> {
    // SAFETY: the call takes no pointer.
    let socket = unsafe { libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0) };
    // SAFETY: the file is new, and has no other owner.
    (socket >= 0)
        .then(|| unsafe { UdpSocket::from_raw_fd(socket) })
        .filter(|_| ask_for_timestamps(socket))
}

/// The nanoseconds since 1970 at which the first unread byte arrived. The byte stays unread.
pub fn peek_timestamp(socket: RawFd) -> Option<u64> {
    match peek(socket)? {
        None if ask_for_timestamps(socket) => peek(socket)?,
        stamp => stamp,
    }
}

/// `None` if there is nothing to read, and `Some(None)` if it has no stamp.
fn peek(socket: RawFd) -> Option<Option<u64>> {
    let (mut byte, mut control) = (0u8, [0usize; 8]);
    let mut part = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: zeros are a valid `msghdr`, its buffers are live and have the stated lengths, and the
    // kernel puts a `timespec` in a control message of this type.
    unsafe {
        let mut message: libc::msghdr = std::mem::zeroed();
        (message.msg_iov, message.msg_iovlen) = (&raw mut part, 1);
        (message.msg_control, message.msg_controllen) =
            (control.as_mut_ptr().cast(), size_of_val(&control) as _);
        if libc::recvmsg(socket, &mut message, libc::MSG_PEEK | libc::MSG_DONTWAIT) <= 0 {
            return None;
        }
        let header = libc::CMSG_FIRSTHDR(&message).as_ref().filter(|header| {
            (header.cmsg_level, header.cmsg_type) == (libc::SOL_SOCKET, libc::SCM_TIMESTAMPNS)
        });
        let time =
            header.map(|header| libc::CMSG_DATA(header).cast::<libc::timespec>().read_unaligned());
        Some(time.map(|time| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64))
    }
}
