//! Where each instruction of some bytecode begins.

use std::sync::OnceLock;

use lagtrace_stacks::{Module, memory};

/// V8 numbers first the prefixes for wide operands, and then the breakpoints of each length.
const PREFIXES: usize = 4;
const FIRST_SIZES: [u8; 8] = [1, 1, 1, 1, 1, 2, 3, 4];
const FIRST_WIDE_SIZES: [u8; 8] = [1, 1, 1, 1, 1, 3, 5, 7];
/// The table of addresses that V8's generated code uses lies in this much of the isolate.
const ISOLATE_WORDS: usize = 8 << 10;

/// The size of each instruction, with operands of one, two and four bytes.
struct Sizes([Vec<u8>; 3]);

/// The interpreter needs the sizes too, so the isolate points to them.
fn find_sizes(isolate: usize) -> Option<Sizes> {
    let node = Module::at(crate::sys::imports::find(c"v8dbg_SmiShiftSize")? as usize)?;
    let mut pointers = memory::copy_words(isolate, ISOLATE_WORDS).into_iter();
    let start = pointers
        .find(|&address| node.holds(address) && memory::bytes(address) == Some(FIRST_SIZES))?;
    let table = memory::copy(start..start + 3 * 256);
    let count = table.windows(8).position(|sizes| sizes == FIRST_WIDE_SIZES)?;
    let row = |index: usize| Some(table.get(index * count..(index + 1) * count)?.to_vec());
    Some(Sizes([row(0)?, row(1)?, row(2)?]))
}

/// `None` unless the instructions fill `bytecode` exactly.
pub(super) fn instruction_offsets(isolate: usize, bytecode: &[u8]) -> Option<Vec<i32>> {
    static SIZES: OnceLock<Option<Sizes>> = OnceLock::new();
    let Sizes(sizes) = SIZES.get_or_init(|| find_sizes(isolate)).as_ref()?;
    let (mut offsets, mut offset) = (Vec::new(), 0);
    while let Some(&first) = bytecode.get(offset) {
        offsets.push(offset as i32);
        let (first, next) = (usize::from(first), bytecode.get(offset + 1));
        offset += usize::from(match first < PREFIXES {
            true => sizes[1 + first % 2].get(usize::from(*next?))?.checked_add(1)?,
            false => *sizes[0].get(first).filter(|&&size| size > 0)?,
        });
    }
    (offset == bytecode.len()).then_some(offsets)
}
