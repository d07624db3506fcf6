//! Each kind of stall gets its own rule, and a remedy that exists on its runtime.

use lagtrace_analysis::{Analyzer, MAX_STALLS, Options};
use lagtrace_format::*;
use lagtrace_report::findings::{self, Finding};

use crate::support::{LoopScript, MS, Scratch};

fn findings_in(
    scratch: &Scratch,
    runtime: Runtime,
    write: impl FnOnce(&mut LoopScript),
) -> Vec<Finding> {
    let folder = scratch.trace("trace");
    let mut script = LoopScript::of(&folder, &LoopInfo::new(runtime, "main"));
    script.wait(MS).enter(if runtime == Runtime::Tokio { Phase::Run } else { Phase::Poll });
    write(&mut script);
    drop(script);
    findings::find(&Analyzer::open(folder, Options::default()).unwrap().finish())
}

#[track_caller]
fn only_finding(runtime: Runtime, write: impl FnOnce(&mut LoopScript)) -> Finding {
    let mut found = findings_in(&Scratch::new(), runtime, write);
    assert_eq!(found.len(), 1, "{found:#?}");
    found.remove(0)
}

#[track_caller]
fn assert_says(finding: &Finding, rule: &str, remedy: &str) {
    assert!(
        finding.rule == rule && finding.remedy.contains(remedy),
        "{rule}, {remedy}: {finding:#?}"
    );
}

fn handler(file: &str) -> Site {
    Site::at(file, 12).named("handle")
}

/// A callback that spends 200 ms in these frames, innermost first, which `handler` called.
fn block<'a>(script: &'a mut LoopScript, file: &str, callees: &[Site]) -> &'a mut LoopScript {
    let stack = [callees, &[handler(file)]].concat();
    script.start("request", &Site::at(file, 10), Ready::Unknown).sampled(&stack, 200 * MS).wait(MS)
}

#[test]
fn javascript_stacks_choose_the_remedy() {
    let node = |function| Site::at("node:internal/x", 1).named(function);
    let loader = Site::at("node:internal/modules/cjs/loader", 1).named("require");
    let package = |function| Site::at("node_modules/bcrypt/index.js", 1).named(function);
    let inside =
        |package, function| Site::at(&format!("node_modules/{package}/x.js"), 1).named(function);
    for (callees, rule, remedy) in [
        (vec![node("pbkdf2Sync")], "sync-call", "asynchronous `pbkdf2` in place of `pbkdf2Sync`"),
        (vec![node("spawnSync"), node("execSync")], "sync-call", "`exec` in place of `execSync`"),
        (vec![node("existsSync")], "sync-call", "`access`"),
        (vec![package("Object.hashSync")], "sync-call", "package's asynchronous `hash`"),
        (
            vec![node("readFileSync"), package("load")],
            "sync-call",
            "A package calls `readFileSync`",
        ),
        (vec![Site::at("node:zlib", 1).named("zlibBufferSync")], "sync-call", "`gzip` in place of"),
        (vec![node("readFileSync"), loader], "late-require", "top of the file"),
        (
            vec![Site::at("node:internal/child_process", 1).named("ChildProcess.spawn")],
            "fork",
            "forks on the loop",
        ),
        (vec![node("createSecureContext")], "tls-handshakes", "Reuse connections"),
        (vec![Site::at("node:internal/crypto/sig", 1).named("sign")], "sync-crypto", "worker pool"),
        (
            vec![node("writeSync"), Site::at("node:internal/console/constructor", 1).named("log")],
            "sync-logging",
            "buffered",
        ),
        (vec![inside("pino", "write")], "sync-logging", "sync: false"),
        (vec![inside("bcryptjs", "hashSync")], "javascript-hashing", "native `bcrypt`"),
        (vec![inside("@noble/hashes", "scrypt")], "javascript-hashing", "`node:crypto`"),
        (vec![inside("ajv", "compile")], "schema-per-call", "Build it once"),
        (vec![inside("better-sqlite3", "pragma")], "sync-sqlite", "EXPLAIN QUERY PLAN"),
        (vec![], "long-callback", "worker_threads"),
    ] {
        let finding =
            only_finding(Runtime::Node, |script| block(script, "app.js", &callees).finish());
        assert_says(&finding, rule, remedy);
        assert!(finding.sentence.starts_with("app.js:10 → handle (app.js:12) "), "{finding:#?}");
        assert!(finding.sentence.ends_with(" for 200 ms."), "{finding:#?}");
    }
}

#[test]
fn rust_stacks_choose_the_remedy() {
    for (runtime, callee, rule, remedy) in [
        (Runtime::Tokio, "std::thread::sleep", "blocking-call", "tokio::time::sleep"),
        (Runtime::Tokio, "std::fs::read", "blocking-call", "tokio::fs"),
        (
            Runtime::Tokio,
            "std::sync::poison::mutex::Mutex<T>::lock",
            "contended-lock",
            "tokio::sync",
        ),
        (Runtime::Tokio, "core::ptr::drop_in_place<Cache>", "slow-drop", "spawn_blocking"),
        (Runtime::Tokio, "core::slice::sort", "long-callback", "tokio::task::spawn_blocking"),
        (
            Runtime::Builtin,
            "std::fs::read",
            "blocking-call",
            "Move the call to `Loop::spawn_blocking`",
        ),
    ] {
        let callee = Site::at("/rustc/1/library/std/src/lib.rs", 1).named(callee);
        let finding =
            only_finding(runtime, |script| block(script, "src/main.rs", &[callee]).finish());
        assert_says(&finding, rule, remedy);
    }
}

