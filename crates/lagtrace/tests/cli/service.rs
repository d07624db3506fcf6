//! `lagtrace record` as the entry point of a service.

use std::process::{Command, Stdio};

use rustix::process::Signal;
use serde_json::Value;

use crate::serve::get;
use crate::support::background::{Background, HANGS_ON_DEMAND};
use crate::support::{Ran, Running, Scratch, is_possible, items, send, wait_for};

const CRASH: &str = "setTimeout(() => process.kill(process.pid, process.argv[2] ?? 'SIGKILL'), 5);";
const HOLD: &str =
    "const hold = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);";

fn record(scratch: &Scratch, options: &str, command: &[&str]) -> Ran {
    let options = Vec::from_iter(options.split(' '));
    scratch.lagtrace(&[&["record", "-q"], &options[..], &["--"], command].concat())
}

fn traces(scratch: &Scratch) -> Vec<String> {
    let names = scratch.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut names = Vec::from_iter(names.map(|name| name.into_string().unwrap()));
    names.retain(|name| name.ends_with(".lagtrace"));
    names.sort();
    names
}

fn logged(scratch: &Scratch) -> Vec<Value> {
    let text = std::fs::read_to_string(scratch.path("log")).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

#[test]
fn a_crash_loop_keeps_its_first_trace_and_its_last_few() {
    let scratch = Scratch::new();
    scratch.write("app.js", CRASH);
    let run = |ending| record(&scratch, "-o app.lagtrace", &["node", "app.js", ending]).stderr;
    assert_eq!([run("SIGTERM"), run("SIGCONT"), run("SIGKILL")], ["", "", ""]);
    let first = scratch.report(&["app.lagtrace"]);
    assert!(run("SIGKILL").contains("cut off, and is kept as app.cut-off-1.lagtrace"));
    (0..4).for_each(|_| drop(run("SIGKILL")));
    let kept = [
        "app.cut-off-1.lagtrace",
        "app.cut-off-4.lagtrace",
        "app.cut-off-5.lagtrace",
        "app.lagtrace",
    ];
    assert_eq!(traces(&scratch), kept);
    assert_eq!(scratch.report(&[kept[0]]), first);
}

#[test]
fn appended_runs_each_keep_their_own_ending() {
    let scratch = Scratch::new();
    scratch.write("app.js", CRASH);
    for ending in ["SIGTERM", "SIGKILL", "SIGCONT", "SIGKILL", "SIGTERM"] {
        assert_eq!(
            record(&scratch, "--append -o app.lagtrace", &["node", "app.js", ending]).stderr,
            ""
        );
    }
    record(&scratch, "--append -o app.lagtrace", &["./none"]).refusal();
    let report = scratch.report(&["app.lagtrace"]);
    let endings = Vec::from_iter(items(&report["loops"]).map(|on| &on["status"]));
    assert_eq!(endings, ["finished", "cut_off", "finished", "cut_off", "finished"]);
    assert_eq!(traces(&scratch), ["app.lagtrace"]);
}

#[test]
fn the_cap_holds_across_appended_runs() {
    let scratch = Scratch::new();
    scratch.write(
        "app.js",
        "let left = 150000; (function next() { if (left--) setImmediate(next); })();",
    );
    for _ in 0..3 {
        scratch
            .lagtrace(&["run", "-q", "--append", "--max-size", "1MiB", "-o", "trace", "app.js"])
            .ok();
    }
    assert!(lagtrace_format::Folder::open(&scratch.path("trace")).unwrap().bytes() <= 1 << 20);
    let report = scratch.report(&["trace"]);
    let callbacks = items(&report["loops"]).flat_map(|on| items(&on["callbacks"]));
    let immediates = callbacks.filter(|work| work["kind"] == "immediate");
    assert_eq!(
        immediates.filter_map(|work| work["duration"]["count"].as_u64()).sum::<u64>(),
        450_000
    );
}

#[test]
fn a_bad_address_or_log_is_refused_before_anything_is_replaced() {
    let scratch = Scratch::new();
    record(&scratch, "-o trace", &["node", "-e", "0"]).ok();
    for (options, words) in
        [("--listen 99999", "cannot listen"), ("--stall-log no/log", "cannot write")]
    {
        let refusal = record(&scratch, &format!("-o trace {options}"), &["touch", "ran"]).refusal();
        assert!(refusal.contains(words), "{refusal}");
    }
    assert!(
        !scratch.path("ran").exists() && scratch.report(&["trace"])["program_recorded"] == true
    );
}

#[test]
fn a_hang_is_logged_and_served_while_it_lasts_and_not_again_after_a_restart() {
    let scratch = Scratch::new();
    scratch.write("app.js", HANGS_ON_DEMAND);
    let options = "record -q --append --listen 0 --stall-log log -o trace -- node app.js";
    let start = || {
        let mut command = scratch.command(&Vec::from_iter(options.split(' ')));
        Background::listening(&mut command, &scratch, "errors", "http://")
    };
    let hangs = |unfinished: bool| {
        let is_hang = |line: &Value| {
            line["unfinished"] == unfinished && line["duration_ms"].as_f64() >= Some(1000.0)
        };
        Vec::from_iter(logged(&scratch).into_iter().filter(is_hang))
    };
    let (service, address) = start();
    assert!(address.starts_with("127.0.0.1:"), "{address}");
    scratch.write("hang", "");
    let line = wait_for("a line for the hang", || hangs(true).pop());
    assert_eq!(
        (&line["culprit"]["line"], &line["place"]["line"]),
        (&3.into(), &5.into()),
        "{line}"
    );
    std::fs::remove_file(scratch.path("hang")).unwrap();
    wait_for("a line for its end", || hangs(false).pop());
    wait_for("its metrics", || get(&address, "/metrics").contains("app.js:3").then_some(()));
    drop(service);

    let (service, address) = start();
    assert!(get(&address, "/metrics").contains("app.js:3"));
    drop(service);
    assert_eq!((hangs(true).len(), hangs(false).len()), (1, 1));
}

#[test]
fn a_storm_of_stalls_is_thinned_out_and_counted() {
    let scratch = Scratch::new();
    let source = "let left = 50; (function next() { if (left--) setTimeout(() => { hold(55); next(); }); })();";
    record(&scratch, "--stall-log log -o trace", &["node", "-e", &format!("{HOLD} {source}")]).ok();
    let lines = logged(&scratch);
    let suppressed: u64 = lines.iter().map(|line| line["suppressed"].as_u64().unwrap()).sum();
    assert_eq!(scratch.report(&["trace"])["stall_count"], lines.len() as u64 + suppressed);
    assert!(suppressed > 0 && lines.len() >= 20, "{suppressed} of {}", lines.len());
}

#[test]
fn a_log_that_nobody_reads_holds_nothing_up() {
    let scratch = Scratch::new();
    Ran::from(Command::new("mkfifo").arg(scratch.path("log")).output().unwrap()).ok();
    let source = format!("{HOLD} setTimeout(() => {{ hold(80); console.log('done'); }});");
    assert_eq!(record(&scratch, "--stall-log log", &["node", "-e", &source]).ok(), "done\n");
}

/// A container: the first process of its namespace, not root, with one volume that can be written.
#[test]
fn as_the_first_process_on_a_read_only_root_it_reaps_orphans_and_passes_signals_on() {
    if !is_possible(&["unshare", "-rmpf", "--mount-proc", "unshare", "--map-user=1000", "true"]) {
        return;
    }
    let scratch = Scratch::new();
    let source = "const { execSync } = require('child_process');
        const orphan = `${execSync('sleep 0.05 >/dev/null 2>&1 & echo $!')}`.trim();
        process.on('SIGTERM', () => process.exit(3));
        const look = setInterval(() => {
            if (require('fs').existsSync(`/proc/${orphan}`)) return;
            console.log(process.ppid, process.getuid());
            clearInterval(look);
            setTimeout(() => {}, 60_000);
        }, 10);";
    scratch.write("app.js", source);
    let script = format!(
        "mkdir -m 777 volume && mount --bind volume volume && mount -o remount,bind,ro / && \
         exec unshare --map-user=1000 env HOME=/nonexistent TMPDIR=/nonexistent {} record -q \
         --append --stall-log volume/log -o volume/trace -- node app.js",
        env!("CARGO_BIN_EXE_lagtrace")
    );
    let mut command = Command::new("unshare");
    command.args(["-rmpf", "--kill-child", "--mount-proc", "sh", "-c", &script]);
    let mut container =
        Running::start(command.current_dir(scratch.path("")).env_remove("XDG_CACHE_HOME"));
    assert_eq!(container.line(), "1 1000");
    let children =
        std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", container.child.id()));
    send(Signal::TERM, children.unwrap().trim().parse().unwrap());
    assert_eq!(container.status(), Some(3));
    assert_eq!(scratch.report(&["volume/trace"])["program_recorded"], true);
}

/// Files stand in for the cgroup's, and `SIGSTOP` for its throttling.
#[test]
fn a_throttled_cgroup_is_named_with_its_limit() {
    if !is_possible(&["unshare", "-rm", "mount", "--bind", "/tmp", "/sys/fs/cgroup"]) {
        return;
    }
    let scratch = Scratch::new();
    for folder in ["cgroup", "cgroup/cpu"] {
        scratch.write(&format!("{folder}/cpu.max"), "25000 100000\n");
    }
    let count = |count| {
        ["cgroup", "cgroup/cpu"].map(|folder| {
            scratch.write(
                &format!("{folder}/cpu.stat"),
                format!("nr_periods 9\nnr_throttled {count}\n"),
            )
        })
    };
    count(4);
    let source = "setTimeout(() => console.log(process.pid), 200); process.stdin.on('data', () => setTimeout(() => console.log('awake'), 200));";
    scratch.write("app.js", source);
    let script = "mount --bind cgroup /sys/fs/cgroup && exec node app.js";
    let mut command = scratch
        .command(&["record", "-q", "-o", "trace", "--", "unshare", "-rm", "sh", "-c", script]);
    let mut app = Running::start(command.stderr(Stdio::inherit()));
    let pid = app.line().parse().unwrap();
    for (ms, throttled) in [(300, 4), (900, 5)] {
        send(Signal::STOP, pid);
        std::thread::sleep(std::time::Duration::from_millis(ms));
        count(throttled);
        send(Signal::CONT, pid);
        assert_eq!(app.ask(""), "awake");
    }
    assert_eq!(app.status(), Some(0));
    let report = scratch.report(&["trace"]);
    let mut pauses = Vec::from_iter(
        items(&report["stalls"]).filter(|stall| stall["duration_ms"].as_f64() > Some(250.0)),
    );
    pauses.sort_by_key(|stall| stall["start_ms"].as_f64().map(|ms| ms as u64));
    let limits = Vec::from_iter(pauses.iter().map(|stall| stall["cpu_limit"].as_f64()));
    assert!(limits.ends_with(&[None, Some(0.25)]), "{report:#}");
    let summary = scratch.lagtrace(&["report", "trace"]).ok();
    assert!(summary.contains("limit of 0.25 CPUs"), "{summary}");
}
