//! Where a profile's busy time went, in terms of the program's own functions.

mod busy;
mod hot_spots;
mod stacks;

pub use busy::{Busy, FunctionId};
pub use hot_spots::{HotSpot, hot_spots};
pub use stacks::{CommonStack, common_stack};