#[test]
fn the_source_line_names_a_call_that_has_no_frame() {
    for (line, rule) in [
        ("reply(JSON.stringify(rows));", "large-json"),
        ("if (/^(a+)+$/.test(name)) return;", "slow-regexp"),
        ("kept.push(JSON.parse(JSON.stringify(context)));", "json-copy"),
        ("return new Intl.NumberFormat('de').format(price);", "intl-per-call"),
        ("const rows = byUser.all(id);", "sync-sqlite"),
        ("await Promise.all(jobs);", "long-callback"),
        ("note('not JSON.parse(text)');", "long-callback"),
        ("Atomics.wait(flags, 0, 0);", "sync-call"),
        ("total += weigh(row); // faster than JSON.parse", "long-callback"),
    ] {
        let scratch = Scratch::new();
        let file = scratch.write("app.js", "\n".repeat(11) + line);
        let found = findings_in(&scratch, Runtime::Node, |script| {
            block(script, file.to_str().unwrap(), &[]).finish()
        });
        assert_eq!(found[0].rule, rule, "{line}");
    }
}

#[test]
fn each_cause_has_a_rule() {
    let site = handler("app.js");
    let many = |kind| {
        only_finding(Runtime::Node, |script| {
            (0..100).for_each(|_| _ = script.run(kind, &site, MS));
            script.finish();
        })
    };
    assert_says(&many(kind::TICK), "starvation", "in place of `process.nextTick`");
    assert_says(&many(kind::MICROTASK), "starvation", "await setImmediate()");
    assert_says(&many(kind::TIMEOUT), "burst", "Spread their deadlines");

    let collected = only_finding(Runtime::Node, |script| {
        script
            .run("request", &site, MS)
            .event(Event::GcStart)
            .pass(90 * MS)
            .event(Event::GcEnd)
            .finish();
    });
    assert_says(&collected, "garbage-collection", "caches");

    let stopped = only_finding(Runtime::Node, |script| {
        script.run("request", &site, MS).event(Event::Paused(90 * MS)).pass(91 * MS).finish();
    });
    assert_says(&stopped, "descheduled", "CPU limit");

    for (runtime, setting) in
        [(Runtime::Node, "UV_THREADPOOL_SIZE"), (Runtime::Tokio, "max_blocking_threads")]
    {
        let crowded = only_finding(runtime, |script| {
            let work = script.writer.names().work("pbkdf2", &site);
            for started in [MS, 101 * MS] {
                script.wait(100 * MS).event(Event::Job {
                    work,
                    queued: MS,
                    started,
                    finished: started + 100 * MS,
                });
            }
            script.finish();
        });
        assert_says(&crowded, "full-pool", setting);
    }
}

#[test]
fn a_callback_that_slept_or_never_returned_is_not_called_slow() {
    let site = handler("app.js");
    let slept = only_finding(Runtime::Node, |script| {
        let usage = |cpu| Event::Usage { cpu, runnable: 0 };
        script.event(usage(0)).run("request", &site, 200 * MS).event(usage(MS)).finish();
    });
    assert_says(&slept, "blocking-wait", "asynchronous form");

    let killed = only_finding(Runtime::Node, |script| {
        script
            .start("request", &site, Ready::Unknown)
            .sampled(std::slice::from_ref(&site), 2_000 * MS);
    });
    assert_says(&killed, "hang", "endless loop");
}

#[test]
fn alike_stalls_are_one_finding_and_the_costliest_comes_first() {
    let sync_call = Site::at("node:fs", 1).named("statSync");
    let found = findings_in(&Scratch::new(), Runtime::Node, |script| {
        block(script, "app.js", &[sync_call]);
        for _ in 0..MAX_STALLS + 500 {
            script.run("request", &handler("often.js"), 60 * MS).wait(MS);
        }
        script.run("request", &handler("unlisted.js"), 55 * MS).finish();
    });
    let sentences: Vec<_> = found.iter().map(|finding| finding.sentence.as_str()).collect();
    assert_eq!(
        sentences,
        [
            "handle (often.js:12) held the loop for up to 60 ms, 1,500 times.",
            "app.js:10 → handle (app.js:12) blocked the loop in statSync for 200 ms.",
            "handle (unlisted.js:12) held the loop for 55 ms.",
        ]
    );
    assert_eq!(found[0].total, 1_500 * 60 * MS);
}

#[test]
fn a_finding_knows_its_victims() {
    let finding = only_finding(Runtime::Builtin, |script| script.late_timer("app.js").finish());
    assert_eq!((finding.place.line, finding.stalls, finding.victims), (Some(8), vec![0], vec![0]));
}

