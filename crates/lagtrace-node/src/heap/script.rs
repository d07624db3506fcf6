//! A script's name, source map and lines.

use lagtrace_stacks::memory;

use super::{ITEMS, LONGEST, Object, WORD, kind_of, layout, small_integer};

const NAME: usize = 2 * WORD;
/// The line and the column at which the script begins.
const ORIGIN: usize = 3 * WORD;

/// A script on V8's heap. It stays in place only for the length of a code event.
pub struct Script {
    object: Object,
    pub id: i32,
}

impl Script {
    /// The script of a `SharedFunctionInfo`. `word` is given only addresses inside the function, the
    /// object that its field points to, and that object's map.
    pub fn of_function(function: usize, word: impl Fn(usize) -> Option<usize>) -> Option<Self> {
        Self::at(word(Object::tagged(function)?.0 + layout()?.function_script)?, word)
    }

    /// Under a debugger or coverage, Node 20 has an object between the two.
    pub fn of_debugged_function(function: usize) -> Option<Self> {
        let between = Object::tagged(function)?.field(layout()?.function_script)?;
        Self::at(memory::word(between.0 + 3 * WORD)?, memory::word)
    }

    fn at(pointer: usize, word: impl Fn(usize) -> Option<usize>) -> Option<Self> {
        let layout = layout()?;
        if kind_of(pointer, &word)? != layout.script_type {
            return None;
        }
        let object = Object::tagged(pointer)?;
        Some(Self { object, id: small_integer(word(object.0 + layout.script_line_ends + WORD)?)? })
    }

    pub fn name(&self) -> String {
        self.text(NAME).unwrap_or_default()
    }

    pub fn map_url(&self) -> String {
        layout().and_then(|layout| self.text(layout.script_map_url)).unwrap_or_default()
    }

    /// V8 works these out before it announces any of the script's code.
    pub fn line_ends(&self) -> Option<LineEnds> {
        let [line, column] = memory::words(self.object.0 + ORIGIN)?.map(small_integer);
        let array = self.object.field(layout()?.script_line_ends)?;
        let words = memory::copy_words(array.0 + ITEMS, array.length()?);
        let ends = words.into_iter().map(|word| small_integer(word)?.try_into().ok());
        Some(LineEnds { origin: [line?, column?], ends: ends.collect::<Option<_>>()? })
    }

    fn text(&self, offset: usize) -> Option<String> {
        Some(String::from_utf16_lossy(&characters(self.object.field(offset)?)?))
    }
}

/// Turns a count of characters into a line and a column.
pub struct LineEnds {
    origin: [i32; 2],
    ends: Box<[u32]>,
}

impl LineEnds {
    /// Both count from 1.
    pub fn locate(&self, character: u32) -> Option<[u32; 2]> {
        let line = self.ends.partition_point(|&end| end < character);
        self.ends.get(line)?;
        let column = match line.checked_sub(1) {
            Some(before) => character - self.ends[before],
            None => (character + 1).saturating_add_signed(self.origin[1]),
        };
        Some([(line as u32 + 1).saturating_add_signed(self.origin[0]), column])
    }
}

/// The UTF-16 of a string, in whichever form V8 keeps it.
fn characters(string: Object) -> Option<Vec<u16>> {
    const LENGTH: usize = 12;
    const FIRST_OTHER_KIND: u16 = 0x80;
    const FORM: u16 = 7;
    const FLAT: u16 = 0;
    const JOINED: u16 = 1;
    const EXTERNAL: u16 = 2;
    const SLICE: u16 = 3;
    const ONE_BYTE: u16 = 8;
    const MAX_PIECES: usize = 1_000;
    let length_of =
        |string: Object| Some(u32::from_ne_bytes(memory::bytes(string.0 + LENGTH)?) as usize);

    let mut all = Vec::new();
    let mut pieces = vec![(string, 0..length_of(string).filter(|&length| length <= LONGEST)?)];
    for _ in 0..MAX_PIECES {
        let Some((piece, range)) = pieces.pop() else { return Some(all) };
        let kind = piece.kind().filter(|&kind| kind < FIRST_OTHER_KIND)?;
        let second = memory::word(piece.0 + ITEMS + WORD).unwrap_or(0);
        match kind & FORM {
            FLAT | EXTERNAL => {
                let data = Object(if kind & FORM == FLAT { piece.0 + ITEMS } else { second });
                if kind & ONE_BYTE != 0 {
                    all.extend(data.bytes_at(range.start, range.len())?.into_iter().map(u16::from));
                } else {
                    let bytes = data.bytes_at(range.start * 2, range.len() * 2)?;
                    all.extend(bytes.as_chunks().0.iter().copied().map(u16::from_ne_bytes));
                }
            }
            JOINED => {
                let first = piece.field(ITEMS)?;
                let middle = length_of(first)?;
                let rest = range.start.saturating_sub(middle)..range.end.saturating_sub(middle);
                pieces.push((Object::tagged(second)?, rest));
                pieces.push((first, range.start.min(middle)..range.end.min(middle)));
            }
            SLICE => {
                let skipped = usize::try_from(small_integer(second)?).ok()?;
                pieces.push((piece.field(ITEMS)?, range.start + skipped..range.end + skipped));
            }
            _forwarding => pieces.push((piece.field(ITEMS)?, range)),
        }
    }
    None
}
