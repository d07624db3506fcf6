//! Paths without the part that differs between two checkouts.

use std::path::Path;

use super::LoopProfile;

impl LoopProfile {
    /// A file's path, from its package, or from the loop's directory if it lies below it.
    pub fn short_path<'a>(&self, file: &'a str) -> &'a str {
        if let Some((_, in_package)) = file.rsplit_once("node_modules/") {
            return in_package;
        }
        // A folder named after the registry, or after the compiler's commit, comes first.
        for marker in ["/registry/src/", "/rustc/"] {
            if let Some((_, in_crate)) =
                file.rsplit_once(marker).and_then(|(_, rest)| rest.split_once('/'))
            {
                return in_crate;
            }
        }
        match Path::new(file).strip_prefix(&self.info.directory) {
            Ok(below) if self.info.directory.len() > 1 => below.to_str().unwrap_or(file),
            _ => file,
        }
    }
}
