//! How `lagtrace run` ends: bad scripts, uncaught errors and signals.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use crate::run_blame::heaviest_stack;
use crate::support::{Ran, Scratch, wait_for};

fn run(name: &str, source: impl AsRef<[u8]>) -> (Scratch, Ran) {
    let scratch = Scratch::new();
    scratch.write(name, source);
    let ran = scratch.lagtrace(&["run", "-o", "trace", name]);
    (scratch, ran)
}

/// Starts a script, and waits for its first line of output.
fn start(scratch: &Scratch, source: &str) -> Child {
    scratch.write("app.js", source);
    let mut command = scratch.command(&["run", "app.js"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

fn end_with(signal: &str, mut child: Child) -> Ran {
    let _open_input = child.stdin.take();
    let kill = format!("kill -{signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_missing_script_gets_one_line_and_no_trace() {
    let scratch = Scratch::new();
    let refusal = scratch.lagtrace(&["run", "-o", "trace", "nope.js"]).refusal();
    assert!(refusal.contains("cannot run nope.js: No such file"), "{refusal}");
    assert!(!scratch.path("trace").exists());
}

#[test]
fn a_bad_output_path_is_refused_before_the_program_runs() {
    let scratch = Scratch::new();
    scratch.write("app.js", "console.log('ran')");
    let ran = scratch.lagtrace(&["run", "-o", "app.js/trace", "app.js"]);
    assert_eq!(ran.stdout, "");
    assert!(ran.refusal().contains("cannot write the trace"));
}

#[test]
fn a_syntax_error_gets_one_line_with_its_place() {
    for name in ["app.js", "app.cjs", "app.mjs"] {
        let (_, ran) = run(name, "console.log('ran');\nconst = 1;\n");
        assert_eq!((ran.status, &*ran.stdout, ran.stderr.lines().count()), (Some(1), "", 1));
        assert!(ran.stderr.contains(&format!("{name}:2:7: SyntaxError: ")), "{ran:?}");
    }
    let (_, ran) = run("app.js", "function unclosed() {\n  return 1;\n");
    assert!(ran.stderr.contains("app.js:3:1: SyntaxError: unexpected end of input"), "{ran:?}");
    let (_, ran) = run("app.js", "one();\n}\n\ntwo();\n");
    assert!(ran.stderr.contains("app.js:2:1: SyntaxError: "), "{ran:?}");
}

#[test]
fn an_uncaught_error_prints_its_stack_and_leaves_the_trace() {
    let (scratch, ran) =
        run("app.js", "setTimeout(function late() {\n  throw new TypeError('no');\n});");
    assert_eq!(ran.status, Some(1));
    assert!(ran.stderr.starts_with("TypeError: no\n    at late ("), "{ran:?}");
    assert!(ran.stderr.contains("app.js:2:"), "{ran:?}");
    assert_eq!(scratch.report(&["trace"])["complete"], true);
}

#[test]
fn a_module_that_is_left_out_points_to_record() {
    for (name, source) in [("app.js", "require('crypto')"), ("app.mjs", "import 'node:crypto'")] {
        let (_, ran) = run(name, source);
        let first = ran.stderr.lines().next().unwrap();
        assert_eq!(ran.status, Some(1));
        assert!(first.contains("'crypto'"), "{first}");
        assert!(first.ends_with(&format!("lagtrace record -- node {name}")), "{first}");
    }
}

#[test]
fn a_script_runs_however_it_was_saved() {
    let saved =
        "\u{feff}#!/usr/bin/env node\r\nconsole.log(/:(\\d+):/.exec(new Error().stack)[1], 'é');";
    for name in ["mon café #1?.js", "100% a.mjs", "no-extension"] {
        assert_eq!(run(name, saved).1.ok(), "2 é\n", "{name}");
    }
    assert_eq!(
        run("detected.js", "import os from 'os'; console.log(await os.EOL);").1.ok(),
        "\n\n"
    );
}

#[test]
fn the_program_gets_its_arguments_and_its_input() {
    let scratch = Scratch::new();
    scratch.write(
        "app.js",
        "console.log(process.argv.slice(2).join()); process.stdin.pipe(process.stdout);",
    );
    let mut command = scratch.command(&["run", "-q", "app", "-o", "--help"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"piped").unwrap();
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).ok(), "-o,--help\npiped");
}

#[test]
fn a_fatal_signal_still_gives_the_summary() {
    for waiting in ["setTimeout(() => {}, 1e6)", "for (;;);", "require('fs').readFileSync(0)"] {
        for (signal, status) in [("INT", 130), ("TERM", 143)] {
            let scratch = Scratch::new();
            let ran = end_with(signal, start(&scratch, &format!("console.log(); {waiting}")));
            assert_eq!(ran.status, Some(status), "{waiting}");
            assert!(ran.stderr.contains("Next: lagtrace flamegraph"), "{waiting}: {ran:?}");
            assert!(!ran.stderr.contains("still going on"), "{waiting}: {ran:?}");
        }
    }
}

#[test]
fn a_listener_takes_the_signal_instead() {
    let source = "const timer = setTimeout(() => {}, 1e6);
                  process.on('SIGTERM', (name) => clearTimeout(timer, console.log(name)));
                  console.log();";
    assert_eq!(end_with("TERM", start(&Scratch::new(), source)).ok(), "SIGTERM\n");
}

#[test]
fn kill_9_in_an_endless_loop_leaves_its_line() {
    for endless in ["while (true) {}", "for (let i = 0; ; i++);"] {
        let scratch = Scratch::new();
        let source =
            format!("setTimeout(function hang() {{\n  console.log();\n\n  {endless}\n}});");
        let child = start(&scratch, &source);
        let stall = || scratch.report(&[])["stalls"][0].clone();
        wait_for("samples", || (stall()["cpu_ms"].as_f64() > Some(100.0)).then_some(()));
        assert_eq!(end_with("KILL", child).status, None);
        assert_eq!(stall()["unfinished"], true);
        let stack = heaviest_stack(&scratch);
        assert!(stack.ends_with(";timeout hang (app.js:1);hang (app.js:4)"), "{stack}");
    }
}
