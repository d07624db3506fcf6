//! Reads the source lines that a report quotes.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use lagtrace_format::{FileStamp, LoopInfo, Site};

/// A program can claim any path as its file name, but only source code is quoted.
const EXTENSIONS: [&str; 9] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "rs"];
const MAX_FILE_BYTES: u64 = 64 << 20;
/// A minified line is cut to this many characters.
const MAX_LINE_CHARS: usize = 200;

/// A site's file, if it is source code and is here exactly as it was when it was recorded.
pub fn trusted_path(site: &Site, info: &LoopInfo) -> Option<PathBuf> {
    let path = Path::new(&info.directory).join(site.file.as_deref()?).canonicalize().ok()?;
    let is_source = EXTENSIONS.contains(&path.extension()?.to_str()?);
    (is_source && FileStamp::of(&path) == Some(site.stamp?)).then_some(path)
}

/// A site's line with up to `around` lines on each side, and their numbers. The text is raw, and
/// there is none unless the file is [trusted](trusted_path).
pub fn lines(site: &Site, info: &LoopInfo, around: u32) -> Vec<(u32, String)> {
    let (Some(line), Some(Ok(file))) = (site.line, trusted_path(site, info).map(File::open)) else {
        return Vec::new();
    };
    let text = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        text.trim_start_matches('\u{feff}').trim_end().chars().take(MAX_LINE_CHARS).collect()
    };
    (1..=line.saturating_add(around))
        .zip(BufReader::new(file.take(MAX_FILE_BYTES)).split(b'\n').map_while(Result::ok))
        .filter(|&(number, _)| number >= line.saturating_sub(around))
        .map(|(number, bytes)| (number, text(&bytes)))
        .collect()
}
