//! A copy of a thread's registers and stack, to be unwound later and elsewhere.

use std::sync::atomic::Ordering;

use super::memory;
use crate::sys::StackBase;

/// A deeper stack loses its outer frames.
const MAX_STACK_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Registers {
    pub pc: u64,
    pub sp: u64,
    /// The kernel does not tell this of a blocked thread.
    pub bp: Option<u64>,
}

pub(super) struct Snapshot {
    pub registers: Registers,
    stack_base: StackBase,
    stack: Box<[u8]>,
    filled: usize,
}

impl Snapshot {
    pub fn new(stack_base: StackBase) -> Self {
        let stack = vec![0; MAX_STACK_BYTES].into();
        Self { registers: Registers::default(), stack_base, stack, filled: 0 }
    }

    /// Copies the stack that `registers` describe. May be called from a signal handler.
    pub fn take(&mut self, registers: Registers) {
        let base = self.stack_base.0.load(Ordering::Relaxed);
        // A stack pointer above the base is on some other stack, such as a coroutine's.
        let depth = base.wrapping_sub(registers.sp).min(MAX_STACK_BYTES as u64);
        self.registers = registers;
        self.filled = memory::read(registers.sp, &mut self.stack[..depth as usize]);
    }

    /// The word that was at `address` on the stack.
    pub fn word(&self, address: u64) -> Option<u64> {
        let offset = address.checked_sub(self.registers.sp)? as usize;
        Some(u64::from_ne_bytes(*self.stack[..self.filled].get(offset..)?.first_chunk()?))
    }
}
