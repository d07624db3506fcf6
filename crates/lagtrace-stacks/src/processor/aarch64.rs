//! arm64.

use framehop::aarch64::PtrAuthMask;
pub use framehop::aarch64::{
    CacheAarch64 as UnwindCache, UnwindRegsAarch64 as UnwindRegisters,
    UnwinderAarch64 as UnwindTables,
};

use super::registers::Registers;

/// The calling convention asks for a chain of frame pointers with return addresses. The tables
/// could not be used for a blocked thread anyway, since its link register is unknown.
pub const EVERY_FRAME_HAS_A_RECORD: bool = true;
/// Pointer authentication keeps its signature in the bits above these.
const ADDRESS_BITS: PtrAuthMask = PtrAuthMask(u64::MAX >> 16);

#[cfg(target_os = "linux")]
pub mod linux {
    use super::Registers;

    /// `R_AARCH64_GLOB_DAT` and `R_AARCH64_JUMP_SLOT`.
    pub const IMPORT_RELOCATIONS: [u32; 2] = [1025, 1026];
    pub const RELATIVE_RELOCATION: u32 = 1027;

    pub fn interrupted(context: &libc::ucontext_t) -> Registers {
        let machine = &context.uc_mcontext;
        let general = machine.regs.map(|register| register as usize);
        let (pc, sp) = (machine.pc as usize, machine.sp as usize);
        Registers { pc, sp, fp: Some(general[29]), link: Some(general[30]), general }
    }
}

pub fn unwind_registers(registers: &Registers, fp: u64) -> UnwindRegisters {
    let link = registers.link.unwrap_or(0) as u64;
    UnwindRegisters::new_with_ptr_auth_mask(ADDRESS_BITS, link, registers.sp as u64, fp)
}

pub fn frame_pointer(registers: &UnwindRegisters) -> u64 {
    registers.fp()
}

pub fn set_frame_pointer(registers: &mut UnwindRegisters, fp: u64) {
    registers.set_fp(fp);
}

pub fn without_signature(return_address: u64) -> u64 {
    ADDRESS_BITS.strip_ptr_auth(return_address)
}

/// Not needed, since [every frame has a record](EVERY_FRAME_HAS_A_RECORD).
pub fn frame_size(_: usize) -> Option<u64> {
    None
}
