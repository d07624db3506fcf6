//! x86-64.

pub use framehop::x86_64::{
    CacheX86_64 as UnwindCache, UnwindRegsX86_64 as UnwindRegisters, UnwinderX86_64 as UnwindTables,
};

use super::registers::Registers;
use crate::{Module, memory};

/// Optimised code uses the frame pointer's register for other things.
pub const EVERY_FRAME_HAS_A_RECORD: bool = false;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub mod linux {
    use super::Registers;

    /// `R_X86_64_GLOB_DAT` and `R_X86_64_JUMP_SLOT`.
    pub const IMPORT_RELOCATIONS: [u32; 2] = [6, 7];
    pub const RELATIVE_RELOCATION: u32 = 8;

    pub fn interrupted(context: &libc::ucontext_t) -> Registers {
        let register = |index: libc::c_int| context.uc_mcontext.gregs[index as usize] as usize;
        Registers {
            pc: register(libc::REG_RIP),
            sp: register(libc::REG_RSP),
            fp: Some(register(libc::REG_RBP)),
            link: None,
            general: std::array::from_fn(|index| register(index as libc::c_int)),
        }
    }
}

pub fn unwind_registers(registers: &Registers, fp: u64) -> UnwindRegisters {
    UnwindRegisters::new(registers.pc as u64, registers.sp as u64, fp)
}

pub fn frame_pointer(registers: &UnwindRegisters) -> u64 {
    registers.bp()
}

pub fn set_frame_pointer(registers: &mut UnwindRegisters, fp: u64) {
    registers.set_bp(fp);
}

pub fn without_signature(return_address: u64) -> u64 {
    return_address
}

/// How far the function around `address` keeps its stack pointer below its frame pointer, going
/// by the nearest prologue before it.
pub fn frame_size(address: usize) -> Option<u64> {
    const PUSH_BP_MOV_BP_SP: [u8; 4] = [0x55, 0x48, 0x89, 0xe5];
    const LONGEST_FUNCTION: usize = 16 << 10;
    let code_start = Module::at(address)?.segment_at(address)?.addresses.start;
    let code = memory::copy(address.saturating_sub(LONGEST_FUNCTION).max(code_start)..address);
    let start = code.windows(4).rposition(|bytes| bytes == PUSH_BP_MOV_BP_SP)?;
    let (mut rest, mut size) = (&code[start + PUSH_BP_MOV_BP_SP.len()..], 0);
    loop {
        let (bytes, after) = match rest {
            // push
            [0x50..=0x57, after @ ..] | [0x41, 0x50..=0x57, after @ ..] => (8, after),
            // sub rsp, with a short or a long operand
            [0x48, 0x83, 0xec, bytes, after @ ..] => (u64::from(*bytes), after),
            [0x48, 0x81, 0xec, a, b, c, d, after @ ..] => {
                (u32::from_le_bytes([*a, *b, *c, *d]).into(), after)
            }
            _ => return Some(size),
        };
        (rest, size) = (after, size + bytes);
    }
}
