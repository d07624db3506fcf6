//! Recording a process that is already running.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::Signal;

use super::{Running, is_at, items, on_each_node, send, was_stuck_at, write_app};
use crate::support::{Ran, Scratch, wait_for};

const APP: &str = "const ms = 80;
    setInterval((argument) => { if (argument !== 'kept') process.exit(9); }, 5, 'kept');
    const inspector = require('inspector'); const work = { spin() { SPIN }, exec() { require('child_process').execSync('sleep 0.1'); },
        hang() { console.log('hanging'); for (;;); }, inspector: inspector.url, block: () => require('child_process').execSync('echo blocked; until [ -e go ]; do sleep 0.01; done', { stdio: ['ignore', 1] }) };
    process.stdin.on('data', (line) => console.log(`${work[`${line}`.trim()]()}`)).on('end', () => process.exit());
    console.log('ready');";

fn start(node: &str, scratch: &Scratch, option: &str) -> Running {
    let mut app = launch(node, scratch, option, "");
    assert_eq!(app.line(), "ready");
    app
}

/// Runs `first` before the app.
fn launch(node: &str, scratch: &Scratch, options: &str, first: &str) -> Running {
    write_app(scratch, &format!("{first};{APP}"));
    let mut command = Command::new(node);
    command.args(options.split(' ')).arg("app.js");
    Running::start(command.current_dir(scratch.path("")).stderr(Stdio::null()))
}

fn attach_briefly(scratch: &Scratch, app: &Running) -> Ran {
    scratch.lagtrace(&["attach", "-q", "--duration", "50ms", &app.child.id().to_string()])
}

/// Whether a handshake with the app is going on.
fn is_guarded(app: &Running) -> bool {
    let words = format!("inspector-guard\0{}\0", app.child.id());
    let mut lines = std::fs::read_dir("/proc").unwrap().flatten();
    lines.any(|entry| {
        std::fs::read(entry.path().join("cmdline"))
            .is_ok_and(|line| line.starts_with(words.as_bytes()))
    })
}

#[track_caller]
fn assert_ends_closed(app: &mut Running) {
    wait_for("the handshake to end", || (!is_guarded(app)).then_some(()));
    assert_eq!(app.ask("inspector"), "undefined");
}

fn attach(scratch: &Scratch, app: &Running, trace: &str) -> Running {
    let attached = Running::start(&mut scratch.command(&[
        "attach",
        "-q",
        "-o",
        trace,
        &app.child.id().to_string(),
    ]));
    wait_for("a beat in the trace", || {
        let report = scratch.lagtrace(&["report", "--json", trace]).stdout;
        report.contains("\"interval\"").then_some(())
    });
    attached
}

fn is_recorded(app: &Running) -> bool {
    let files = std::fs::read_dir(format!("/proc/{}/fd", app.child.id())).unwrap().flatten();
    files
        .filter_map(|file| std::fs::read_link(file.path()).ok())
        .any(|path| path.extension().is_some_and(|ending| ending == "events"))
}

#[test]
fn attaching_twice_records_twice_and_closes_the_inspector() {
    on_each_node(|node, scratch| {
        let mut app = start(node, scratch, "--inspect-port=0");
        for trace in ["first", "second"] {
            let mut lagtrace = attach(scratch, &app, trace);
            assert_eq!(["inspector", "spin", "exec"].map(|work| app.ask(work)), ["undefined"; 3]);
            let again = scratch.lagtrace(&["attach", &app.child.id().to_string()]).refusal();
            assert!(again.contains("being recorded already"), "{again}");
            send(Signal::INT, lagtrace.child.id());
            assert_eq!(lagtrace.status(), Some(0));

            let report = scratch.report(&[trace]);
            assert!(was_stuck_at(&report, "app.js", 3), "{report}");
            assert!(
                items(&report["delays"]).any(|delay| is_at(&delay["victim"], "app.js", 2)),
                "{report}"
            );
            assert_eq!(report["complete"], true);
            wait_for("the probe to let go", || (!is_recorded(&app)).then_some(()));
        }
        assert_eq!((app.ask("inspector"), app.status()), ("undefined".into(), Some(0)));
    });
}

#[test]
fn a_process_that_hangs_is_caught_at_its_line() {
    on_each_node(|node, scratch| {
        let mut app = start(node, scratch, "--inspect-port=0");
        assert_eq!(app.ask("hang"), "hanging");
        let pid = app.child.id().to_string();
        let mut lagtrace =
            Running::start(&mut scratch.command(&["attach", "-q", "-o", "trace", &pid]));
        wait_for("the hang in the live trace", || {
            let report = scratch.lagtrace(&["report", "--json", "trace"]).stdout;
            was_stuck_at(&serde_json::from_str(&report).ok()?, "app.js", 4).then_some(())
        });
        send(Signal::INT, lagtrace.child.id());
        assert_eq!(lagtrace.status(), Some(0));
        let report = scratch.report(&["trace"]);
        assert_eq!(report["stalls"][0]["unfinished"], true, "{report}");
        assert!(!report["warnings"].to_string().contains("No stacks"), "{}", report["warnings"]);
    });
}

#[test]
fn the_probe_lets_go_when_lagtrace_is_killed_and_an_open_inspector_stays_open() {
    on_each_node(|node, scratch| {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut app = start(node, scratch, &format!("--inspect={port}"));
        let lagtrace = attach(scratch, &app, "trace");
        assert!(is_recorded(&app));
        drop(lagtrace);
        wait_for("the probe to let go", || (!is_recorded(&app)).then_some(()));
        assert!(app.ask("inspector").starts_with("ws://"));
        TcpStream::connect(("127.0.0.1", port)).unwrap();
    });
}

