//! Which source line an instruction came from.

/// Reads a QuickJS line table up to the instruction at `offset`.
pub fn line_at(table: &[u8], first_line: i32, offset: usize) -> i32 {
    let mut bytes = table.iter().copied();
    let (mut reached, mut line) = (0, first_line);
    while let Some((instructions, lines)) = next_step(&mut bytes) {
        reached += instructions as usize;
        if reached > offset {
            break;
        }
        line = line.wrapping_add(lines);
    }
    line
}

/// A step is one byte that packs two small advances, or 0 and both in full; then the column's.
fn next_step(bytes: &mut impl Iterator<Item = u8>) -> Option<(u32, i32)> {
    let step = match bytes.next()?.checked_sub(1) {
        Some(packed) => (u32::from(packed / 5), i32::from(packed % 5) - 1),
        None => {
            let (instructions, zigzag) = (varint(bytes)?, varint(bytes)?);
            (instructions, (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
        }
    };
    varint(bytes).and(Some(step))
}

fn varint(bytes: &mut impl Iterator<Item = u8>) -> Option<u32> {
    let mut value = 0;
    for (shift, byte) in (0..32).step_by(7).zip(bytes) {
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// The first loop from line `from` on whose head has no variable in it. The table has entries only
/// for expressions, so it gives such a loop, if empty, the line of the statement before.
pub fn endless_loop(source: &str, first_line: i32, from: i32) -> Option<i32> {
    const HEADS: [&str; 4] = ["while(true)", "while(1)", "while(!0)", "for(;;)"];
    let mut candidates = (first_line..).zip(source.lines()).filter(|&(line, _)| line >= from);
    candidates.find_map(|(line, text)| {
        let text: String = text.split("//").next()?.split_whitespace().collect();
        HEADS.iter().any(|head| text.contains(head)).then_some(line)
    })
}
