//! Tells lagtrace that a process runs unrecorded.

use crate::Link;
use crate::sys::{self, Text};

/// When lagtrace is gone, nobody merges the lines of the trace's file, so it ends at this size.
const MAX_FILE_BYTES: i64 = 64 << 10;
/// The most bytes of a program's name, or of a reason.
const MAX_FIELD_BYTES: usize = 400;

/// That a process runs unrecorded.
pub struct Notice<'a> {
    /// Its id, or 0 if it has none yet.
    pub pid: u32,
    /// The process that started it.
    pub parent: u32,
    /// Its [`program`](crate::program).
    pub program: &'a [u8],
    /// Words to follow "because".
    pub reason: &'a str,
}

impl Notice<'_> {
    /// The most bytes that one takes.
    pub const MAX_BYTES: usize = 1024;

    /// Sends the password and a line of the trace's list of unrecorded processes. A process of
    /// another user, or with other mounts, still reaches the socket. It never waits.
    pub fn send(&self, link: Link) {
        let mut message = Text::<{ Notice::MAX_BYTES }>::of(&[link.password(), b"1\t"]);
        for number in [self.pid, self.parent] {
            message.push_number(number);
            message.push(b"\t");
        }
        for (field, end) in [(self.program, b"\t"), (self.reason.as_bytes(), b"\n")] {
            for &byte in field.iter().take(MAX_FIELD_BYTES) {
                message.push(&[if byte.is_ascii_control() { b' ' } else { byte }]);
            }
            message.push(end);
        }
        if !sys::send_datagram(link.socket(), message.bytes()) {
            let list = [link.stem(), Link::TRACE_ENDING.as_bytes(), b"/kept-unrecorded"];
            let line = &message.bytes()[link.password().len()..];
            sys::append_below(MAX_FILE_BYTES, &sys::Path::of(&list), line);
        }
    }
}
