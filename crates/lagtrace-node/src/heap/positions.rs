//! V8's tables of which code stands for which place in a script.

use super::{Object, layout, varints};

/// The offset that stands for the start of a function, before its first instruction.
const FUNCTION_ENTRY: i32 = -1;

/// A character of a script, in a function that may have been inlined.
#[derive(Clone, Copy)]
pub struct Position {
    pub character: Option<u32>,
    /// An index into the code's inlined functions.
    pub inlining: Option<usize>,
}

impl Position {
    pub(super) fn unpack(bits: u64) -> Self {
        let is_external = bits & 1 == 1;
        let character = ((bits >> 1) as u32 & ((1 << 30) - 1)).checked_sub(1);
        let inlining = usize::from((bits >> 31) as u16).checked_sub(1);
        Self { character: character.filter(|_| !is_external), inlining }
    }
}

/// How many flags an entry has below its offset, which V8 changes now and then.
#[derive(Clone, Copy)]
pub struct Encoding {
    flags: u32,
}

impl Encoding {
    /// The one by which the table of some bytecode gives the offsets and characters that V8 has
    /// announced for it.
    pub fn learn(bytecode_start: usize, announced: &[(i32, u32)]) -> Option<Self> {
        let bytecode = Object(bytecode_start - layout()?.bytecode_start);
        let table = bytecode.field(layout()?.bytecode_positions)?.bytes()?;
        // V8 announces the position of a statement twice.
        let mut expected: Vec<_> =
            announced.iter().map(|&(offset, character)| (offset, Some(character))).collect();
        expected.dedup();
        (1..=3).map(|flags| Self { flags }).find(|encoding| {
            let entries = encoding.decode(&table).into_iter();
            let in_code = entries.filter(|&(offset, _)| offset != FUNCTION_ENTRY);
            in_code
                .map(|(offset, position)| (offset, position.character))
                .eq(expected.iter().copied())
        })
    }

    /// Each position applies from its offset on.
    pub(super) fn decode(self, table: &[u8]) -> Vec<(i32, Position)> {
        const IS_ABSOLUTE: u64 = 4;
        let (mut numbers, mut entries) = (varints(table), Vec::new());
        let (mut offset, mut bits) = (FUNCTION_ENTRY, 0u64);
        while let (Some(step), Some(zigzag)) = (numbers.next(), numbers.next()) {
            if self.flags == 3 && step & IS_ABSOLUTE != 0 {
                bits = 0;
            }
            offset = offset.wrapping_add((step >> self.flags) as i32);
            bits = bits.wrapping_add((zigzag >> 1) ^ (zigzag & 1).wrapping_neg());
            entries.push((offset, Position::unpack(bits)));
        }
        entries
    }
}
