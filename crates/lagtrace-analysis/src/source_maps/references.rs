//! Finds the files that the URLs in scripts and source maps mean.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use url::Url;

/// What Turbopack calls the project's root.
const PROJECT: &str = "[project]/";

/// The path that `reference` means in the file `home`.
pub fn resolve(home: &Path, reference: &str) -> Option<PathBuf> {
    let url = Url::from_file_path(home).ok()?.join(reference).ok()?;
    if url.scheme() == "file" {
        // Some tools write a path where a URL belongs, and then `%`, `?` and `#` are part of a name.
        let literal = home.with_file_name("").join(reference);
        let path = url.to_file_path().ok()?;
        return Some(if !path.exists() && literal.exists() {
            literal.canonicalize().ok()?
        } else {
            path
        });
    }
    // A bundler's own scheme, as in `webpack://shop/./src/cart.ts?a1b2`, starts at a project's root.
    let path = percent_decode_str(url.path()).decode_utf8_lossy();
    let path = path.trim_start_matches('/');
    let path = Path::new(path.strip_prefix(PROJECT).unwrap_or(path));
    // The name of a scoped package, or a layer such as `(rsc)`, may come before the path.
    let without_first: PathBuf = path.components().skip(1).collect();
    let below_roots = |path| home.ancestors().skip(1).map(move |root| root.join(path));
    let found = below_roots(path).chain(below_roots(&without_first)).find(|file| file.is_file());
    Some(found.unwrap_or_else(|| path.to_owned()))
}
