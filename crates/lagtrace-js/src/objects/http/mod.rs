//! The HTTP server's way from a request's bytes to its reply's, and what it shares with the client.

pub mod connection;
mod deadline;
pub mod headers;
pub mod message;
pub mod outgoing;
pub mod parts;
mod recording;
pub mod toolkit;
