//! Records real Tokio programs, each in a process of its own, and reads the report.
#![cfg(target_os = "linux")]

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
