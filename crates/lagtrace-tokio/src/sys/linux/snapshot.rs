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

pub(crate) struct Snapshot {
    pub(super) registers: Registers,
    stack: Vec<u8>,
}

impl Snapshot {
    /// The word that was at `address` on the stack.
    pub(super) fn word(&self, address: u64) -> Option<u64> {
        let offset = address.checked_sub(self.registers.sp)? as usize;
        Some(u64::from_ne_bytes(*self.stack.get(offset..)?.first_chunk()?))
    }
}

/// Room for one snapshot, since a signal handler cannot allocate.
pub(super) struct SnapshotBuffer {
    stack_base: StackBase,
    registers: Registers,
    stack: Box<[u8]>,
    filled: usize,
}

impl SnapshotBuffer {
    pub fn new(stack_base: StackBase) -> Self {
        let stack = vec![0; MAX_STACK_BYTES].into();
        Self { stack_base, registers: Registers::default(), stack, filled: 0 }
    }

    /// Copies the stack that `registers` describe. May be called from a signal handler.
    pub fn fill(&mut self, registers: Registers) {
        let base = self.stack_base.0.load(Ordering::Relaxed);
        // A stack pointer above the base is on some other stack, such as a coroutine's.
        let depth = base.wrapping_sub(registers.sp).min(MAX_STACK_BYTES as u64);
        self.registers = registers;
        self.filled = memory::read(registers.sp, &mut self.stack[..depth as usize]);
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot { registers: self.registers, stack: self.stack[..self.filled].to_vec() }
    }
}
