//! All that depends on the processor. A port adds a file beside these.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(not(target_arch = "aarch64"), path = "x86_64.rs")]
mod particular;

pub(crate) use particular::*;

/// Where a thread stands. Of a blocked thread the kernel tells only `pc` and `sp`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Registers {
    /// The instruction.
    pub pc: usize,
    /// The top of the stack.
    pub sp: usize,
    /// The frame pointer.
    pub fp: Option<usize>,
    /// The return address, on a processor that keeps it in a register.
    pub link: Option<usize>,
    /// All general registers, or zeros.
    pub general: [usize; GENERAL_REGISTERS],
}

impl Registers {
    /// Where the running function returns to, if it has put nothing on the stack yet.
    pub fn return_address_of_leaf(&self) -> Option<usize> {
        let address = self.link.or_else(|| crate::memory::word(self.sp))?;
        Some(without_signature(address as u64) as usize)
    }
}
