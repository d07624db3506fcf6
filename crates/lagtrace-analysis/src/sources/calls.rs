//! Reduces a line of source to the names that it calls, which tell what ran where no frame does.

/// A longer line is minified.
const LONGEST_LINE: usize = 200;
/// A call's column is that of the method, which comes this far after the start of `JSON.` or `Intl.`.
const LONGEST_RECEIVER: usize = 5;
const LONGEST_CALL: usize = 32;

/// As in `reply( JSON.stringify( /.test( .split(/`. A slash stands for a regular expression.
pub fn calls_on(line: &str, column: Option<u32>) -> String {
    if line.len() <= LONGEST_LINE {
        return calls_in(line.split(" // ").next().unwrap_or_default());
    }
    // In minified code only the column's own call says what ran.
    let Some(column) = column else { return String::new() };
    let from_there = line.chars().skip((column as usize).saturating_sub(LONGEST_RECEIVER + 1));
    let code: String = from_there.take(LONGEST_CALL).collect();
    calls_in(code.split_inclusive('(').next().unwrap_or_default())
}

fn calls_in(code: &str) -> String {
    let (mut calls, mut name, mut quote) = (Vec::new(), String::new(), None);
    let mut letters = code.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => _ = letters.next(),
            _ if quote == Some(letter) => quote = None,
            _ if quote.is_some() => {}
            '"' | '\'' => quote = Some(letter),
            '(' if !name.is_empty() => {
                let pattern = if letters.peek() == Some(&'/') { "/" } else { "" };
                calls.push(format!("{}({pattern}", std::mem::take(&mut name)));
            }
            '/' => name = "/".to_owned(),
            _ if letter.is_ascii_alphanumeric() || "._$".contains(letter) => name.push(letter),
            _ => name.clear(),
        }
    }
    calls.join(" ")
}
