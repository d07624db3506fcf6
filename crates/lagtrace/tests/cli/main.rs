//! Tests the `lagtrace` binary as users call it, one module for each topic.

mod bench;
mod check;
mod diff;
mod docs;
mod export;
mod faults;
mod findings;
mod frozen;
mod html;
mod node;
mod record;
mod report;
mod requests;
mod routes;
mod run_blame;
mod run_endings;
mod run_library;
mod run_like_node;
mod serve;
mod service;
mod support;
mod times;
mod top;
