//! Requests as victims and culprits.

use lagtrace_analysis::{Blame, Keeper, Options, Profile, Route};
use lagtrace_format::*;
use proptest::prelude::*;

use crate::server::{Server, id};
use crate::{MS, Trace, line, seeded};

fn served(script: impl FnOnce(&mut Server) -> &mut Server) -> Profile {
    let trace = Trace::new();
    script(&mut Server::new(&trace.folder)).finish();
    trace.profile()
}

fn route(profile: &Profile, name: &str) -> Route {
    profile.routes.iter().find(|route| &*route.name == name).unwrap().clone()
}

/// Running, waiting for the loop and the rest, in milliseconds.
fn parts(profile: &Profile, name: &str) -> [u64; 3] {
    let route = route(profile, name);
    [route.running, route.loop_wait, route.waiting].map(|part| part.total() / MS)
}

fn blamed(parts: &[Blame]) -> Vec<(Option<&str>, Option<u32>, u64)> {
    parts
        .iter()
        .map(|part| (part.work.route.as_deref(), part.place().line, part.time / MS))
        .collect()
}

#[test]
fn a_request_that_arrives_in_another_routes_stall_is_its_victim() {
    let profile = served(|server| {
        server.read(1_000, 1).work(1, 41, 300).reply(1, "POST /login", 1_000);
        server.read(1_030, 2).work(2, 9, 2).reply(2, "GET /health", 1_030)
    });
    assert_eq!(
        (parts(&profile, "GET /health"), parts(&profile, "POST /login")),
        ([2, 270, 0], [300, 0, 0])
    );
    let (health, login) = (route(&profile, "GET /health"), route(&profile, "POST /login"));
    assert_eq!(blamed(&health.delayed_by), [(Some("POST /login"), Some(41), 270)]);
    assert_eq!(blamed(&health.slowest[0].blame), blamed(&health.delayed_by));
    assert_eq!((login.caused, health.caused), (270 * MS, 0));
    let culprit = &profile.stalls[0].culprit;
    assert_eq!((culprit.route.as_deref(), culprit.site.line), (Some("POST /login"), Some(40)));
}

#[test]
fn the_wait_after_a_backend_has_answered_counts_and_the_wait_before_does_not() {
    let profile = served(|server| {
        server.read(1_000, 1).work(1, 9, 1).idle(19);
        // The culprit's own route is known only when it replies, much later.
        server.read(1_020, 2).work(2, 41, 100);
        server.read(1_050, 1).work(1, 12, 3).reply(1, "GET /products/:id", 1_000).idle(500);
        server.read(1_623, 2).reply(2, "POST /import", 1_020)
    });
    assert_eq!(parts(&profile, "GET /products/:id"), [4, 70, 49]);
    assert_eq!(
        blamed(&route(&profile, "GET /products/:id").delayed_by),
        [(Some("POST /import"), Some(41), 70)]
    );
}

#[test]
fn two_routes_in_one_drain_are_told_apart_and_nobodys_work_has_no_route() {
    let profile = served(|server| {
        server.read(1_000, 1).read(1_000, 2).idle(50);
        server.script.start(kind::TIMEOUT, &Site::default(), Ready::Since(1_050 * MS));
        server
            .work(1, 21, 80)
            .reply(1, "GET /a", 1_000)
            .work(0, 61, 30)
            .work(2, 21, 10)
            .reply(2, "GET /b", 1_000)
    });
    assert_eq!(
        (parts(&profile, "GET /a"), parts(&profile, "GET /b")),
        ([80, 0, 50], [10, 110, 50])
    );
    assert_eq!(
        blamed(&route(&profile, "GET /b").delayed_by),
        [(Some("GET /a"), Some(21), 80), (None, Some(61), 30)]
    );
}

#[test]
fn work_after_the_reply_is_the_routes_but_not_in_its_latency() {
    let profile = served(|server| {
        server.read(1_000, 1).work(1, 5, 2).reply(1, "GET /a", 1_000).work(1, 7, 90)
    });
    assert_eq!(parts(&profile, "GET /a"), [2, 0, 0]);
    assert_eq!(profile.stalls[0].culprit.route.as_deref(), Some("GET /a"));
}

#[test]
fn a_timer_that_began_in_a_request_long_ago_is_not_its_routes() {
    let profile = served(|server| {
        server.read(1_000, 1).reply(1, "GET /a", 1_000).idle(60_000);
        server
            .script
            .start(kind::TIMEOUT, &line(3), Ready::Unknown)
            .event(Event::Serving(Some(id(1))));
        server.work(1, 4, 90)
    });
    assert_eq!(profile.stalls[0].culprit.route, None);
}

