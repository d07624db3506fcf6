//! The C library, as far as it may be called between `fork` and `exec`.
//!
//! The declarations hold for glibc and musl, on x86-64 and arm64.

#![allow(unsafe_code)]

use core::ffi::{c_char, c_int};

unsafe extern "C" {
    pub fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    pub safe fn close(file: c_int) -> c_int;
    safe fn lseek(file: c_int, offset: i64, from: c_int) -> i64;
    fn write(file: c_int, bytes: *const u8, count: usize) -> isize;
    safe fn socket(family: c_int, kind: c_int, protocol: c_int) -> c_int;
    fn sendto(
        socket: c_int,
        bytes: *const u8,
        count: usize,
        flags: c_int,
        address: *const u8,
        address_bytes: u32,
    ) -> isize;
}

pub const CLOSE_ON_EXEC: c_int = 0o2_000_000;
pub const NON_BLOCKING: c_int = 0o4000;

/// Bytes on the stack, with a zero after them. What does not fit is cut off.
pub struct Text<const ROOM: usize> {
    room: [u8; ROOM],
    length: usize,
}

pub type Path = Text<1024>;

impl<const ROOM: usize> Text<ROOM> {
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut text = Self { room: [0; ROOM], length: 0 };
        parts.iter().for_each(|part| text.push(part));
        text
    }

    pub fn push(&mut self, bytes: &[u8]) {
        for (slot, byte) in self.room[self.length..ROOM - 1].iter_mut().zip(bytes) {
            *slot = *byte;
            self.length += 1;
        }
    }

    pub fn push_number(&mut self, number: u32) {
        if number >= 10 {
            self.push_number(number / 10);
        }
        self.push(&[b'0' + (number % 10) as u8]);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.room[..self.length]
    }

    pub fn as_ptr(&self) -> *const c_char {
        self.room.as_ptr().cast()
    }
}

/// Whether the abstract socket of that name took the message.
pub fn send_datagram(name: [&[u8]; 2], message: &[u8]) -> bool {
    const UNIX: u16 = 1;
    const DATAGRAM: c_int = 2;
    let address = Text::<110>::of(&[&UNIX.to_ne_bytes(), b"\0", name[0], name[1]]);
    let address = address.bytes();
    let sender = socket(UNIX.into(), DATAGRAM | NON_BLOCKING | CLOSE_ON_EXEC, 0);
    if sender < 0 {
        return false;
    }
    // SAFETY: each pointer comes with its slice's length.
    let sent = unsafe {
        sendto(sender, message.as_ptr(), message.len(), 0, address.as_ptr(), address.len() as u32)
    };
    close(sender);
    sent > 0
}

/// Appends to a private file, unless it has reached the limit.
pub fn append_below(limit: i64, path: &Path, bytes: &[u8]) {
    const WRITE_CREATE_APPEND: c_int = 0o1 | 0o100 | 0o2000;
    const FROM_END: c_int = 2;
    // SAFETY: the path is terminated.
    let file = unsafe { open(path.as_ptr(), WRITE_CREATE_APPEND | CLOSE_ON_EXEC, 0o600) };
    if file < 0 {
        return;
    }
    if lseek(file, 0, FROM_END) < limit {
        // SAFETY: the pointer comes with its slice's length.
        unsafe { write(file, bytes.as_ptr(), bytes.len()) };
    }
    close(file);
}
