//! The state of TCP listeners and streams.
//!
//! mio reports readiness once, when it changes. So each socket remembers it until a call would
//! block, and one that still has something to do waits in a queue for the next poll phase.

pub mod calls;
pub mod reader;
pub mod sockets;
pub mod stream;
pub mod writer;
