//! The parts of Node's library that are written in Rust, below the bindings that expose them.

pub mod bytes;
pub mod errno;
pub mod files;
pub mod http;
