//! Whose code a Rust source file is: the user's, a library's or the runtime's.

use crate::Origin;

/// The crates between a task and the operating system.
const RUNTIME_CRATES: &[&str] = &[
    "__rustc",
    "alloc",
    "compiler_builtins",
    "core",
    "lagtrace_format",
    "lagtrace_loop",
    "lagtrace_recorder",
    "lagtrace_stacks",
    "lagtrace_tokio",
    "mio",
    "std",
    "tokio",
];

/// Where Cargo keeps dependencies, and how many folders lie between there and a package.
pub const DEPENDENCY_FOLDERS: &[(&str, usize)] =
    &[("registry/src/", 1), ("git/checkouts/", 0), ("vendor/", 0)];

/// Whether a crate lies between a task and the operating system.
pub fn is_runtime_crate(name: &str) -> bool {
    RUNTIME_CRATES.contains(&name)
}

/// Refines [`Origin::of_file`], which takes Tokio for a library and knows no vendored crates.
pub fn origin_of(path: &str) -> Origin {
    let is_std = Origin::of_file(path) == Origin::Runtime;
    match dependency_of_file(path) {
        _ if is_std || is_lagtraces(path) => Origin::Runtime,
        Some(name) if is_runtime_crate(&name) => Origin::Runtime,
        Some(_) => Origin::Library,
        None => Origin::User,
    }
}

/// Our own crates can also be path dependencies.
fn is_lagtraces(path: &str) -> bool {
    let package = path.rsplit_once("/src/").and_then(|(folder, _)| folder.rsplit('/').next());
    package.is_some_and(|name| {
        name.starts_with("lagtrace-") && is_runtime_crate(&name.replace('-', "_"))
    })
}

/// Whether this file calls a task or a web framework's handler. What lies outside it only passes
/// work on. So `main` is not to blame for a `LocalSet`'s tasks, nor a middleware for a handler's reply.
pub fn dispatches(path: &str) -> bool {
    let is = |package, file| {
        path.ends_with(file) && dependency_of_file(path).as_deref() == Some(package)
    };
    is("tokio", "/src/runtime/task/core.rs") || is("axum", "/src/handler/mod.rs")
}

/// The body of an `async fn` is a closure to the compiler, but not to its author.
pub fn function_name(path: &str) -> &str {
    path.trim_end_matches("::{{closure}}")
}

/// The name of the crate that `path` belongs to, if Cargo downloaded that crate.
pub fn dependency_of_file(path: &str) -> Option<String> {
    let package = DEPENDENCY_FOLDERS.iter().find_map(|&(folder, between)| {
        let (before, inside) = path.rsplit_once(folder)?;
        // The user's own `src/vendor/` or `registry/src/lib.rs` is no dependency.
        let is_cargos = (before.is_empty() || before.ends_with('/')) && !before.ends_with("src/");
        let mut folders = inside.rsplit_once('/').filter(|_| is_cargos)?.0.split('/').skip(between);
        folders
            .next()
            .filter(|package| between == 0 || package.contains('.'))
            .filter(|&package| package != "src")
    })?;
    // "hyper-util-0.1.20" and "axum-9f3c1a0b" end in a version or a hash.
    let is_suffix = |part: &&str| {
        part.contains('.') || (part.len() >= 8 && part.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    Some(package.split('-').take_while(|part| !is_suffix(part)).collect::<Vec<_>>().join("_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_told_apart() {
        for (path, origin) in [
            ("src/main.rs", Origin::User),
            ("/srv/tokio-app/src/vendor/prices/mod.rs", Origin::User),
            ("/srv/app/registry/src/api/mod.rs", Origin::User),
            ("/srv/app/vendor/src/lib.rs", Origin::User),
            ("/home/a/.cargo/registry/src/index-1949/tokio-util-0.7.1/src/io.rs", Origin::Library),
            (
                "/home/a/.cargo/git/checkouts/axum-9f3c1a0b77/4e1f2aa/axum/src/serve.rs",
                Origin::Library,
            ),
            ("/srv/app/vendor/hyper/src/lib.rs", Origin::Library),
            ("/srv/app/vendor/tokio/src/lib.rs", Origin::Runtime),
            (
                "/usr/local/cargo/registry/src/index-1949/tokio-1.55.1/src/task/mod.rs",
                Origin::Runtime,
            ),
            ("/rustc/59807616/library/std/src/thread/mod.rs", Origin::Runtime),
        ] {
            assert_eq!(origin_of(path), origin, "{path}");
        }
    }
}
