//! The program behaves as it does unrecorded, and every ending leaves a readable trace.

use std::process::Command;

use rustix::process::Signal;

use super::{Running, alone_on_each_node, is_at, items, on_each_node, record, send, write_app};
use crate::support::{Ran, Scratch, repository, wait_for};

#[track_caller]
pub fn assert_unchanged(node: &str, scratch: &Scratch, source: &str) {
    write_app(scratch, source);
    let bare =
        Ran::from(Command::new(node).arg("app.js").current_dir(scratch.path("")).output().unwrap());
    let recorded = record(scratch, &[node, "app.js"]);
    assert_ne!(bare.stdout, "", "{bare:#?}");
    assert_eq!(
        (recorded.status, recorded.stdout, recorded.stderr),
        (bare.status, bare.stdout, bare.stderr)
    );
    assert_eq!(scratch.report(&["trace"])["complete"], true);
}

#[test]
fn generated_programs_keep_their_order() {
    let count = std::env::var("LAGTRACE_TEST_PROGRAMS").unwrap_or("10".into());
    on_each_node(|node, _| {
        let mut compare = Command::new(node);
        compare.arg(repository().join("scripts/order/compare.js")).args(["--count", &count, "--"]);
        compare.args([env!("CARGO_BIN_EXE_lagtrace"), "record", "-q", "--", node]);
        Ran::from(compare.output().unwrap()).ok();
    });
}

#[test]
fn timers_behave_as_bare_through_proxies_heirs_and_copies() {
    on_each_node(|node, scratch| {
        for seed in 1..=3 {
            let source = format!("process.argv.push({seed}, 60);\n{}", include_str!("timers.js"));
            assert_unchanged(node, scratch, &format!("'use strict';{source}"));
        }
    });
}

#[test]
fn the_program_sees_nothing_of_the_probe() {
    let source = "const util = require('util');
        const show = (value) => console.log(util.inspect(value, { depth: null }).replace(/_idleStart: \\d+/, ''));
        show([setTimeout(() => {}, 1, 'argument'), setImmediate(() => {}, 1), setImmediate(() => {})]);
        show([Object.keys(require.cache), Object.keys(globalThis), process.execArgv, process._preload_modules, process.env.NODE_OPTIONS, process.eventNames()]);
        show(process.getActiveResourcesInfo());
        setTimeout(() => { console.log(new Error().stack); throw new Error('at the end'); }, 20);";
    on_each_node(|node, scratch| assert_unchanged(node, scratch, source));
}

#[test]
fn the_loops_own_counts_leave_out_the_markers() {
    let source = "const socket = require('dgram').createSocket('udp4');
        const events = () => performance.nodeTiming.uvMetricsInfo?.events;
        let [first, left] = [0, 50];
        const send = () => { setImmediate(() => socket.send('x', socket.address().port, '127.0.0.1')); };
        socket.on('message', () => {
            if (left === 40) first = events();
            if (left-- > 0) return send();
            console.log(Math.round((events() - first) / 40));
            socket.close();
        }).bind(0, '127.0.0.1', send);";
    on_each_node(|node, scratch| assert_unchanged(node, scratch, source));
}

#[test]
fn the_program_can_still_size_the_pool() {
    let source = "process.env.UV_THREADPOOL_SIZE = 24;
        const fs = require('fs');
        fs.stat('.', () => console.log(fs.readdirSync('/proc/self/task').length > 24));";
    on_each_node(|node, scratch| assert_unchanged(node, scratch, source));
}

#[test]
fn a_program_gets_no_signal_from_sampling() {
    let source =
        "for (const name of ['SIGURG', 'SIGPROF']) process.on(name, () => console.log(name));
        const ms = 50; SPIN
        require('child_process').execSync('sleep 0.1');
        setTimeout(() => console.log('done'), 10);";
    on_each_node(|node, scratch| {
        assert_unchanged(node, scratch, source);
    });
}

#[test]
fn sampling_does_not_cut_a_blocking_write_short() {
    let source = "process.stdout._handle.setBlocking(true);
        process.stdout.write('x'.repeat(1e6));
        process.stdout.cork();
        ['y', 'z'].forEach((letter) => process.stdout.write(letter.repeat(1e6)));
        process.stdout.uncork();
        process.stdout.write('end');
        process.exit();";
    on_each_node(|node, scratch| {
        write_app(scratch, source);
        let slow_reader = "for _ in $(seq 10); do sleep 0.02; head -c 300000; done; cat";
        let output =
            record(scratch, &["sh", "-c", &format!("{node} app.js | ({slow_reader})")]).ok();
        assert!(
            output == ["x", "y", "z"].map(|letter| letter.repeat(1_000_000)).concat() + "end",
            "{}",
            output.len()
        );
    });
}

