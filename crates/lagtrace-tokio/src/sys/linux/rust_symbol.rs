//! Tells whose a function is from its name alone, for programs without debug info.

use lagtrace_recorder::Origin;
use rustc_hash::FxHashSet;

use super::memory;
use super::modules::Module;
use lagtrace_recorder::format::cargo;

/// Enough of a path after "registry/" to hold the registry's and the package's folder.
const PATH_BYTES: usize = 160;
const CHUNK_BYTES: usize = 256 << 10;

/// The crates in a binary that Cargo downloaded.
pub(super) struct Dependencies(FxHashSet<String>);

impl Dependencies {
    /// Even a stripped binary has the path of each source file that can panic.
    pub fn of(module: &Module) -> Self {
        let mut names = FxHashSet::default();
        for segment in module.segments.iter().filter(|segment| !segment.writable) {
            let end = segment.addresses.end;
            for start in segment.addresses.clone().step_by(CHUNK_BYTES) {
                let chunk = memory::copy(start..end.min(start + (CHUNK_BYTES + PATH_BYTES) as u64));
                names.extend(crates_named_in(&chunk));
            }
        }
        Self(names)
    }

    /// A method belongs to the user if its type or its trait does. A name without a path is C.
    pub fn origin_of(&self, function: &str) -> Origin {
        let of_crate = |name| match name {
            _ if cargo::is_runtime_crate(name) => Origin::Runtime,
            _ if self.0.contains(name) => Origin::Library,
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
            ("__rust_try", Origin::Runtime),
        ] {
            assert_eq!(dependencies.origin_of(function), origin, "{function}");
        }
    }
}
