//! A copy of a thread's registers and stack, to be unwound later and elsewhere.

use crate::{Registers, memory};

/// The top of a native stack.
pub struct Snapshot {
    pub(crate) registers: Registers,
    stack: Box<[u8]>,
    filled: usize,
}

impl Snapshot {
    /// Room for this many bytes. A deeper stack loses its outer frames.
    pub fn with_room(bytes: usize) -> Self {
        Self { registers: Registers::default(), stack: vec![0; bytes].into(), filled: 0 }
    }

    /// Copies the stack that `registers` describe, up to `base`. A signal handler may call it.
    pub fn fill(&mut self, registers: &Registers, base: usize) {
        // A stack pointer above the base is on some other stack, such as a coroutine's.
        let depth = base.wrapping_sub(registers.sp).min(self.stack.len());
        self.registers = *registers;
        self.filled = memory::read(registers.sp, &mut self.stack[..depth]);
    }

    /// Makes it hold no stack.
    pub fn clear(&mut self) {
        (self.registers, self.filled) = (Registers::default(), 0);
    }

    /// The word that was at `address` on the stack.
    pub(crate) fn word(&self, address: u64) -> Option<u64> {
        let offset = (address as usize).checked_sub(self.registers.sp)?;
        Some(u64::from_ne_bytes(*self.stack[..self.filled].get(offset..)?.first_chunk()?))
    }
}
