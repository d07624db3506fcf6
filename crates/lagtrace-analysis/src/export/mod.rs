//! Writes a [`Profile`](crate::Profile) for other tools, one module for each format.

pub mod flamegraph;
pub mod folded;
pub mod json;
