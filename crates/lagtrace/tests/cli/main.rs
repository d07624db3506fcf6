//! Tests the `lagtrace` binary as users call it, one module for each topic.

mod report;
mod support;