#[test]
fn workers_end_in_every_way() {
    let source = "const { Worker } = require('worker_threads');
        const start = (code) => new Worker(code, { eval: true }).on('error', () => {});
        const ended = (worker) => new Promise((resolve) => worker.on('exit', resolve));
        const endless = () => start('require(`worker_threads`).parentPort.postMessage(0); for (;;);');
        const stopped = endless().on('message', () => setTimeout(() => stopped.terminate(), 30));
        Promise.all([start('process.exit(4)'), start('throw 1'), start('0'), stopped].map(ended)).then((codes) => {
            console.log(codes);
            endless().on('message', () => setTimeout(() => process.exit(7), 30));
        });";
    on_each_node(|node, scratch| assert_unchanged(node, scratch, source));
}

#[test]
fn the_users_own_options_and_input_are_kept() {
    on_each_node(|node, scratch| {
        scratch.write("first.js", "globalThis.greeting = 'hello';");
        write_app(scratch, "process.stdin.on('data', (name) => console.log(greeting, `${name}`));");
        let mut command = scratch.command(&["record", "-q", "--", node, "app.js"]);
        let mut app = Running::start(command.env("NODE_OPTIONS", "--require ./first.js"));
        assert_eq!(app.ask("you"), "hello you");
        assert_eq!(app.status(), Some(0));
    });
}

#[test]
fn a_signal_in_an_endless_callback_leaves_its_line() {
    let hangs = ["for (;;);", "require('fs').readSync(0, Buffer.alloc(1));"];
    let endings = [
        (Signal::KILL, hangs[0]),
        (Signal::KILL, hangs[1]),
        (Signal::TERM, hangs[0]),
        (Signal::INT, hangs[0]),
    ];
    alone_on_each_node(|node, _| {
        for (signal, hang) in endings {
            let scratch = Scratch::new();
            write_app(
                &scratch,
                &format!("setTimeout(() => {{\nconsole.log(process.pid);\n{hang}\n}});"),
            );
            let mut app =
                Running::start(&mut scratch.command(&["record", "-q", "--", node, "app.js"]));
            let pid = app.line().parse().unwrap();
            let hang = |at_least: f64| {
                let report = scratch.report(&[]);
                let is_it = |stall: &&serde_json::Value| {
                    let ms = |field: &str| stall[field].as_f64().unwrap_or(0.0);
                    stall["unfinished"] == true
                        && ms("duration_ms") - ms("runnable_ms") > at_least
                        && items(&stall["stack"]).any(|site| is_at(site, "app.js", 3))
                };
                items(&report["stalls"])
                    .find(is_it)
                    .map(|stall| (stall["culprit"].clone(), report["complete"].clone()))
            };
            let killer = Killer(pid);
            wait_for("the hang in the live trace", || hang(150.0));
            send(signal, pid);
            std::mem::forget(killer);
            assert_eq!(app.status(), Some(128 + signal.as_raw()));
            let (culprit, complete) = hang(0.0)
                .unwrap_or_else(|| panic!("{signal:?}: {}", scratch.report(&[])["stalls"]));
            assert!(is_at(&culprit, "app.js", 1));
            assert_eq!(complete, signal != Signal::KILL);
        }
    });
}

/// Keeps a failed test from leaving an endless loop behind.
struct Killer(u32);

impl Drop for Killer {
    fn drop(&mut self) {
        let pid = rustix::process::Pid::from_raw(self.0 as i32);
        let _ = pid.map(|pid| rustix::process::kill_process(pid, Signal::KILL));
    }
}

#[test]
fn a_crash_leaves_a_readable_trace() {
    on_each_node(|node, scratch| {
        write_app(
            scratch,
            "setImmediate(() => {});\nsetTimeout(() => process.kill(process.pid, 'SIGKILL'), 20);",
        );
        assert_eq!(record(scratch, &[node, "app.js"]).status, Some(137));
        let report = scratch.report(&["trace"]);
        assert!(
            items(&report["loops"][0]["callbacks"]).any(|callback| is_at(callback, "app.js", 1))
        );
        assert_eq!(report["complete"], false);
    });
}

#[test]
fn a_signal_to_itself_does_not_end_the_recording() {
    on_each_node(|node, scratch| {
        write_app(
            scratch,
            "process.kill(process.pid, 'SIGCONT');\nsetTimeout(() => process.exit(), 5);",
        );
        record(scratch, &[node, "app.js"]).ok();
        let report = scratch.report(&["trace"]);
        assert!(
            items(&report["loops"][0]["callbacks"]).any(|callback| is_at(callback, "app.js", 2))
        );
    });
}

#[test]
fn the_program_outlives_lagtrace_and_its_trace() {
    on_each_node(|node, scratch| {
        let source = "const { execFileSync } = require('child_process');
            process.stdin.on('data', () => console.log(`${execFileSync(process.execPath, ['-p', '6 * 7'])}`.trim()));";
        write_app(scratch, source);
        let mut app =
            Running::start(&mut scratch.command(&["record", "-o", "trace", "--", node, "app.js"]));
        assert_eq!(app.ask(""), "42");
        app.child.kill().unwrap();
        assert_eq!(app.ask(""), "42");
        std::fs::rename(scratch.path("trace"), scratch.path("gone")).unwrap();
        assert_eq!(app.ask(""), "42");
    });
}