#[test]
fn nothing_is_sent_to_another_program_or_to_its_port() {
    let scratch = Scratch::new();
    let mut other = Running::start(&mut Command::new("cat"));
    let refusal = scratch.lagtrace(&["attach", &other.child.id().to_string()]).refusal();
    assert!(refusal.contains("(cat) is not Node"), "{refusal}");
    assert_eq!(other.ask("alive"), "alive");

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    taken.set_nonblocking(true).unwrap();
    let app =
        start("node", &scratch, &format!("--inspect-port={}", taken.local_addr().unwrap().port()));
    let refusal = scratch.lagtrace(&["attach", &app.child.id().to_string()]).refusal();
    assert!(refusal.contains("another process is using port"), "{refusal}");
    assert!(taken.accept().is_err());
}

#[test]
fn what_cannot_be_hooked_is_said_and_the_rest_recorded() {
    on_each_node(|node, scratch| {
        let frozen = "Object.preventExtensions(Object.getPrototypeOf(setTimeout(() => {})))";
        let mut app = launch(node, scratch, "--inspect-port=0", frozen);
        assert_eq!(app.line(), "ready");
        attach_briefly(scratch, &app).ok();
        assert!(
            scratch
                .lagtrace(&["report"])
                .ok()
                .contains("Timers and immediates were not told apart")
        );
        assert!(scratch.report(&[])["loops"][0]["iterations"].as_u64() > Some(0));
    });
}

#[test]
fn the_inspector_is_closed_whatever_the_program_has_done_to_itself() {
    let secret = "--inspect-port=0 --inspect-publish-uid=stderr";
    let cases = [
        ("--inspect-port=0", "globalThis.require = undefined"),
        (
            "--inspect-port=0",
            "const process = require('process'); globalThis.process = 1; globalThis.require = 2",
        ),
        ("--inspect-port=0", "process.title = 'service'"),
        (secret, "process.title = 'service'"),
    ];
    on_each_node(|node, scratch| {
        for (options, first) in cases {
            let mut app = launch(node, scratch, options, first);
            assert_eq!(app.line(), "ready");
            attach_briefly(scratch, &app).ok();
            assert_eq!(app.ask("inspector"), "undefined", "{first}");
        }
        let mut app = start(node, scratch, secret);
        assert!(attach_briefly(scratch, &app).refusal().contains("--inspect-publish-uid"));
        assert_eq!(app.ask("inspector"), "undefined");
    });
}

#[test]
fn an_inspector_on_any_port_is_found_and_stays_open_and_no_server_is_disturbed() {
    let server = "require('net').createServer(() => process.exit(8)).listen(0, '127.0.0.1')";
    let cases = [
        ("--inspect=0", ""),
        ("--inspect=0", "process.title = 'service'"),
        ("--no-warnings", "require('inspector').open(0)"),
    ];
    on_each_node(|node, scratch| {
        for (options, first) in cases {
            let mut app = launch(node, scratch, options, &format!("{first};{server}"));
            assert_eq!(app.line(), "ready");
            let url = app.ask("inspector");
            attach_briefly(scratch, &app).ok();
            assert!(url.starts_with("ws://") && app.ask("inspector") == url, "{first}");
        }
    });
}

#[test]
fn a_program_that_takes_the_signal_itself_is_left_alone_afterwards() {
    on_each_node(|node, scratch| {
        let mut app = launch(node, scratch, "--inspect-port=0", "process.on('SIGUSR1', () => {})");
        assert_eq!(app.line(), "ready");
        assert!(attach_briefly(scratch, &app).refusal().contains("handles SIGUSR1 itself"));
        assert_ends_closed(&mut app);
    });
}

#[test]
fn giving_up_on_a_blocked_or_stopped_process_leaves_no_port_and_a_rival_is_told_why() {
    on_each_node(|node, _| {
        for (is_stopped, signal) in [(false, Signal::INT), (true, Signal::KILL)] {
            let scratch = Scratch::new();
            let mut app = start(node, &scratch, "--inspect-port=0");
            let pid = app.child.id();
            assert_eq!(app.ask("block"), "blocked");
            if is_stopped {
                send(Signal::STOP, pid);
            }
            let mut command = scratch.command(&["attach", &pid.to_string()]);
            let mut lagtrace = Running::start(command.stderr(Stdio::null()));
            wait_for("the handshake", || is_guarded(&app).then_some(()));
            assert!(attach_briefly(&scratch, &app).refusal().contains("by another lagtrace"));
            send(signal, lagtrace.child.id());
            assert_ne!(lagtrace.status(), Some(0));
            scratch.write("go", "");
            send(Signal::CONT, pid);
            app.line();
            assert_ends_closed(&mut app);
        }
    });
}

/// `LAGTRACE_TEST_ATTACHES` says how many to make.
#[test]
fn attaches_that_end_at_random_moments_leave_no_port() {
    let count = std::env::var("LAGTRACE_TEST_ATTACHES").map_or(8, |text| text.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(10);
    let pauses = Vec::from_iter((0..count).map(|_| [60, 250].map(|ms| random.u64(0..ms))));
    on_each_node(|node, scratch| {
        for (round, [age, patience]) in pauses.iter().enumerate() {
            let mut app = launch(node, scratch, "--inspect-port=0", "");
            std::thread::sleep(Duration::from_millis(*age));
            let mut command = scratch.command(&["attach", "-q", &app.child.id().to_string()]);
            let mut lagtrace = Running::start(command.stderr(Stdio::null()));
            std::thread::sleep(Duration::from_millis(*patience));
            send([Signal::KILL, Signal::INT][round % 2], lagtrace.child.id());
            lagtrace.status();
            assert_eq!(app.line(), "ready");
            assert_ends_closed(&mut app);
        }
    });
}
