//! Traces that are large enough for the analysis to take its short cuts.

use lagtrace_analysis::{OTHER, Options, Profile, Traces};
use lagtrace_format::{Event, LoopInfo, Outcome, Phase, Ready, Runtime, kind};

use crate::server::Server;
use crate::{LoopScript, MS, Trace, line, profile_of};

#[test]
fn each_of_thousands_of_sites_has_its_own_runs_and_time() {
    let profile = profile_of(|script| {
        script.enter(Phase::Poll);
        for round in 1..=3 {
            (1..=5_000).for_each(|number| {
                _ = script.turn().run("read", &line(number), round * 10 * u64::from(number))
            });
        }
        script
    });
    let on = &profile.loops[0];
    assert_eq!(on.callbacks.len(), 5_000);
    for row in &on.callbacks {
        assert_eq!(
            (row.duration.count(), row.duration.total()),
            (3, 60 * u64::from(row.work.site.line.unwrap()))
        );
    }
    let mut time = 0;
    on.flame.for_each_stack(|_, own, _| time += own);
    assert_eq!(time, on.busy());
}

#[test]
fn loops_that_are_read_on_several_threads_give_what_one_thread_does() {
    let trace = Trace::new();
    for number in 1..=5 {
        // The last two share their work, and so must stay together.
        let info =
            LoopInfo { group: u32::from(number > 3), ..LoopInfo::new(Runtime::Tokio, "worker") };
        let mut script = LoopScript::of(&trace.folder, &info);
        let work = script.writer.names().work(kind::TASK, &line(number));
        match number {
            5 => script.wait(300 * MS).timer(&line(9), 100 * MS, MS),
            _ => script.run(kind::TASK, &line(number), u64::from(number) * 100 * MS),
        };
        (0..150_000).for_each(|_| {
            _ = script.turn().event(Event::Start { work, ready: Ready::Unknown }).pass(2_000)
        });
        if number != 2 {
            script.finish();
        }
    }
    assert!(trace.folder.bytes() > 2 << 20);
    let facts = |profile: Profile| {
        let loops: Vec<_> = profile
            .loops
            .iter()
            .map(|on| (on.status, on.end, on.busy(), on.idle, on.turns.count()))
            .collect();
        let stalls: Vec<_> =
            profile.stalls.iter().map(|stall| (stall.loop_index, stall.duration)).collect();
        let blame: Vec<_> =
            profile.delays[0].blame.iter().map(|part| (part.loop_index, part.time)).collect();
        (loops, stalls, blame)
    };
    assert_eq!(
        facts(Traces::new(vec![trace.folder.clone()]).analyse().unwrap()),
        facts(trace.profile())
    );
}

#[test]
fn a_range_far_into_a_trace_knows_what_began_long_before_it() {
    const MINUTE: u64 = 60_000;
    let trace = Trace::new();
    let mut early = LoopScript::new(&trace.folder);
    early.run(kind::SCRIPT, &line(1), 100 * MS).finish();
    let mut server = Server::new(&trace.folder);
    server.read(1_000, 1).end(1, "GET /feed", 1_000, Outcome::Opened).idle(MINUTE);
    server.script.enter(Phase::Timers).run(kind::TIMEOUT, &line(7), 10 * MINUTE * MS);
    let now = server.script.enter(Phase::Poll).now / MS;
    server.read(now, 1).work(1, 9, 70).finish();

    let profile = trace.profile_with(Options { from: 10 * MINUTE * MS, ..Options::default() });
    let stalls: Vec<_> = (profile.stalls.iter())
        .map(|stall| (stall.duration / MS, stall.phase, stall.culprit.route.as_deref()))
        .collect();
    assert_eq!(stalls, [(10 * MINUTE, Phase::Timers, None), (70, Phase::Poll, Some("GET /feed"))]);
    assert_eq!((profile.loops[0].end, profile.loops[0].duration()), (100 * MS, 0));
    assert_eq!(profile.loops[1].duration(), (MINUTE + 1_070) * MS);
    assert!(profile.is_complete());
}

#[test]
fn the_routes_of_many_runs_add_up_and_one_run_can_be_told_apart() {
    let trace = Trace::new();
    for run in 0..20 {
        let info = LoopInfo { started: run * 10_000 * MS, ..LoopInfo::new(Runtime::Node, "main") };
        let (mut server, now) = (Server::of(&trace.folder, &info), run * 10_000 + 1_000);
        server.read(now, 1).work(1, 5, 10 + run).reply(1, "GET /a", now).finish();
    }
    let slowest = |loops: Vec<usize>| {
        let mut traces = Traces::new(vec![trace.folder.clone()]);
        traces.scope.loops = loops;
        let route = traces.analyse().unwrap().routes.remove(0);
        let requests = route.slowest.iter().map(|slow| (slow.loop_index, slow.latency / MS));
        (route.count(), requests.collect::<Vec<_>>())
    };
    assert_eq!(slowest(vec![]), (20, vec![(19, 29), (18, 28), (17, 27), (16, 26), (15, 25)]));
    assert_eq!(slowest(vec![3, 7]), (2, vec![(1, 17), (0, 13)]));
}

#[test]
fn requests_keep_their_routes_however_their_ids_are_spread() {
    let trace = Trace::new();
    let mut server = Server::new(&trace.folder);
    let ids = || (1..=500).map(|number| number << 20);
    ids().for_each(|id| _ = server.read(1_000, id).work(id, 5, 1));
    ids().for_each(|id| _ = server.read(1_500, id).reply(id, "GET /a", 1_000));
    server.finish();
    let profile = trace.profile();
    assert_eq!((profile.routes[0].count(), profile.routes[0].running.total()), (500, 500 * MS));
    let rows = profile.loops[0].callbacks.iter().filter(|row| row.work.route.is_some());
    assert_eq!(rows.map(|row| row.duration.total()).sum::<u64>(), 500 * MS);
}

#[test]
fn a_route_that_waits_for_thousands_of_sites_names_the_largest_exactly() {
    let trace = Trace::new();
    let mut server = Server::new(&trace.folder);
    for request in 1..=4_000 {
        let arrived = server.script.now / MS;
        let (holder, time) = if request % 100 == 50 { (7, 20) } else { (100 + request, 1) };
        server.script.turn().run("read", &line(holder), time * MS);
        server.read(arrived, request).reply(request, "GET /a", arrived).idle(1);
    }
    server.finish();
    let route = trace.profile().routes.remove(0);
    let first = &route.delayed_by[0];
    let named = route.delayed_by.iter().find(|part| part.work.site.line.is_some()).unwrap();
    assert_eq!((&*first.work.kind, named.work.site.line, named.time), (OTHER, Some(7), 800 * MS));
    assert_eq!(route.delayed_by.iter().map(|part| part.time).sum::<u64>(), (3_960 + 800) * MS);
}
