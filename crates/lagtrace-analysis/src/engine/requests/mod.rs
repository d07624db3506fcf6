//! Follows requests through the callbacks that work for them.
//!
//! A request's route is known only at its end, so the lane of ends is read ahead of the others. The
//! tracker shares each callback among its [`Owners`], and notes in each one's [`Progress`] that it ran,
//! and since when it could have. When the loop's time has been counted up to a request's end, the
//! request goes into its route's [`Totals`].

mod owners;
mod progress;
mod register;
mod routes;
mod totals;

use std::collections::VecDeque;

use lagtrace_format::Request;

pub use owners::Owners;
pub use progress::{Beginning, Progress, Wait};
pub use register::Register;
pub use routes::Routes;
pub use totals::Totals;

/// One loop's part in following requests.
#[derive(Default)]
pub struct Serving {
    /// Where its [`Register`] stands, once it has had a request.
    pub register: Option<usize>,
    pub owners: Owners,
    /// The ends that have been read and not counted, with the times of their records.
    pub ends: VecDeque<(u64, Request)>,
    pub trace_id: Option<Box<[u8; 16]>>,
    /// The waits on this loop that have not been charged to its holders.
    pub uncharged: Vec<(totals::Sufferer, u64, u64)>,
}
