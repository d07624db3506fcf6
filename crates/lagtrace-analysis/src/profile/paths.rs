//! Paths without the part that differs between two checkouts.

use std::path::Path;

use super::LoopProfile;

impl LoopProfile {
    /// A file's path, from the loop's directory if it lies below it, or from its package.
    pub fn short_path<'a>(&self, file: &'a str) -> &'a str {
        let after = |marker: &str| file.rsplit_once(marker).map(|(_, rest)| rest);
        let in_package = |marker| after(marker)?.split_once('/').map(|(_, rest)| rest);
        let below = Path::new(file).strip_prefix(&self.info.directory).ok().and_then(Path::to_str);
        (in_package("/registry/src/").or_else(|| in_package("/rustc/")))
            .or(below.filter(|_| self.info.directory.len() > 1))
            .unwrap_or(file)
    }
}
