//! The phases of a turn, each with the calls that schedule its callbacks.

pub mod check;
mod deferred;
pub mod hooks;
mod poll;
pub mod timers;
