//! Where a thread stands.

const GENERAL_REGISTERS: usize = if cfg!(target_arch = "aarch64") { 31 } else { 16 };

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
