//! However a Node is started, it is recorded, or else it runs as it would bare and is named.

use std::process::Command;

use serde_json::Value;

use super::{is_at, items, on_each_node, record, write_app};
use crate::support::{Ran, Scratch, is_possible};

const STALL: &str = "const ms = 120; setTimeout(() => { SPIN console.log('done'); });";

fn bare(scratch: &Scratch, command: &[&str]) -> Ran {
    let mut bare = Command::new(command[0]);
    bare.args(&command[1..]).current_dir(scratch.path("")).output().unwrap().into()
}

/// Gives the report of the recorded run.
#[track_caller]
fn assert_runs_as_bare(scratch: &Scratch, command: &[&str]) -> Value {
    let (bare, recorded) = (bare(scratch, command), record(scratch, command));
    assert_eq!(bare.status, Some(0), "{bare:#?}");
    let theirs = recorded.stderr.lines().filter(|line| !line.starts_with("lagtrace: "));
    assert_eq!((recorded.status, &recorded.stdout), (bare.status, &bare.stdout), "{recorded:#?}");
    assert_eq!(Vec::from_iter(theirs), Vec::from_iter(bare.stderr.lines()));
    scratch.report(&["trace"])
}

fn has_stall(report: &Value) -> bool {
    let mut callbacks = items(&report["loops"]).flat_map(|on| items(&on["callbacks"]));
    callbacks
        .any(|work| is_at(work, "app.js", 1) && work["duration"]["max_ms"].as_f64() > Some(100.0))
}

#[track_caller]
fn assert_is_missing(scratch: &Scratch, program: &str, reason: &str) {
    let summary = scratch.lagtrace(&["report", "trace"]).ok();
    assert!(summary.starts_with("The program was not recorded."), "{summary}");
    assert!(!summary.contains("No stalls"), "{summary}");
    let refusal = scratch.lagtrace(&["check", "trace"]).refusal();
    assert!(refusal.contains(program) && refusal.contains(reason), "{refusal}");
    assert_eq!(scratch.report(&["trace"])["program_recorded"], false);
}

fn first_known<'a>(node: &str, options: &[&'a str]) -> Option<&'a str> {
    let help =
        String::from_utf8(Command::new(node).arg("--help").output().unwrap().stdout).unwrap();
    options.iter().copied().find(|option| help.contains(&format!(" {option}")))
}

fn permission(node: &str) -> &'static str {
    first_known(node, &["--permission", "--experimental-permission"]).unwrap()
}

