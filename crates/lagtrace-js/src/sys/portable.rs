//! Elsewhere programs run, with no sampled stacks.
#![allow(unsafe_code)]

use std::io;

use super::REPORT_WORDS;

pub enum Interrupter {}

impl Interrupter {
    pub fn for_this_thread(
        _: impl Fn(&[usize], &mut [usize; REPORT_WORDS]) -> Option<usize>,
    ) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn interrupt(&self) -> Option<(u64, Vec<usize>)> {
        match *self {}
    }
}

/// # Safety
///
/// As on Linux.
pub unsafe fn copy_if_mapped(_from: usize, _to: *mut u8, _length: usize) -> bool {
    false
}

pub fn resident_bytes() -> Option<usize> {
    None
}
