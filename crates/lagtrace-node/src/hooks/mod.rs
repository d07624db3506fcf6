//! The functions that libuv, V8 and the C library call in the place of their own.
//!
//! A hook runs inside the user's program. It leaves `errno` as it found it, always calls what it
//! replaced, and reaches the probe through [`with_probe`](crate::current::with_probe), which stops
//! panics.

#![allow(unsafe_code)]

pub mod code_events;
pub mod engine;
mod enrol;
pub mod phases;
pub mod poll;
pub mod pool;
pub mod writes;
