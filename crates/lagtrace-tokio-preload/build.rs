//! Tells `lagtrace` where this crate's source is, so that it can build the probe from it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=source={}", std::env::var("CARGO_MANIFEST_DIR").unwrap());
}
