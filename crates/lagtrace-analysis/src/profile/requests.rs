//! The requests of all loops together.

use std::cmp::Reverse;

use super::{MAX_SLOWEST, Profile, Route, SlowRequest, merge_rows};

impl Profile {
    /// The routes of all loops together, the one that waited longest for a loop first.
    pub fn routes(&self) -> Vec<Route> {
        let mut routes = Vec::new();
        let all = self.loops.iter().flat_map(|each| each.routes.iter().cloned());
        merge_rows(&mut routes, all, |route| route.name.clone(), Route::merge);
        routes.sort_by_key(|route| (Reverse(route.loop_wait.total()), route.name.clone()));
        routes
    }

    /// Each route's slowest requests, slowest first, with the index of the loop that answered.
    pub fn requests(&self) -> Vec<(usize, &Route, &SlowRequest)> {
        let mut requests = Vec::new();
        for (index, each) in self.loops.iter().enumerate() {
            for route in &each.routes {
                requests.extend(route.slowest.iter().map(|request| (index, route, request)));
            }
        }
        requests.sort_by_key(|(_, _, request)| Reverse(request.latency));
        let mut counts = rustc_hash::FxHashMap::<&str, usize>::default();
        requests.retain(|(_, route, _)| {
            let count = counts.entry(&route.name).or_default();
            *count += 1;
            *count <= MAX_SLOWEST
        });
        requests
    }
}
