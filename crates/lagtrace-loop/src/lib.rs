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

mod census;
mod dispatch;
mod drain;
mod event_loop;
mod handle;
mod notify;
mod phases;
mod pool;
mod requests;
mod state;
mod sys;
mod tcp;

pub use census::Census;
pub use handle::Loop;
pub use lagtrace_recorder::{self as recorder, Recorder, WorkId};
pub use notify::{Notifier, Subscription};
pub use phases::check::Immediate;
pub use phases::hooks::Hook;
pub use phases::timers::Timer;
pub use state::tcp::reader::Received;
pub use tcp::listener::Listener;
pub use tcp::stream::Stream;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust-loop.md")]
struct Manual;
