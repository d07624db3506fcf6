//! The requests of all loops together.

use std::cmp::Reverse;

use super::{Profile, Route, SlowRequest, merge_rows};

impl Profile {
    /// Each route's slowest requests, slowest first.
    pub fn requests(&self) -> Vec<(&Route, &SlowRequest)> {
        let mut requests = Vec::new();
        for route in &self.routes {
            requests.extend(route.slowest.iter().map(|request| (route, request)));
        }
        requests.sort_by_key(|(_, request)| Reverse(request.latency));
        requests
    }

    /// Empties each loop's own routes, into the profile's if the loop is wanted.
    pub(crate) fn pool_routes(&mut self, is_wanted: impl Fn(usize) -> bool) {
        let mut pooled = Vec::new();
        for (index, on) in self.loops.iter_mut().enumerate() {
            let mut routes = std::mem::take(&mut on.routes);
            if is_wanted(index) {
                for route in &mut routes {
                    route.slowest.iter_mut().for_each(|request| request.loop_index = index);
                    route.parts().for_each(|part| part.loop_index = index);
                }
                pooled.append(&mut routes);
            }
        }
        self.add_routes(pooled);
    }

    pub(super) fn add_routes(&mut self, routes: Vec<Route>) {
        merge_rows(&mut self.routes, routes, |route| route.name.clone(), Route::merge);
        self.routes.sort_by_key(|route| (Reverse(route.loop_wait.total()), route.name.clone()));
    }
}