#[test]
fn overlapping_waits_count_once_and_whole() {
    let profile = served(|server| {
        server.read(1_000, 1).idle(10).read(1_010, 0).work(0, 41, 300);
        server.read(1_290, 1).work(1, 9, 1);
        server.script.timer(&line(2), 1_020 * MS, 0).event(Event::Serving(Some(id(1))));
        server.reply(1, "GET /both", 1_000)
    });
    assert_eq!(parts(&profile, "GET /both"), [1, 290, 20]);
}

#[test]
fn a_slow_clients_pause_is_no_wait_for_the_loop() {
    let profile = served(|server| {
        server
            .read(1_000, 0)
            .work(0, 41, 20)
            .idle(100)
            .read(1_120, 1)
            .work(1, 9, 1)
            .reply(1, "GET /a", 1_005)
    });
    assert_eq!(parts(&profile, "GET /a"), [1, 15, 100]);
}

#[test]
fn a_request_moves_between_the_workers_of_a_group() {
    let trace = Trace::new();
    let [mut first, mut second] = ["a", "b"].map(|name| {
        Server::of(&trace.folder, &LoopInfo { group: 1, ..LoopInfo::new(Runtime::Tokio, name) })
    });
    first.read(1_000, 1).work(1, 9, 5).idle(200).finish();
    second.read(1_000, 2).work(2, 41, 100).reply(2, "GET /slow", 1_000);
    second.read(1_040, 1).work(1, 12, 1).reply(1, "GET /a", 1_000).finish();
    assert_eq!(parts(&trace.profile(), "GET /a"), [6, 60, 35]);
}

#[test]
fn streams_jobs_and_aborted_requests_are_counted_as_such() {
    let profile = served(|server| {
        server
            .read(1_000, 1)
            .work(1, 5, 1)
            .end(1, "GET /events", 1_000, Outcome::Opened)
            .idle(60_000);
        server.read(61_001, 1).work(1, 7, 90);
        server.read(61_091, 2).idle(5).read(61_096, 0).end(2, "GET /a", 61_091, Outcome::Aborted);
        server.read(61_096, 3).end(3, "resize", 61_096, Outcome::Job)
    });
    let counts = |name| {
        (
            route(&profile, name).count(),
            route(&profile, name).opened,
            route(&profile, name).aborted,
            route(&profile, name).jobs,
        )
    };
    assert_eq!(
        ["GET /events", "GET /a", "resize"].map(counts),
        [(1, 1, 0, 0), (1, 0, 1, 0), (0, 0, 0, 1)]
    );
    assert_eq!(route(&profile, "GET /events").latency.max(), Some(MS));
    assert_eq!(profile.stalls[0].culprit.route.as_deref(), Some("GET /events"));
}

#[test]
fn routes_survive_the_size_cap_and_answer_for_a_dropped_range() {
    let trace = Trace::capped(512 << 10);
    let (mut server, mut keeper) = (Server::new(&trace.folder), Keeper::new(trace.folder.clone()));
    for number in 1..=40_000 {
        let (arrived, time) = (server.script.now / MS, if number == 500 { 200 } else { 1 });
        server
            .read(arrived, number)
            .work(number, 9, time)
            .reply(number, ["GET /a", "GET /b"][number as usize % 2], arrived)
            .idle(1);
        if number % 1_000 == 0 {
            keeper.tidy(server.script.now).unwrap();
        }
    }
    server.finish();
    let profile = trace.profile();
    assert!(profile.detail_from > 50_000 * MS);
    assert_eq!(
        (route(&profile, "GET /a").count(), parts(&profile, "GET /a")),
        (20_000, [20_199, 0, 0])
    );
    assert_eq!(profile.requests()[0].1.latency, 200 * MS);

    let later = trace.profile_with(Options {
        from: 30_000 * MS,
        to: Some(40_000 * MS),
        ..Options::default()
    });
    let (from, to) = later.widened.unwrap_or((30_000 * MS, 40_000 * MS));
    assert_eq!(route(&later, "GET /a").latency.max(), Some(MS));
    assert!(route(&later, "GET /a").count().abs_diff((to - from) / MS / 4) <= 1);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_parts_always_sum(steps in prop::collection::vec((0..6u8, 0..12u32, 0..30u64), 0..400)) {
        let profile = served(|server| {
            for (choice, request, time) in steps {
                let earlier = server.script.now / MS - time;
                match choice {
                    0 | 1 => server.read(earlier, request),
                    2 | 3 => server.work(request, 2 + request, time),
                    4 => server.idle(time),
                    _ => server.reply(request + 1, ["GET /a", "GET /b"][request as usize % 2], earlier - 2 * time),
                };
            }
            server
        });
        let sum = |parts: &[Blame]| parts.iter().map(|part| part.time).sum::<u64>();
        for route in &profile.routes {
            prop_assert_eq!(route.running.total() + route.loop_wait.total() + route.waiting.total(), route.latency.total());
            prop_assert_eq!(sum(&route.delayed_by), route.loop_wait.total());
            for request in &route.slowest {
                prop_assert_eq!(sum(&request.blame), request.loop_wait);
            }
        }
    }
}
