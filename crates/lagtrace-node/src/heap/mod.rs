//! Reads V8's objects from outside, as a debugger does.
//!
//! V8 may not be called while it announces code, nor from the watchdog. So the probe goes by the
//! layout that Node publishes for debuggers, in its `v8dbg_` symbols. Reads are checked by the
//! kernel, so an object that has moved gives a wrong shape, which is noticed, and never a crash.

mod bytecodes;
mod code;
mod positions;
mod script;

use std::ffi::CString;
use std::sync::LazyLock;

pub use code::{Inlined, Lines};
use lagtrace_stacks::memory;
pub use positions::Encoding;
pub use script::{LineEnds, Script};

use crate::sys::imports::find;

const WORD: usize = size_of::<usize>();
/// Arrays of words and of bytes have their length in the second word, and their items after it.
const ITEMS: usize = 2 * WORD;
/// Above any real array. A length that is read from a moved object may be anything.
const LONGEST: usize = 1 << 26;

/// The offsets and type numbers that differ between versions of V8.
struct Layout {
    bytecode_type: u16,
    code_type: u16,
    script_type: u16,
    bytecode_start: usize,
    bytecode_positions: usize,
    /// Deoptimisation data, or the bytecode of baseline code. The table of positions follows.
    code_data: usize,
    function_script: usize,
    script_line_ends: usize,
    script_map_url: usize,
    /// Indices into deoptimisation data.
    deopt_function: usize,
    deopt_literals: usize,
    deopt_inlinings: usize,
}

fn layout() -> Option<&'static Layout> {
    static LAYOUT: LazyLock<Option<Layout>> = LazyLock::new(Layout::published);
    LAYOUT.as_ref()
}

/// Whether this Node publishes its layout.
pub fn is_readable() -> bool {
    layout().is_some()
}

/// The value of the first of these symbols that exists.
fn constant(names: &[&str]) -> Option<usize> {
    let address = names.iter().find_map(|name| find(&CString::new(format!("v8dbg_{name}")).ok()?));
    i32::from_ne_bytes(memory::bytes(address? as usize)?).try_into().ok()
}

impl Layout {
    fn published() -> Option<Self> {
        /// With pointer compression, as in Electron, small integers have no shift.
        const FULL_WORDS: usize = 31;
        if constant(&["SmiShiftSize"])? != FULL_WORDS {
            return None;
        }
        let before_wrappers = constant(&["class_Code__deoptimization_data__FixedArray"]);
        let lazy_positions = constant(&[
            "class_Script__compiled_lazy_function_positions__Tagged_Object_",
            "class_Script__compiled_lazy_function_positions__Object",
        ])?;
        Some(Self {
            bytecode_type: constant(&["type_BytecodeArray__BYTECODE_ARRAY_TYPE"])? as u16,
            code_type: constant(&["type_Code__CODE_TYPE"])? as u16,
            script_type: constant(&["type_Script__SCRIPT_TYPE"])? as u16,
            bytecode_start: constant(&["class_BytecodeArray__data__uintptr_t"])?,
            bytecode_positions: if before_wrappers.is_some() { 4 * WORD } else { 3 * WORD },
            code_data: before_wrappers.unwrap_or(WORD),
            function_script: constant(&[
                "class_SharedFunctionInfo__script__Tagged_HeapObject_",
                "class_SharedFunctionInfo__script_or_debug_info__HeapObject",
            ])?,
            script_line_ends: constant(&["class_Script__line_ends__Object"])?,
            // The flags and the source URL lie between.
            script_map_url: lazy_positions + 3 * WORD,
            deopt_function: constant(&[
                "DeoptimizationDataWrappedSharedFunctionInfoIndex",
                "DeoptimizationDataSharedFunctionInfoIndex",
            ])?,
            deopt_literals: constant(&["DeoptimizationDataLiteralArrayIndex"])?,
            deopt_inlinings: constant(&["DeoptimizationDataInliningPositionsIndex"])?,
        })
    }
}

/// The value of a word that holds a small integer.
pub fn small_integer(word: usize) -> Option<i32> {
    (word as u32 == 0).then_some((word >> 32) as i32)
}

/// V8's number for the type of what `pointer` points to. It is in the second word of its map.
#[inline(always)]
pub fn kind_of(pointer: usize, word: impl Fn(usize) -> Option<usize>) -> Option<u16> {
    let map = Object::tagged(word(Object::tagged(pointer)?.0)?)?;
    Some((word(map.0 + WORD)? >> 32) as u16)
}

/// The address of something on V8's heap.
#[derive(Clone, Copy)]
struct Object(usize);

impl Object {
    /// What a strong or a weak reference points to.
    fn tagged(word: usize) -> Option<Self> {
        (word & 1 == 1).then_some(Self(word & !3))
    }

    fn field(self, offset: usize) -> Option<Self> {
        Self::tagged(memory::word(self.0 + offset)?)
    }

    fn kind(self) -> Option<u16> {
        kind_of(self.0 + 1, memory::word)
    }

    fn length(self) -> Option<usize> {
        let length = small_integer(memory::word(self.0 + WORD)?)?;
        usize::try_from(length).ok().filter(|&length| length <= LONGEST)
    }

    fn item(self, index: usize) -> Option<Self> {
        self.length().filter(|&length| index < length)?;
        self.field(ITEMS + index * WORD)
    }

    fn bytes(self) -> Option<Vec<u8>> {
        self.bytes_at(ITEMS, self.length()?)
    }

    fn bytes_at(self, offset: usize, count: usize) -> Option<Vec<u8>> {
        let start = self.0.checked_add(offset)?;
        Some(memory::copy(start..start.checked_add(count)?)).filter(|bytes| bytes.len() == count)
    }
}

/// Reads numbers of seven bits a byte, the lowest first.
fn varints(mut bytes: &[u8]) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        let (digits, rest) = bytes.split_at(bytes.iter().position(|byte| byte & 0x80 == 0)? + 1);
        bytes = rest;
        Some(digits.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
    })
}
