//! Builds the probes and the preloaded library as shared libraries, for `src/node/unpack.rs` to embed.
//!
//! Stable Cargo cannot hand one package's shared library to another. So this runs a second, small
//! Cargo build on the sources that the first has fetched, whether from a checkout or a registry.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The two probes, and the crates of ours that they need. Each one's build script says where it is.
const CRATES: [&str; 6] = [
    "lagtrace-node",
    "lagtrace-tokio-preload",
    "lagtrace-preload",
    "lagtrace-stacks",
    "lagtrace-recorder",
    "lagtrace-format",
];

/// Each probe's package, with all that its library's source has to say.
const PROBES: [(&str, &str); 2] =
    [("node", "extern crate lagtrace_node;"), ("tokio", "lagtrace_tokio_preload::entry_point!();")];

const PACKAGE: &str = r#"
edition = "2024"

[lib]
path = "lib.rs"
crate-type = ["cdylib"]

[dependencies]
"#;

const WORKSPACE: &str = r#"
[workspace]
resolver = "3"
members = ["node", "tokio"]

[profile.dev]
debug = false

[profile.release]
lto = true
codegen-units = 1
strip = true
"#;

fn main() {
    let out = PathBuf::from(variable("OUT_DIR"));
    let libraries = ["probe.node", "tokio.so", "preload.so"].map(|name| out.join(name));
    println!("cargo::rerun-if-changed=build.rs");
    let has_probe = variable("CARGO_CFG_TARGET_OS") == "linux"
        && ["x86_64", "aarch64"].contains(&&*variable("CARGO_CFG_TARGET_ARCH"));
    if has_probe {
        write_workspace(&out.join("probe"));
        let built = build_probes(&out.join("probe"));
        for ((name, _), library) in PROBES.iter().zip(&libraries) {
            fs::copy(built.join(format!("lib{name}_probe.so")), library).expect("it was built");
        }
        build_preloaded(&libraries[2]);
    } else {
        libraries.iter().for_each(|library| fs::write(library, []).expect("OUT_DIR is writable"));
    }
    let mut hash = DefaultHasher::new();
    libraries.map(|library| fs::read(library).expect("it was just written")).hash(&mut hash);
    println!("cargo::rustc-env=LAGTRACE_LIBRARIES_HASH={:016x}", hash.finish());
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}

fn source_of(name: &str) -> String {
    variable(&format!("DEP_{}_SOURCE", name.to_uppercase().replace('-', "_")))
}

fn write_workspace(folder: &Path) {
    let entries = CRATES.map(|name| {
        let source = source_of(name);
        println!("cargo::rerun-if-changed={source}/Cargo.toml");
        println!("cargo::rerun-if-changed={source}/src");
        format!("{name}.path = \"{}\"", source.replace('\\', "\\\\").replace('"', "\\\""))
    });
    println!("cargo::rerun-if-changed={}/js/enrol.js", source_of("lagtrace-node"));
    // A packaged crate names the others by version, and they may not be in any registry.
    let (probes, needs) = entries.split_at(PROBES.len());
    let write = |path: PathBuf, text: &str| {
        fs::create_dir_all(path.with_file_name("")).expect("OUT_DIR is writable");
        fs::write(path, text).expect("OUT_DIR is writable");
    };
    write(
        folder.join("Cargo.toml"),
        &format!("{WORKSPACE}\n[patch.crates-io]\n{}", needs.join("\n")),
    );
    for ((name, source), probe) in PROBES.iter().zip(probes) {
        let manifest = format!("[package]\nname = \"{name}-probe\"{PACKAGE}{probe}\n");
        write(folder.join(name).join("Cargo.toml"), &manifest);
        write(folder.join(name).join("lib.rs"), source);
    }
}

/// The flags with which `rustc` makes a shared library for the target.
fn link_flags() -> Vec<String> {
    let linker = env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}"));
    ["-Ctarget-feature=-crt-static".to_owned()].into_iter().chain(linker).collect()
}

/// Gives the folder with the libraries.
fn build_probes(folder: &Path) -> PathBuf {
    let (target, profile) = (variable("TARGET"), variable("PROFILE"));
    // A worker thread that ends unloads its addons, while our hooks and watchdog stay.
    let flags = [link_flags(), vec!["-Clink-arg=-Wl,-z,nodelete".into()]].concat();

    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["build", "--offline", "--quiet", "--target", &target]);
    cargo.args((profile == "release").then_some("--release"));
    cargo.arg("--manifest-path").arg(folder.join("Cargo.toml"));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env_remove("RUSTC_WORKSPACE_WRAPPER");
    // The outer build holds the lock on its own folders.
    for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
        cargo.env(name, folder.join("target"));
    }

    // Cargo keeps the versions of a lock file that lists more than it needs.
    let own = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
    let lock = own.ancestors().map(|above| above.join("Cargo.lock")).find(|lock| lock.exists());
    if let Some(lock) = lock {
        println!("cargo::rerun-if-changed={}", lock.display());
        fs::copy(lock, folder.join("Cargo.lock")).expect("OUT_DIR is writable");
    }
    // `cargo install` without `--locked` has fetched other versions than those.
    if !cargo.output().expect("Cargo runs").status.success() {
        let _ = fs::remove_file(folder.join("Cargo.lock"));
        run(cargo);
    }
    folder.join("target").join(target).join(profile)
}

/// It has no dependency, and must not unwind.
fn build_preloaded(library: &Path) {
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(format!("{}/src/lib.rs", source_of("lagtrace-preload"))).arg("-o").arg(library);
    rustc.args(["--edition=2024", "--crate-type=cdylib", "--cfg=preloaded", "--target"]);
    rustc.arg(variable("TARGET")).args(link_flags());
    rustc.args(["-Cpanic=abort", "-Copt-level=s", "-Clto", "-Cstrip=symbols"]);
    // musl's loader serves any name of glibc's, but glibc's would fail on musl's, and with it the program.
    if variable("CARGO_CFG_TARGET_ENV") == "musl" {
        rustc.arg("-Clink-arg=-nostdlib");
    }
    run(rustc);
}

fn run(mut command: Command) {
    let output = command.output().expect("the compiler runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