#[test]
fn a_burst_of_many_sites_has_its_victim_and_a_small_stall_beside_it_has_not() {
    let found = findings_in(&Scratch::new(), Runtime::Node, |script| {
        script.run("request", &handler("app.js"), 60 * MS);
        (1..=500).for_each(|line| _ = script.run("request", &Site::at("routes.js", line), MS));
        script.turn().timer(&handler("app.js"), MS, MS).finish();
    });
    let victims: Vec<_> =
        found.iter().map(|finding| (finding.rule, finding.victims.len())).collect();
    assert_eq!(victims, [("burst", 1), ("long-callback", 0)]);
}

#[test]
fn a_long_queue_of_short_turns_is_found_without_a_stall() {
    let finding = only_finding(Runtime::Tokio, |script| {
        (0..100).for_each(|_| _ = script.turn().run(kind::TASK, &handler("src/busy.rs"), MS));
        script.turn().start(kind::TASK, &handler("src/late.rs"), Ready::Since(MS)).finish();
    });
    assert_says(&finding, "busy-loop", "other work queues behind it");
    assert_eq!((finding.place, finding.victims), (handler("src/busy.rs"), vec![0]));

    let finding = only_finding(Runtime::Tokio, |script| {
        (1..=100)
            .for_each(|line| _ = script.turn().run(kind::TASK, &Site::at("src/busy.rs", line), MS));
        script.turn().start(kind::TASK, &handler("src/late.rs"), Ready::Since(MS)).finish();
    });
    assert_says(&finding, "late-work", "more work than it could keep up with");
    assert!(finding.sentence.contains("src/late.rs:12) ran 100 ms late"), "{finding:#?}");
}

#[test]
fn a_healthy_run_has_no_findings() {
    let found = findings_in(&Scratch::new(), Runtime::Node, |script| {
        script
            .run("request", &handler("app.js"), 40 * MS)
            .turn()
            .timer(&handler("app.js"), 10 * MS, MS)
            .finish();
    });
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn findings_go_by_the_waiting_that_they_caused_on_all_loops_and_start_up_comes_last() {
    let scratch = Scratch::new();
    let folder = scratch.trace("trace");
    for worker in 0..3 {
        let mut script = LoopScript::of(&folder, &LoopInfo::new(Runtime::Node, "worker"));
        script.run(kind::SCRIPT, &Site::at("app.js", 1), 5_000 * MS).wait(MS).enter(Phase::Poll);
        (0..=worker)
            .for_each(|_| _ = script.run("request", &handler("often.js"), 60 * MS).wait(MS));
        if worker == 0 {
            script.run("request", &handler("longest.js"), 300 * MS).wait(MS);
            let ready = Ready::Since(script.now);
            script.run("request", &handler("crowded.js"), 55 * MS);
            (0..10).for_each(|_| _ = script.start(kind::IMMEDIATE, &handler("victim.js"), ready));
        }
        script.finish();
    }
    let found = findings::find(&Analyzer::open(folder, Options::default()).unwrap().finish());
    let ranking =
        found.iter().map(|finding| (finding.place.file.as_deref().unwrap(), finding.harm() / MS));
    assert_eq!(
        Vec::from_iter(ranking),
        [("crowded.js", 550), ("often.js", 360), ("longest.js", 300), ("app.js", 15_000)]
    );
    assert_eq!(Vec::from_iter(found[1].loops.iter().map(|&(_, stalls)| stalls)), [3, 2, 1]);
}

#[test]
fn a_saturated_loop_is_a_finding_with_the_callers_of_a_shared_helper_apart() {
    let scratch = Scratch::new();
    let found = findings_in(&scratch, Runtime::Node, |script| {
        for round in 0..1_000 {
            let caller = if round % 4 == 0 {
                Site::at("app.js", 3).named("validate")
            } else {
                Site::at("app.js", 4).named("render")
            };
            script.run("net.read", &Site::default(), MS);
            script
                .sample(&[Site::at("app.js", 2).named("burn"), caller, handler("app.js")], MS)
                .wait(MS / 100);
        }
        script.wait(60_000 * MS).finish();
    });
    assert_eq!(
        found[0].sentence,
        "handle (app.js:12) → render (app.js:4) → burn (app.js:2) kept the loop busy for 750 ms in all, 75% of its busy time."
    );
    let summary = scratch.lagtrace(&["report"]).ok();
    let lead = summary.split("\n\n").next().unwrap();
    assert!(
        lead.contains("saturated") && lead.contains("25%") && lead.contains("validate"),
        "{summary}"
    );
}

#[test]
fn handshakes_go_to_the_line_that_opened_the_connections() {
    let finding = only_finding(Runtime::Node, |script| {
        block(script, "app.js", &[Site::at("node:_tls_common", 1).named("createSecureContext")]);
        script
            .run("net.read", &Site::default(), 0)
            .sampled(&[Site::default().named("SSL_do_handshake")], 900 * MS)
            .finish();
    });
    assert_eq!(
        (finding.rule, finding.place, finding.total),
        ("tls-handshakes", handler("app.js"), 1_100 * MS)
    );
}
