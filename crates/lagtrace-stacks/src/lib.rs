//! Takes stacks from a loop's thread, without harming it.
//!
//! A thread that computes is interrupted by a timer on its own CPU clock, so an idle one pays
//! nothing and no system call is cut short. A thread that is blocked gets no signal at all: the
//! watchdog reads its stack from outside. [`Sampling`] does both, and gives each sample the busy
//! time that it stands for. A runtime only says how to [`Capture`] one of its stacks.
//!
//! It works on Linux, on x86-64 and arm64. Elsewhere nothing is sampled, and the trace says so.

mod found_loop;
mod loaded;
mod mailbox;
pub mod memory;
mod module;
pub mod native;
mod processor;
mod sampling;
mod snapshot;
mod sys;
mod threads;
mod unwind;
mod waits;

pub use found_loop::{FoundLoop, with_own_loop};
pub use module::{Module, Segment};
pub use processor::Registers;
pub use sampling::{Capture, Sample, Sampling};
pub use snapshot::Snapshot;
pub use sys::*;
pub use threads::Threads;
pub use waits::{Events, Wait, WaitWatcher};
