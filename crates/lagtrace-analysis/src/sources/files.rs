//! Finds the source files that may be read.
//!
//! A trace can claim any path. It gets a file read only by proving that it has seen that file: on
//! the machine that recorded it by the file's stamp, and in a checkout by the hash of its content.

use std::path::{Component, Path, PathBuf};

use lagtrace_format::{FileStamp, LoopInfo, Site};
use sha2::{Digest, Sha256};

const EXTENSIONS: [&str; 9] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "rs"];
const MAX_FILE_BYTES: u64 = 64 << 20;

/// A site's file, if it is here exactly as it was when it was recorded.
pub fn as_recorded(site: &Site, info: &LoopInfo) -> Option<String> {
    let path = Path::new(&info.directory).join(site.file.as_deref()?).canonicalize().ok()?;
    if FileStamp::of(&path) != Some(site.stamp?) {
        return None;
    }
    read(&path)
}

/// The file below `checkout` whose path ends as `file` does, and whose content has this fingerprint.
pub fn in_checkout(checkout: &Path, file: &str, wanted: &str) -> Option<String> {
    let root = checkout.canonicalize().ok()?;
    let names: Vec<_> =
        Path::new(file).components().filter(|part| matches!(part, Component::Normal(_))).collect();
    (0..names.len()).find_map(|skipped| {
        let path = root.join(PathBuf::from_iter(&names[skipped..])).canonicalize().ok()?;
        path.starts_with(&root).then(|| read(&path))?.filter(|text| fingerprint(text) == wanted)
    })
}

/// The same for a file with other line endings, or with a byte order mark.
pub fn fingerprint(text: &str) -> String {
    let mut hash = Sha256::new();
    for line in lines(text) {
        hash.update(line);
        hash.update("\n");
    }
    hash.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn lines(text: &str) -> std::str::Lines<'_> {
    text.trim_start_matches('\u{feff}').lines()
}

fn read(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let is_source = EXTENSIONS.contains(&path.extension()?.to_str()?);
    if !is_source || !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return None;
    }
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned())
}
