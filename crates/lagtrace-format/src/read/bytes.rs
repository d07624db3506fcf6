//! Reads the numbers and texts that records are made of. `None` means that the bytes make no sense.

use std::borrow::Cow;

use crate::layout::{MAX_TEXT_BYTES, TICK};

/// About 140 years in ticks. No sum of two times below it overflows, even in nanoseconds.
pub const MAX_TIME: u64 = (1 << 62) / TICK;

pub struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    #[inline(always)]
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// The lengths of durations vary at random, so the usual ones are read without a branch.
    #[inline(always)]
    pub fn number(&mut self) -> Option<u64> {
        const CONTINUES: u32 = 0x8080_8080;
        if let Some(&bytes) = self.0.first_chunk()
            && let word = u32::from_le_bytes(bytes)
            && let ends @ 1.. = !word & CONTINUES
        {
            self.0 = &self.0[ends.trailing_zeros() as usize / 8 + 1..];
            let digits = word & (ends ^ (ends - 1)) & !CONTINUES;
            let pairs = digits & 0x007f_007f | (digits & 0x7f00_7f00) >> 1;
            return Some((pairs & 0x3fff | pairs >> 16 << 14).into());
        }
        let (number, rest) = long_number(self.0)?;
        self.0 = rest;
        Some(number)
    }

    pub fn small(&mut self) -> Option<u32> {
        self.number()?.try_into().ok()
    }

    pub fn ticks(&mut self) -> Option<u64> {
        self.number().filter(|&ticks| ticks < MAX_TIME)
    }

    pub fn text(&mut self) -> Option<Cow<'a, str>> {
        let length =
            self.small().map(|bytes| bytes as usize).filter(|&bytes| bytes <= MAX_TEXT_BYTES)?;
        Some(String::from_utf8_lossy(self.0.split_off(..length)?))
    }

    /// The fields of a sized record.
    #[inline(always)]
    pub fn sized(&mut self) -> Option<Self> {
        let length =
            usize::try_from(self.number()?).ok().filter(|&bytes| bytes <= MAX_TEXT_BYTES)?;
        self.0.split_off(..length).map(Bytes)
    }

    #[inline(always)]
    pub fn one_of<T: Copy>(&mut self, table: &[T]) -> Option<T> {
        table.get(self.number()? as usize).copied()
    }

    pub fn maybe_one_of<T: Copy>(&mut self, table: &[T]) -> Option<Option<T>> {
        optional(table, self.number()?)
    }
}

/// The number that `bytes` begin with, and what follows it.
#[inline(never)]
fn long_number(mut bytes: &[u8]) -> Option<(u64, &[u8])> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let &byte = bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some((number, bytes));
        }
    }
    None
}

/// Looks up a number that is 0 for nothing and otherwise counts from 1.
pub fn optional<T: Copy>(table: &[T], number: u64) -> Option<Option<T>> {
    match number.checked_sub(1) {
        Some(index) => table.get(index as usize).map(|&found| Some(found)),
        None => Some(None),
    }
}
