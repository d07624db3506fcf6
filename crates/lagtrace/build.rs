//! Builds the Node probe as a shared library, for `src/node/unpack.rs` to embed.
//!
//! Stable Cargo cannot hand one package's shared library to another. So this runs a second, small
//! Cargo build on the sources that the first has fetched, whether from a checkout or a registry.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The probe and the crates of ours that it needs. Each one's build script says where it is.
const CRATES: [&str; 4] =
    ["lagtrace-node", "lagtrace-stacks", "lagtrace-recorder", "lagtrace-format"];

const MANIFEST: &str = r#"
[workspace]

[package]
name = "probe"
edition = "2024"

[lib]
path = "lib.rs"
crate-type = ["cdylib"]

[profile.dev]
debug = false

[profile.release]
lto = true
codegen-units = 1
strip = true
"#;

fn main() {
    let out = PathBuf::from(variable("OUT_DIR"));
    let library = out.join("probe.node");
    println!("cargo::rerun-if-changed=build.rs");
    if variable("CARGO_CFG_TARGET_OS") == "linux" && variable("CARGO_CFG_TARGET_ARCH") == "x86_64" {
        write_package(&out.join("probe"));
        fs::copy(build(&out.join("probe")), library).expect("the probe was built");
    } else {
        fs::write(library, []).expect("OUT_DIR is writable");
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}

fn write_package(folder: &Path) {
    let entries = CRATES.map(|name| {
        let source = variable(&format!("DEP_{}_SOURCE", name.to_uppercase().replace('-', "_")));
        println!("cargo::rerun-if-changed={source}/Cargo.toml");
        println!("cargo::rerun-if-changed={source}/src");
        format!("{name}.path = \"{}\"", source.replace('\\', "\\\\").replace('"', "\\\""))
    });
    // A packaged crate names the others by version, and they may not be in any registry.
    let (probe, needs) = (&entries[0], entries[1..].join("\n"));
    let manifest = format!("{MANIFEST}\n[dependencies]\n{probe}\n\n[patch.crates-io]\n{needs}\n");
    fs::create_dir_all(folder).expect("OUT_DIR is writable");
    for (name, text) in [("Cargo.toml", &*manifest), ("lib.rs", "extern crate lagtrace_node;")] {
        fs::write(folder.join(name), text).expect("OUT_DIR is writable");
    }
}

fn build(folder: &Path) -> PathBuf {
    let (target, profile) = (variable("TARGET"), variable("PROFILE"));
    // A worker thread that ends unloads its addons, while our hooks and watchdog stay.
    let mut flags = "-Clink-arg=-Wl,-z,nodelete\x1f-Ctarget-feature=-crt-static".to_owned();
    flags.extend(env::var("RUSTC_LINKER").map(|linker| format!("\x1f-Clinker={linker}")));

    let mut cargo = Command::new(variable("CARGO"));
    // Offline and with no lock file, Cargo picks among the versions that the outer build has fetched.
    cargo.args(["build", "--offline", "--quiet", "--target", &target]);
    cargo.args((profile == "release").then_some("--release"));
    cargo.arg("--manifest-path").arg(folder.join("Cargo.toml"));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags).env_remove("RUSTC_WORKSPACE_WRAPPER");
    // The outer build holds the lock on its own folders.
    for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
        cargo.env(name, folder.join("target"));
    }
    let output = cargo.output().expect("Cargo runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder.join("target").join(target).join(profile).join("libprobe.so")
}
