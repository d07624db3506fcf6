//! Runs a Node-style JavaScript program on lagtrace's event loop, with QuickJS as the engine.
//!
//! ```no_run
//! use lagtrace_js::Program;
//! use lagtrace_recorder::Recorder;
//!
//! let program = Program::find("app.js".as_ref(), Vec::new())?;
//! let Err(error) = program.run(Recorder::off(), |ending| eprintln!("{ending:?}"));
//! # Ok::<(), lagtrace_js::Error>(())
//! ```
//!
//! Each of Node's modules is one file in `js/`, compiled to bytecode by the build script. What such
//! a file needs from Rust is one file in `src/bindings/`, which it reaches as `binding('<name>')`.
#![cfg(unix)]

mod bindings;
mod builtins;
mod drain;
mod engine;
mod error;
mod exit;
mod gc;
mod job_owners;
mod library;
mod objects;
mod program;
mod quickjs;
mod rejections;
mod resolve;
mod routes;
mod sampler;
mod signal_watcher;
mod signals;
mod site_cache;
mod sites;
mod sys;
mod ticks;

pub use error::Error;
pub use exit::Ending;
pub use program::Program;
