//! Which route each part of a callback's time belongs to.

use lagtrace_format::{Names, TextId};

use crate::engine::shares::NodeId;
use crate::engine::tree::Tree;

/// From each moment on, the route that the running callback worked for.
#[derive(Default)]
pub struct Routes(pub Vec<(u64, Option<TextId>)>);

impl Routes {
    /// The node as that route's, and the moment until which it is.
    #[inline]
    pub fn apply(
        &self,
        at: u64,
        node: NodeId,
        tree: &mut Tree,
        names: &mut Names,
    ) -> (NodeId, u64) {
        let next = self.0.partition_point(|&(from, _)| from <= at);
        let route = self.0[..next].last().and_then(|&(_, route)| route);
        let until = self.0.get(next).map_or(u64::MAX, |&(from, _)| from);
        (route.map_or(node, |route| tree.for_route(node, route, names)), until)
    }
}
