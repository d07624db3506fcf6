//! Tells whose a function is from its name alone, for programs without debug info.

use std::path::Path;

use lagtrace_format::{Origin, cargo};
use rustc_hash::FxHashSet;

/// Enough of a path after "registry/" to hold the registry's and the package's folder.
const PATH_BYTES: usize = 160;

/// The standard library brings these with it, so no path in the binary names them as downloads.
const INSIDE_STD: [&str; 6] =
    ["addr2line", "adler2", "gimli", "hashbrown", "miniz_oxide", "rustc_demangle"];

/// The crates in a binary that Cargo downloaded.
pub(super) struct Dependencies(FxHashSet<String>);

impl Dependencies {
    /// Even a stripped binary has the path of each source file that can panic.
    pub fn of(binary: &Path) -> Self {
        Self(crates_named_in(&std::fs::read(binary).unwrap_or_default()).collect())
    }

    /// A method belongs to the user if its type or its trait does. A name without a path is C.
    pub fn origin_of(&self, function: &str) -> Origin {
        let of_crate = |name| match name {
            _ if cargo::is_runtime_crate(name) => Origin::Runtime,
            _ if self.0.contains(name) => Origin::Library,
            _ if INSIDE_STD.contains(&name) => Origin::Runtime,
            _ => Origin::User,
        };
        let owners = match function.strip_prefix('<') {
            Some(qualified) => [
                leading_crate(qualified),
                qualified.rsplit_once(" as ").and_then(|(_, path)| leading_crate(path)),
            ],
            None => [leading_crate(function), None],
        };
        owners.into_iter().flatten().map(of_crate).min().unwrap_or(Origin::Runtime)
    }
}

fn crates_named_in(bytes: &[u8]) -> impl Iterator<Item = String> {
    cargo::DEPENDENCY_FOLDERS
        .iter()
        .flat_map(|(folder, _)| memchr::memmem::find_iter(bytes, folder))
        .filter(|&start| bytes[..start].ends_with(b"/"))
        .filter_map(|start| {
            let text = String::from_utf8_lossy(&bytes[start..bytes.len().min(start + PATH_BYTES)]);
            cargo::dependency_of_file(text.split(".rs").next()?)
        })
}

fn leading_crate(path: &str) -> Option<&str> {
    let path =
        path.trim_start_matches(['<', '&']).trim_start_matches("mut ").trim_start_matches("dyn ");
    let (name, _) = path.split_once("::")?;
    name.chars().all(|c| c.is_alphanumeric() || c == '_').then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_are_told_apart() {
        let dependencies = Dependencies(["axum".to_owned()].into_iter().collect());
        for (function, origin) in [
            ("shop::checkout", Origin::User),
            ("<shop::Cart as core::ops::drop::Drop>::drop", Origin::User),
            ("<alloc::vec::Vec<T> as shop::Priced>::price", Origin::User),
            ("<F as axum::handler::Handler<(T1,),S>>::call", Origin::Library),
            ("core::ptr::drop_in_place<shop::Cart>", Origin::Runtime),
            ("<&std::fs::File as std::io::Read>::read", Origin::Runtime),
            ("hashbrown::raw::RawTable<T,A>::reserve_rehash", Origin::Runtime),
            ("__rust_try", Origin::Runtime),
        ] {
            assert_eq!(dependencies.origin_of(function), origin, "{function}");
        }
    }
}
