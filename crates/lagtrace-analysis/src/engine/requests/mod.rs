//! Follows requests through the callbacks that work for them.
//!
//! A request's route is known only at its end, so the lane of ends is read ahead of the others. The
//! tracker shares each callback among its [`Owners`], and notes in each one's [`Progress`] that it ran,
//! and since when it could have. When the loop's time has been counted up to a request's end, the
//! request goes into its route's [`Totals`].

mod holders;
mod owners;
mod progress;
mod register;
mod routes;
mod totals;

use std::collections::VecDeque;

use lagtrace_format::Request;

pub use owners::Owners;
pub use progress::{Beginning, Progress, Wait};
pub use register::{Found, Register};
pub use routes::Routes;
pub use totals::{Totals, TraceId};

/// A request's end, with the time of its record.
pub struct End {
    pub at: u64,
    pub request: Request,
    pub trace_id: Option<TraceId>,
}

/// One loop's part in following requests.
#[derive(Default)]
pub struct Serving {
    pub has_requests: bool,
    pub owners: Owners,
    /// The ends that have been read and not counted.
    pub ends: VecDeque<End>,
    /// For the end that is read next.
    pub trace_id: Option<TraceId>,
    /// The waits on this loop that have not been charged to its holders.
    pub uncharged: Vec<(totals::Sufferer, u64, u64)>,
}
