//! What happened when, in bounded memory: each callback around what is worth a look, and summaries
//! of the others.
//!
//! The analysis notes every slice, and now and then thins them out by what it knows to be worst so
//! far. A stall's rank only ever falls, so what is kept early includes what is wanted in the end.

mod block;
mod heat;
mod thinning;
mod tracks;

pub use block::Block;
pub(crate) use block::Run;
pub use heat::{HeatMaps, Measure};
pub use thinning::MAX_DRAWN_REQUESTS;
pub(crate) use thinning::{Highlights, MAX_DRAWN_IN_FULL, Plan, REACH, Rivals, Share};
pub use tracks::Tracks;
