//! Records real Tokio programs, each in a process of its own, and reads the report.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod debug_info;
mod foreign;
mod harness;
mod healthy;
mod queues;
mod routes;
mod runtimes;
mod safety;
mod service;
#[cfg(feature = "tracing")]
mod spans;
mod wrappers;
