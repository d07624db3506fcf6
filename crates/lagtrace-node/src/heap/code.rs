//! Which line, of which inlined function, each part of a function's code stands for.

use lagtrace_stacks::memory;

use super::positions::{Encoding, Position};
use super::{Object, bytecodes, layout, varints};

/// V8 inlines no deeper than this. A table that is read as it moves may lead in a circle.
const MAX_INLINING_DEPTH: usize = 64;

/// The positions in some bytecode or machine code.
pub struct Lines {
    positions: Vec<(i32, Position)>,
    pub inlined: Vec<Inlined>,
}

/// A function whose code is part of another's.
pub struct Inlined {
    /// Where its own bytecode starts, which tells what function it is.
    pub bytecode: usize,
    called_at: Position,
}

impl Lines {
    /// For the bytecode that starts at `start`.
    pub fn of_bytecode(start: usize, encoding: Encoding) -> Option<Self> {
        let bytecode = Object(start - layout()?.bytecode_start);
        Some(Self { positions: bytecode_positions(bytecode, encoding)?, inlined: Vec::new() })
    }

    /// For the machine code that starts at `start`, from any of V8's compilers.
    pub fn of_machine_code(isolate: usize, start: usize, encoding: Encoding) -> Option<Self> {
        let layout = layout()?;
        let code = code_object(start)?;
        let data = code.field(layout.code_data)?;
        let table = code.field(layout.code_data + size_of::<usize>())?.bytes()?;
        if data.kind()? == layout.bytecode_type {
            return Self::of_baseline(isolate, data, &table, encoding);
        }
        let literals = data.item(layout.deopt_literals)?;
        let inlinings = data.item(layout.deopt_inlinings)?.bytes()?;
        let inlined = inlinings.as_chunks::<16>().0.iter().map(|entry| {
            let called_at = Position::unpack(u64::from_ne_bytes(*entry.first_chunk()?));
            // A function that was inlined into itself has no number.
            let function = match usize::try_from(i32::from_ne_bytes(*entry[8..].first_chunk()?)) {
                Ok(index) => literals.item(index)?,
                Err(_) => data.item(layout.deopt_function)?,
            };
            Some(Inlined { bytecode: bytecode_of(function)?.0 + layout.bytecode_start, called_at })
        });
        Some(Self { positions: encoding.decode(&table), inlined: inlined.collect::<Option<_>>()? })
    }

    /// The table of baseline code has the length of its prologue, and then of the code for each
    /// instruction of the bytecode.
    fn of_baseline(
        isolate: usize,
        bytecode: Object,
        table: &[u8],
        encoding: Encoding,
    ) -> Option<Self> {
        let instructions = bytecode.bytes_at(layout()?.bytecode_start, bytecode.length()?)?;
        let offsets = bytecodes::instruction_offsets(isolate, &instructions)?;
        let ends = varints(table).scan(0i32, |end, length| {
            *end = end.wrapping_add(length as i32);
            Some(*end)
        });
        let starts: Vec<_> = ends.collect();
        if starts.len() != offsets.len() + 1 {
            return None;
        }
        let in_machine_code = |(offset, position)| match offsets.binary_search(&offset) {
            Ok(index) => (starts[index], position),
            Err(_) => (0, position),
        };
        let mut positions: Vec<_> =
            bytecode_positions(bytecode, encoding)?.into_iter().map(in_machine_code).collect();
        positions.sort_by_key(|&(offset, _)| offset);
        Some(Self { positions, inlined: Vec::new() })
    }

    /// The position at `offset`, and then that of each call that was inlined around it.
    pub fn at(&self, offset: usize) -> impl Iterator<Item = Position> {
        let passed = self.positions.partition_point(|&(from, _)| from as isize <= offset as isize);
        let unknown = Position { character: None, inlining: None };
        let innermost = self.positions[..passed].last().map_or(unknown, |&(_, position)| position);
        let caller = |position: &Position| Some(self.inlined.get(position.inlining?)?.called_at);
        std::iter::successors(Some(innermost), caller).take(MAX_INLINING_DEPTH)
    }
}

fn bytecode_positions(bytecode: Object, encoding: Encoding) -> Option<Vec<(i32, Position)>> {
    let layout = layout()?;
    bytecode.kind().filter(|&kind| kind == layout.bytecode_type)?;
    Some(encoding.decode(&bytecode.field(layout.bytecode_positions)?.bytes()?))
}

/// The header before machine code points to the object that describes it, and that points back.
fn code_object(start: usize) -> Option<Object> {
    let header: [usize; 16] = memory::words(start.checked_sub(size_of::<[usize; 16]>())?)?;
    let code_type = layout()?.code_type;
    header.into_iter().rev().filter_map(Object::tagged).find(|object| {
        object.kind() == Some(code_type)
            && memory::words::<8>(object.0).is_some_and(|fields| fields.contains(&start))
    })
}

/// A function points to its bytecode, perhaps by way of a wrapper and of its baseline code.
fn bytecode_of(function: Object) -> Option<Object> {
    const MAX_STEPS: usize = 5;
    let (layout, mut object) = (layout()?, function);
    for _ in 0..MAX_STEPS {
        object = match object.kind()? {
            kind if kind == layout.bytecode_type => return Some(object),
            kind if kind == layout.code_type => object.field(layout.code_data)?,
            _ => object.field(size_of::<usize>())?,
        };
    }
    None
}