#[test]
fn options_from_an_env_file_and_a_config_file_hold() {
    on_each_node(|node, scratch| {
        scratch
            .write("first.js", "console.log(require('v8').getHeapStatistics().heap_size_limit);");
        scratch.write(".env", "NODE_OPTIONS='--require ./first.js --max-old-space-size=77'");
        scratch.write("c.json", r#"{ "nodeOptions": { "require": ["./first.js"] } }"#);
        write_app(scratch, STALL);
        for (option, file) in [("--env-file", ".env"), ("--experimental-config-file", "c.json")] {
            if first_known(node, &[option]).is_some() {
                let command = [node, "--no-warnings", &format!("{option}={file}"), "app.js"];
                assert!(has_stall(&assert_runs_as_bare(scratch, &command)));
            }
        }
    });
}

#[test]
fn a_sandbox_holds_and_is_named_unless_it_lets_the_probe_in() {
    on_each_node(|node, scratch| {
        let sandbox = permission(node);
        write_app(scratch, &format!("{STALL} console.log(process.permission?.has('fs.write'));"));
        let command = [node, "--no-warnings", sandbox, "--allow-fs-read=*", "app.js"];
        assert_runs_as_bare(scratch, &command);
        assert_is_missing(scratch, "app.js", "permission model");
        let command = [&command[..4], &["--allow-addons", "app.js"]].concat();
        if first_known(node, &["--allow-addons"]).is_some() {
            assert!(has_stall(&assert_runs_as_bare(scratch, &command)));
        }
        assert_runs_as_bare(scratch, &[node, "--no-addons", "app.js"]);
        assert_is_missing(scratch, "app.js", "may not load addons");
    });
}

#[test]
fn helpers_are_named_and_the_program_is_judged() {
    on_each_node(|node, scratch| {
        let source = format!(
            "const run = (options, env) => require('child_process').execFile(process.execPath, [...options, 'job.js', 'secret'], {{ env }}, (error, text) => console.log(error, text));
            setTimeout(() => run(['--no-warnings', '{}', '--allow-fs-read=*'], process.env).on('close', () => run([], {{}}).on('close', () => run([], {{}}))));",
            permission(node)
        );
        write_app(scratch, &source);
        scratch.write("job.js", "console.log(1 + 1);");
        let report = assert_runs_as_bare(scratch, &[node, "app.js"]);
        let named = items(&report["unrecorded"])
            .map(|one| format!("{} {} {}", one["program"], one["count"], one["helper"]));
        assert_eq!(Vec::from_iter(named), [r#""job.js" 1 true"#, r#""job.js" 2 true"#]);
        let checked = scratch.lagtrace(&["check", "--max-stall", "30s", "trace"]).ok();
        assert!(checked.contains("job.js (2 times) ran unrecorded"), "{checked}");
        assert!(!scratch.read("trace/kept-unrecorded").contains("secret"));
    });
}

#[test]
fn a_script_that_only_waits_for_an_unrecorded_child_is_not_the_program() {
    on_each_node(|node, scratch| {
        write_app(scratch, "setTimeout(() => {}, 1000);");
        let start = "require('child_process').spawn(process.execPath, ['app.js'], { env: {}, stdio: 'inherit' });";
        scratch.write("start.js", start);
        record(scratch, &[node, "start.js"]).ok();
        assert_is_missing(scratch, "app.js", "without the LD_PRELOAD");
    });
}

#[test]
fn npm_with_options_of_its_own_passes_the_probe_on_and_alone_is_no_program() {
    let scratch = Scratch::new();
    let scripts = r#"{ "scripts": { "start": "env -u LAGTRACE_OUTPUT node app.js", "nothing": "true",
        "unseen": "env -i PATH=\"$PATH\" sh -c 'node slow.js'" } }"#;
    scratch.write("package.json", scripts);
    scratch.write(".npmrc", "update-notifier=false\nnode-options=--max-old-space-size=500");
    scratch.write("slow.js", "setTimeout(() => {}, 1500);");
    write_app(&scratch, STALL);
    record(&scratch, &["npm", "start"]).ok();
    assert!(has_stall(&scratch.report(&["trace"])));
    assert_eq!(scratch.lagtrace(&["check", "trace"]).status, Some(1));

    record(&scratch, &["npm", "run", "nothing"]).ok();
    assert_is_missing(&scratch, "only npm", "");
    // No library of ours sees this Node start.
    record(&scratch, &["npm", "run", "unseen"]).ok();
    assert_is_missing(&scratch, "slow.js", "without the LD_PRELOAD");
}

#[test]
fn workers_with_options_and_variables_of_their_own_are_recorded() {
    on_each_node(|node, scratch| {
        write_app(scratch, STALL);
        let start =
            "new (require('worker_threads').Worker)('./app.js', { execArgv: [], env: {} });";
        assert!(has_stall(&assert_runs_as_bare(scratch, &[node, "-e", start])));
    });
}

#[test]
fn nodes_own_launchers_pass_the_probe_on() {
    on_each_node(|node, scratch| {
        write_app(scratch, STALL);
        scratch.write("package.json", format!(r#"{{ "scripts": {{ "app": "{node} app.js" }} }}"#));
        let commands = [["--test", "app.js"], ["--run", "app"]];
        for [option, name] in
            commands.into_iter().filter(|[option, _]| first_known(node, &[option]).is_some())
        {
            record(scratch, &[node, option, name]).ok();
            let report = scratch.report(&["trace"]);
            assert!(has_stall(&report) && report["program_recorded"] == true, "{option}: {report}");
        }
    });
}

#[test]
fn a_node_with_a_private_temporary_folder_runs_and_is_named() {
    if !is_possible(&["unshare", "-rm", "true"]) {
        return;
    }
    on_each_node(|node, scratch| {
        write_app(scratch, STALL);
        let script = format!("mount -t tmpfs none temporary && {node} app.js");
        std::fs::create_dir(scratch.path("temporary")).unwrap();
        let mut command = scratch
            .command(&["record", "-q", "-o", "trace", "--", "unshare", "-rm", "sh", "-c", &script]);
        let ran = Ran::from(command.env("TMPDIR", scratch.path("temporary")).output().unwrap());
        assert_eq!(ran.stderr.lines().count(), 1, "{ran:#?}");
        assert_eq!(ran.ok(), "done\n");
        assert_is_missing(scratch, "app.js", "cannot read the probe");
    });
}

const AS_NOBODY: [&str; 4] = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];

#[test]
fn a_server_that_gives_up_root_stays_recorded() {
    if !is_possible(&[&AS_NOBODY[..], &["true"]].concat()) {
        return;
    }
    on_each_node(|node, scratch| {
        let source = "process.setgid(65534); process.setuid(65534); const ms = 120; let turns = 0; \
            (function turn() { if (++turns < 1e5) setImmediate(turn); else setTimeout(() => { SPIN }); })();";
        write_app(scratch, source);
        let report = assert_runs_as_bare(scratch, &[node, "app.js"]);
        assert!(has_stall(&report) && report["complete"] == true, "{report}");
    });
}

#[test]
fn a_node_of_another_user_is_recorded() {
    if !is_possible(&[&AS_NOBODY[..], &["node", "-e", "0"]].concat()) {
        return;
    }
    let scratch = Scratch::new();
    write_app(&scratch, STALL);
    let open = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(scratch.path(""), open).unwrap();
    let report = assert_runs_as_bare(&scratch, &[&AS_NOBODY[..], &["node", "app.js"]].concat());
    assert!(has_stall(&report), "{report}");
}

#[test]
fn an_unrecorded_child_is_named_after_lagtrace_has_been_killed() {
    let scratch = Scratch::new();
    let source = "process.stdin.on('data', () => console.log(`${require('child_process')
        .execFileSync(process.execPath, ['-p', '6 * 7'], { env: {} })}`.trim())); console.log('ready');";
    write_app(&scratch, source);
    let mut app = super::Running::start(
        &mut scratch.command(&["record", "-o", "trace", "--", "node", "app.js"]),
    );
    assert_eq!(app.line(), "ready");
    let input = app.child.stdin.take();
    app.child.kill().unwrap();
    app.child.wait().unwrap();
    app.child.stdin = input;
    assert_eq!(app.ask(""), "42");
    assert_eq!(scratch.report(&["trace"])["unrecorded"][0]["program"], "node");
}
