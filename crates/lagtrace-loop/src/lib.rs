//! An event loop on mio with Node's phases, which records every callback for lagtrace.
//!
//! ```
//! use std::time::Duration;
//!
//! let ev = lagtrace_loop::Loop::new()?;
//! ev.set_timeout(Duration::from_millis(2), |ev| {
//!     ev.set_immediate(|_| println!("third"));
//!     ev.next_tick(|_| println!("second"));
//!     println!("first");
//! });
//! ev.run()?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Under `lagtrace record` this program leaves a trace in which each callback is named by the line
//! that scheduled it. Otherwise it writes nothing.
//!
//! | Phase | What runs there |
//! | --- | --- |
//! | timers | [`Loop::set_timeout`], [`Loop::set_interval`] |
//! | pending | results known at once, such as a finished [`Stream::write`] or a failed [`Loop::connect`] |
//! | idle, prepare | [`Loop::on_idle`], [`Loop::on_prepare`] |
//! | poll | [`Loop::listen`], [`Stream::read`], [`Loop::spawn_blocking`], [`Loop::on_notify`] |
//! | check | [`Loop::set_immediate`] |
//! | close | [`Stream::close`] |
//!
//! [`Loop::next_tick`] and [`Loop::queue_microtask`] run after every callback, in whatever phase.
//!
//! Handles such as [`Timer`] and [`Stream`] are `Copy` keys into the loop that made them. Dropping
//! one does nothing, and one whose resource is gone never reaches another resource.

mod callback;
mod deferred;
mod dispatch;
mod drain;
mod event_loop;
mod hooks;
mod immediates;
mod liveness;
mod notify;
mod poll;
mod pool;
mod requests;
mod spans;
mod sys;
mod tcp;
mod timers;
mod trace;

pub use event_loop::Loop;
pub use hooks::Hook;
pub use immediates::Immediate;
pub use lagtrace_recorder::{self as recorder, Recorder, WorkId};
pub use liveness::Census;
pub use notify::{Notifier, Subscription};
pub use tcp::{Listener, Received, Stream};
pub use timers::Timer;

use lagtrace_recorder::{Phase, Ready, kind};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust-loop.md")]
struct Manual;
