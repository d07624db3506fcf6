//! The series of a server's routes.

use std::collections::BTreeMap;

use lagtrace_analysis::{OTHER, Profile, Route};

use super::exposition::Exposition;
use super::series::{Buckets, Labels, sum};

/// Further routes share one label.
const MAX_ROUTES: usize = 100;

/// Those of all loops together, by route.
#[derive(Default)]
pub struct Routes(BTreeMap<String, Series>);

#[derive(Default)]
struct Series {
    latency: Buckets,
    loop_wait: Buckets,
    running: u64,
    caused: u64,
}

impl Routes {
    pub fn update(&mut self, profile: &Profile) {
        let mut by_label = BTreeMap::<&str, Vec<&Route>>::new();
        for route in &profile.routes {
            let has_room = self.0.len() < MAX_ROUTES || self.0.contains_key(&*route.name);
            let label = if has_room { &route.name } else { OTHER };
            self.0.entry(label.to_owned()).or_default();
            by_label.entry(label).or_default().push(route);
        }
        for (label, routes) in by_label {
            let total = |of: fn(&Route) -> u64| {
                routes.iter().map(|route| of(route)).fold(0, u64::saturating_add)
            };
            let series = self.0.entry(label.to_owned()).or_default();
            series.latency.raise_to(&sum(routes.iter().map(|route| &route.latency)));
            series.loop_wait.raise_to(&sum(routes.iter().map(|route| &route.loop_wait)));
            series.running = series.running.max(total(|route| route.running.total()));
            series.caused = series.caused.max(total(|route| route.caused));
        }
    }

    pub fn expose(&self, out: &mut Exposition) {
        let routes =
            || self.0.iter().map(|(route, series)| (Labels::default().and("route", route), series));
        out.histogram(
            "request_seconds",
            "From the arrival of a request in the kernel to the last write of its reply.",
            routes().map(|(labels, series)| (labels, &series.latency)),
        );
        out.histogram(
            "request_loop_wait_seconds",
            "The part of a request in which it could have gone on, and other work held the loop.",
            routes().map(|(labels, series)| (labels, &series.loop_wait)),
        );
        out.counter(
            "route_running_seconds",
            "Time in which the code of a route held a loop.",
            routes().map(|(labels, series)| (labels, series.running as f64 / 1e9)),
        );
        out.counter(
            "route_caused_wait_seconds",
            "The waiting that a route caused other routes and timers.",
            routes().map(|(labels, series)| (labels, series.caused as f64 / 1e9)),
        );
    }
}
