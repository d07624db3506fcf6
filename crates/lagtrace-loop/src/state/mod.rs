//! What a loop holds: its queues, timers and sockets.
//!
//! Nothing here runs a callback or knows the loop. The parameter `L` stands for the loop that the
//! stored callbacks will be handed.

pub mod callback;
pub mod deferred;
pub mod doorbell;
pub mod drain;
pub mod hooks;
pub mod immediates;
pub mod liveness;
pub mod poller;
pub mod pool;
pub mod spans;
pub mod subscriptions;
pub mod tcp;
pub mod timer_lists;
pub mod trace;
pub mod workers;
