//! What can keep a program from running.

use std::io;
use std::path::PathBuf;

/// Why a program could not be run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The script is missing or cannot be read.
    #[error("cannot run {}: {cause}", script.display())]
    Script {
        /// The path as it was given.
        script: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The operating system refused something that the event loop needs.
    #[error("the event loop failed: {0}")]
    Loop(#[from] io::Error),
    /// The engine ran out of memory as it started.
    #[error("the JavaScript engine failed: {0}")]
    Engine(String),
}
