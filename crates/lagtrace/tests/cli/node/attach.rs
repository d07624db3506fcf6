//! Recording a process that is already running.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use rustix::process::Signal;

use super::{Running, is_at, items, on_each_node, send, was_stuck_at, write_app};
use crate::support::{Scratch, wait_for};

const APP: &str = "const ms = 80;
    setInterval((argument) => { if (argument !== 'kept') process.exit(9); }, 5, 'kept');
    const work = { spin() { SPIN }, exec() { require('child_process').execSync('sleep 0.1'); },
        hang() { console.log('hanging'); for (;;); }, inspector: () => require('inspector').url() };
    process.stdin.on('data', (line) => console.log(`${work[`${line}`.trim()]()}`)).on('end', () => process.exit());
    console.log('ready');";

fn start(node: &str, scratch: &Scratch, option: &str) -> Running {
    write_app(scratch, APP);
    let mut command = Command::new(node);
    command.args([option, "app.js"]).current_dir(scratch.path("")).stderr(Stdio::null());
    let mut app = Running::start(&mut command);
    assert_eq!(app.line(), "ready");
    app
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
        .filter_map(|it| std::fs::read_link(it.path()).ok())
        .any(|it| it.extension().is_some_and(|it| it == "events"))
}

#[test]
fn attaching_twice_records_twice_and_closes_the_inspector() {
    on_each_node(|node, scratch| {
        let mut app = start(node, scratch, "--inspect-port=0");
        for trace in ["first", "second"] {
            let mut lagtrace = attach(scratch, &app, trace);
            assert_eq!(["inspector", "spin", "exec"].map(|it| app.ask(it)), ["undefined"; 3]);
            let again = scratch.lagtrace(&["attach", &app.child.id().to_string()]).refusal();
            assert!(again.contains("being recorded already"), "{again}");
            send(Signal::INT, lagtrace.child.id());
            assert_eq!(lagtrace.status(), Some(0));

            let report = scratch.report(&[trace]);
            assert!(was_stuck_at(&report, "app.js", 3), "{report}");
            assert!(
                items(&report["delays"]).any(|it| is_at(&it["victim"], "app.js", 2)),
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
        scratch.lagtrace(&["attach", "--duration", "500ms", &app.child.id().to_string()]).ok();
        let report = scratch.report(&[]);
        let stall = &report["stalls"][0];
        assert_eq!(stall["unfinished"], true, "{report}");
        assert!(was_stuck_at(&report, "app.js", 4) || stall["cause"] == "descheduled", "{report}");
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
