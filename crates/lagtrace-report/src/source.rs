//! Reads the source lines that a report quotes.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use lagtrace_analysis::LoopProfile;
use lagtrace_format::{FileStamp, LoopInfo, Site};

/// A program can claim any path as its file name, but only source code is quoted.
const EXTENSIONS: [&str; 9] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "rs"];
const MAX_FILE_BYTES: u64 = 64 << 20;
/// A minified line is cut to this many characters.
const MAX_LINE_CHARS: usize = 200;
/// A call's column is that of the method, which comes this far after the start of `JSON.` or `Intl.`.
const LONGEST_RECEIVER: usize = 5;

/// A site's file, if it is source code and is here exactly as it was when it was recorded.
pub fn trusted_path(site: &Site, info: &LoopInfo) -> Option<PathBuf> {
    let path = Path::new(&info.directory).join(site.file.as_deref()?).canonicalize().ok()?;
    let is_source = EXTENSIONS.contains(&path.extension()?.to_str()?);
    (is_source && FileStamp::of(&path) == Some(site.stamp?)).then_some(path)
}

/// A site's line with up to `around` lines on each side, and their numbers. The text is raw, and
/// there is none unless the file is [trusted](trusted_path).
pub fn lines(site: &Site, info: &LoopInfo, around: u32) -> Vec<(u32, String)> {
    let cut = |(number, line): (u32, String)| (number, line.chars().take(MAX_LINE_CHARS).collect());
    raw_lines(site, info, around).into_iter().map(cut).collect()
}

fn raw_lines(site: &Site, info: &LoopInfo, around: u32) -> Vec<(u32, String)> {
    let (Some(line), Some(Ok(file))) = (site.line, trusted_path(site, info).map(File::open)) else {
        return Vec::new();
    };
    let text = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        text.trim_start_matches('\u{feff}').trim_end().to_owned()
    };
    (1..=line.saturating_add(around))
        .zip(BufReader::new(file.take(MAX_FILE_BYTES)).split(b'\n').map_while(Result::ok))
        .filter(|&(number, _)| number >= line.saturating_sub(around))
        .map(|(number, bytes)| (number, text(&bytes)))
        .collect()
}

/// The names that a site's line calls, as in `reply( JSON.stringify( /.test( .split(/`. A slash
/// stands for a regular expression.
pub fn calls(site: &Site, on: &LoopProfile) -> String {
    let Some((_, line)) = raw_lines(site, &on.info, 0).pop() else { return String::new() };
    // In minified code only the column's own call says what ran.
    let code = match site.column.map(|column| column as usize) {
        _ if line.len() <= MAX_LINE_CHARS => line,
        Some(column) => {
            let around = line
                .chars()
                .skip(column.saturating_sub(LONGEST_RECEIVER + 1))
                .take(4 * LONGEST_RECEIVER);
            around.collect::<String>().split_inclusive('(').next().unwrap_or_default().to_owned()
        }
        None => return String::new(),
    };
    calls_in(code.split(" // ").next().unwrap_or_default())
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
