//! Turns a snapshot into code addresses, by the unwind tables that every binary carries.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, PoisonError};

use framehop::{ExplicitModuleSectionInfo, FrameAddress, Unwinder as _};

use crate::processor::{self, UnwindCache, UnwindRegisters, UnwindTables};
use crate::{Module, Snapshot, memory, sys};

/// Stands for the frame pointer of a blocked thread, until a frame is found that has saved it.
const UNKNOWN_FP: u64 = u64::MAX;
/// A guessed frame pointer is believed if it leads through this many callers.
const CONFIRMING_FRAMES: usize = 4;
/// How far up the stack the search for a frame pointer goes.
const SEARCH_BYTES: u64 = 16 << 10;
const MAX_FRAMES: usize = 1_024;

type Section = Cow<'static, [u8]>;

/// An address inside each call on the stack, innermost first. It ends at code that was generated
/// while the program ran.
pub fn unwind(snapshot: &Snapshot) -> Vec<usize> {
    static UNWINDER: LazyLock<Mutex<Unwinder>> = LazyLock::new(Mutex::default);
    UNWINDER.lock().unwrap_or_else(PoisonError::into_inner).unwind(snapshot)
}

#[derive(Default)]
struct Unwinder {
    tables: UnwindTables<Section>,
    cache: UnwindCache,
    /// The code that `tables` covers.
    code: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
struct Cursor {
    address: FrameAddress,
    registers: UnwindRegisters,
}

impl Unwinder {
    fn unwind(&mut self, snapshot: &Snapshot) -> Vec<usize> {
        let start = snapshot.registers;
        if start.pc == 0 || !self.load_tables(start.pc as u64) {
            return Vec::new();
        }
        if start.fp.is_none() && processor::EVERY_FRAME_HAS_A_RECORD {
            return [vec![start.pc], self.follow_frame_records(snapshot)].concat();
        }
        let fp = start.fp.map_or(UNKNOWN_FP, |fp| fp as u64);
        let innermost = Cursor {
            address: FrameAddress::InstructionPointer(start.pc as u64),
            registers: processor::unwind_registers(&start, fp),
        };
        let frames = std::iter::successors(Some(innermost), |&frame| {
            self.caller(snapshot, frame).or_else(|| self.caller_by_guessing_fp(snapshot, frame))
        });
        let addresses = frames.map(|frame| frame.address.address_for_lookup() as usize);
        let mut addresses: Vec<_> = addresses.take(MAX_FRAMES).collect();
        // Hand-written assembly, as in OpenSSL, may have no tables that can be followed.
        if addresses.len() == 1 {
            addresses.extend(self.follow_frame_records(snapshot));
        }
        addresses
    }

    fn caller(&mut self, snapshot: &Snapshot, frame: Cursor) -> Option<Cursor> {
        let mut registers = frame.registers;
        let mut read_stack = |address| snapshot.word(address).ok_or(());
        let address = self
            .tables
            .unwind_frame(frame.address, &mut registers, &mut self.cache, &mut read_stack)
            .ok()??;
        // A function that calls no other need not have moved the stack pointer.
        let moved_up = registers.sp() > frame.registers.sp() || !frame.address.is_return_address();
        if !moved_up || !self.load_tables(address) {
            return None;
        }
        Some(Cursor { address: FrameAddress::from_return_address(address)?, registers })
    }

    /// The standard library addresses its frames through the frame pointer, so nearly every
    /// blocked thread comes here.
    fn caller_by_guessing_fp(&mut self, snapshot: &Snapshot, frame: Cursor) -> Option<Cursor> {
        if processor::frame_pointer(&frame.registers) != UNKNOWN_FP {
            return None;
        }
        let sp = frame.registers.sp();
        let by_prologue =
            processor::frame_size(frame.address.address() as usize).map(|size| sp + size);
        by_prologue.into_iter().chain((sp..sp + SEARCH_BYTES).step_by(8)).find_map(|fp| {
            // The return address lies just above what a frame pointer points at.
            let return_address = snapshot.word(fp + 8)?;
            if !self.is_known_code(return_address) && Some(fp) != by_prologue {
                return None;
            }
            let mut guess = frame;
            processor::set_frame_pointer(&mut guess.registers, fp);
            let caller = self.caller(snapshot, guess)?;
            (1..CONFIRMING_FRAMES).try_fold(caller, |frame, _| self.caller(snapshot, frame))?;
            Some(caller)
        })
    }

    /// Finds the innermost pair of a frame pointer and a return address, and follows the chain.
    fn follow_frame_records(&mut self, snapshot: &Snapshot) -> Vec<usize> {
        let mut record_at = |fp: u64| {
            let caller_fp = snapshot.word(fp).filter(|&caller| caller > fp)?;
            snapshot.word(caller_fp)?;
            let address = processor::without_signature(snapshot.word(fp + 8)?);
            self.load_tables(address).then(|| (caller_fp, address as usize - 1))
        };
        let sp = snapshot.registers.sp as u64;
        let chains = (sp..sp + SEARCH_BYTES).step_by(8).map(|fp| {
            let records = std::iter::successors(record_at(fp), |&(caller, _)| record_at(caller));
            records.take(MAX_FRAMES).map(|(_, address)| address).collect::<Vec<_>>()
        });
        chains.into_iter().find(|chain| chain.len() >= CONFIRMING_FRAMES).unwrap_or_default()
    }

    fn is_known_code(&self, address: u64) -> bool {
        self.code.iter().any(|code| code.contains(&(address as usize)))
    }

    /// Makes sure that the tables for `address` are loaded. False if it is not in any module's code.
    fn load_tables(&mut self, address: u64) -> bool {
        if self.is_known_code(address) {
            return true;
        }
        let Some(module) = Module::at(address as usize) else { return false };
        let code = module.segment_at(address as usize).filter(|segment| segment.executable);
        let Some(code) = code.map(|segment| segment.addresses.clone()) else { return false };
        self.tables.add_module(framehop::Module::new(
            String::new(),
            code.start as u64..code.end as u64,
            module.bias as u64,
            unwind_sections(&module).unwrap_or_default(),
        ));
        self.code.push(code);
        true
    }
}

fn unwind_sections(module: &Module) -> Option<ExplicitModuleSectionInfo<Section>> {
    const RELATIVE_I32: u8 = 0x1b;
    let header = module.eh_frame_hdr.clone()?;
    let [_version, RELATIVE_I32, _, _, offset @ ..] = memory::bytes::<8>(header.start)? else {
        return None;
    };
    let start = (header.start + 4).wrapping_add_signed(i32::from_ne_bytes(offset) as isize);
    // Only the file knows the section's length. The rest of its segment does no harm.
    let frames = start..module.segment_at(start)?.addresses.end;
    let in_file = |range: &Range<usize>| {
        Some((range.start - module.bias) as u64..(range.end - module.bias) as u64)
    };
    // A library can be unloaded at any time, so its tables are copied.
    let section = |range: Range<usize>| match sys::constants_of_executable(module, range.clone()) {
        Some(bytes) => Cow::Borrowed(bytes),
        None => Cow::Owned(memory::copy(range)),
    };
    Some(ExplicitModuleSectionInfo {
        eh_frame_hdr_svma: in_file(&header),
        eh_frame_svma: in_file(&frames),
        eh_frame_hdr: Some(section(header)),
        eh_frame: Some(section(frames)),
        ..Default::default()
    })
}
