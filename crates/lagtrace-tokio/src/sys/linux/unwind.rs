//! Turns a snapshot into code addresses, by the unwind tables that every binary carries.

use std::ops::Range;

use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, FrameAddress, Unwinder as _};

use super::memory;
use super::modules::Module;
use super::snapshot::Snapshot;

/// Stands for the frame pointer of a blocked thread, until a frame is found that has saved it.
const UNKNOWN_BP: u64 = u64::MAX;
/// A guessed frame pointer is believed if it leads through this many callers.
const CONFIRMING_FRAMES: usize = 4;
/// How far the search for a function's start, or for its frame pointer, goes.
const SEARCH_BYTES: u64 = 16 << 10;

#[derive(Default)]
pub(super) struct Unwinder {
    tables: UnwinderX86_64<Vec<u8>>,
    cache: CacheX86_64,
    /// The code that `tables` covers.
    code: Vec<Range<u64>>,
}

#[derive(Clone, Copy)]
struct Cursor {
    address: FrameAddress,
    registers: UnwindRegsX86_64,
}

impl Unwinder {
    /// An address inside each call on the stack, innermost first.
    pub fn unwind(&mut self, snapshot: &Snapshot) -> Vec<u64> {
        let start = snapshot.registers;
        let innermost = Cursor {
            address: FrameAddress::InstructionPointer(start.pc),
            registers: UnwindRegsX86_64::new(start.pc, start.sp, start.bp.unwrap_or(UNKNOWN_BP)),
        };
        self.load_tables(start.pc);
        std::iter::successors(Some(innermost), |&frame| {
            self.caller(snapshot, frame).or_else(|| self.caller_by_guessing_bp(snapshot, frame))
        })
        .map(|frame| frame.address.address_for_lookup())
        .collect()
    }

    fn caller(&mut self, snapshot: &Snapshot, frame: Cursor) -> Option<Cursor> {
        let mut registers = frame.registers;
        let mut read_stack = |address| snapshot.word(address).ok_or(());
        let address = self
            .tables
            .unwind_frame(frame.address, &mut registers, &mut self.cache, &mut read_stack)
            .ok()??;
        (registers.sp() > frame.registers.sp() && self.load_tables(address))
            .then_some(Cursor { address: FrameAddress::from_return_address(address)?, registers })
    }

    /// The standard library addresses its frames through the frame pointer, so nearly every
    /// blocked thread comes here.
    fn caller_by_guessing_bp(&mut self, snapshot: &Snapshot, frame: Cursor) -> Option<Cursor> {
        if frame.registers.bp() != UNKNOWN_BP {
            return None;
        }
        let sp = frame.registers.sp();
        let by_prologue = frame_size(frame.address.address()).map(|size| sp + size);
        by_prologue.into_iter().chain((sp..sp + SEARCH_BYTES).step_by(8)).find_map(|bp| {
            // The return address lies just above what a frame pointer points at.
            snapshot
                .word(bp + 8)
                .filter(|&address| self.is_known_code(address) || Some(bp) == by_prologue)?;
            let mut guess = frame;
            guess.registers.set_bp(bp);
            let caller = self.caller(snapshot, guess)?;
            (1..CONFIRMING_FRAMES).try_fold(caller, |frame, _| self.caller(snapshot, frame))?;
            Some(caller)
        })
    }

    fn is_known_code(&self, address: u64) -> bool {
        self.code.iter().any(|code| code.contains(&address))
    }

    /// Makes sure that the tables for `address` are loaded. False if it is not in any code.
    fn load_tables(&mut self, address: u64) -> bool {
        if self.is_known_code(address) {
            return true;
        }
        let Some(module) = Module::at(address) else { return false };
        let Some(code) = module.segment_at(address).filter(|segment| segment.executable) else {
            return false;
        };
        let sections = unwind_sections(&module).unwrap_or_default();
        self.tables.add_module(framehop::Module::new(
            String::new(),
            code.addresses.clone(),
            module.bias,
            sections,
        ));
        self.code.push(code.addresses.clone());
        true
    }
}

/// Copies the tables, since a library can be unloaded at any time.
fn unwind_sections(module: &Module) -> Option<ExplicitModuleSectionInfo<Vec<u8>>> {
    const RELATIVE_I32: u8 = 0x1b;
    let header = module.eh_frame_hdr.clone()?;
    let [_version, RELATIVE_I32, _, _, offset @ ..] = memory::read_array::<8>(header.start)? else {
        return None;
    };
    let start = (header.start + 4).wrapping_add_signed(i32::from_ne_bytes(offset).into());
    // Only the file knows the section's length. The rest of its segment does no harm.
    let frames = start..module.segment_at(start)?.addresses.end;
    let in_file = |range: &Range<u64>| Some(range.start - module.bias..range.end - module.bias);
    Some(ExplicitModuleSectionInfo {
        eh_frame_hdr_svma: in_file(&header),
        eh_frame_svma: in_file(&frames),
        eh_frame_hdr: Some(memory::copy(header)),
        eh_frame: Some(memory::copy(frames)),
        ..Default::default()
    })
}

/// How far the function around `address` keeps its stack pointer below its frame pointer, going
/// by the nearest prologue before it.
fn frame_size(address: u64) -> Option<u64> {
    const PUSH_BP_MOV_BP_SP: &[u8] = &[0x55, 0x48, 0x89, 0xe5];
    let code_start = Module::at(address)?.segment_at(address)?.addresses.start;
    let code = memory::copy(address.saturating_sub(SEARCH_BYTES).max(code_start)..address);
    let start = memchr::memmem::rfind(&code, PUSH_BP_MOV_BP_SP)?;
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
