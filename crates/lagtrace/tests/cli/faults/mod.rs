//! What goes wrong in production, on each runtime. The program must go on, and the trace say so.

use std::fs::File;
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;

use crate::support::{Ran, Scratch, items, send, wait_for};

const RUNTIMES: [&str; 3] = ["builtin", "node", "tokio"];
/// More than any test waits for.
const ENDLESS: u64 = 20_000_000;

/// The twin of `counter.js`.
#[test]
#[ignore = "the other tests run it as their Tokio program"]
fn tokio_counter() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn count(callbacks: u64) {
        let steps = async move {
            println!("\npid {}", std::process::id());
            for _ in 0..callbacks {
                std::io::stdout().write_all(b".").and_then(|()| std::io::stdout().flush()).unwrap();
                tokio::task::yield_now().await;
            }
        };
        lagtrace_tokio::spawn(steps).await.unwrap();
    }
    count(std::env::var("CALLBACKS").map_or(0, |text| text.parse().unwrap()));
    println!();
}

/// The command that records the runtime's counter.
fn counter(scratch: &Scratch, runtime: &str, options: &[&str], callbacks: u64) -> Command {
    scratch.write("counter.js", include_str!("counter.js"));
    let mut command = scratch.command(&[if runtime == "builtin" { "run" } else { "record" }]);
    command.args(options).arg("--").env("CALLBACKS", callbacks.to_string());
    match runtime {
        "builtin" => command.arg("counter.js"),
        "node" => command.args(["node", "counter.js"]),
        _ => (command.arg(std::env::current_exe().unwrap())).args([
            "--ignored",
            "--nocapture",
            "--exact",
            "faults::tokio_counter",
        ]),
    };
    command
}

/// The counter's process id, and how many of its callbacks have printed their dot.
fn progress(output: &str) -> Option<(u32, u64)> {
    let (pid, dots) = output.split_once("pid ")?.1.split_once('\n')?;
    Some((pid.parse().ok()?, dots.lines().next()?.len() as u64))
}

/// A counter under way, with its output in a file.
struct Counting<'a> {
    scratch: &'a Scratch,
    lagtrace: Child,
}

impl<'a> Counting<'a> {
    fn start(scratch: &'a Scratch, runtime: &str) -> Self {
        let mut command = counter(scratch, runtime, &["-q", "-o", "t"], ENDLESS);
        command.stdout(File::create(scratch.path("out")).unwrap()).stderr(Stdio::piped());
        Self { scratch, lagtrace: command.spawn().unwrap() }
    }

    fn dots(&self) -> u64 {
        progress(&self.scratch.read("out")).map_or(0, |(_, dots)| dots)
    }

    /// Gives the counter's process id.
    fn go_on_for(&self, callbacks: u64) -> u32 {
        let goal = self.dots() + callbacks;
        let reached = || progress(&self.scratch.read("out")).filter(|&(_, dots)| dots >= goal);
        wait_for("the counter", reached).0
    }

    fn end_with(self, signal: Signal) -> Ran {
        send(signal, self.go_on_for(1));
        self.lagtrace.wait_with_output().unwrap().into()
    }
}

/// The runs of the counter's callback.
fn recorded_steps(report: &Value) -> u64 {
    let callbacks = items(&report["loops"]).flat_map(|on| items(&on["callbacks"]));
    let steps = callbacks.filter(|callback| {
        callback["kind"] == "immediate" || callback["kind"] == "task" && callback["line"].is_u64()
    });
    steps.filter_map(|callback| callback["duration"]["count"].as_u64()).max().unwrap_or(0)
}

fn kill_at_random_moments(runtime: &str) {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(9));
    for _ in 0..100 {
        let counting = Counting::start(&scratch, runtime);
        let pid = counting.go_on_for(1);
        std::thread::sleep(Duration::from_micros(random.u64(..10_000)));
        send(Signal::KILL, pid);
        counting.lagtrace.wait_with_output().unwrap();
        let (_, dots) = progress(&scratch.read("out")).unwrap();
        let report = scratch.report(&["t"]);
        // The last callback may have started and not yet printed.
        assert!((dots..=dots + 1).contains(&recorded_steps(&report)), "{dots}: {report:#}");
        assert_eq!(report["complete"], false);
    }
}

#[test]
fn kill_9_loses_no_callback_of_the_built_in_loop() {
    kill_at_random_moments("builtin");
}

#[test]
fn kill_9_loses_no_callback_of_node() {
    kill_at_random_moments("node");
}

#[test]
fn kill_9_loses_no_poll_of_tokio() {
    kill_at_random_moments("tokio");
}

#[test]
fn a_disk_that_fills_up_ends_the_recording_only() {
    for runtime in RUNTIMES {
        let scratch = Scratch::new();
        // The first run unpacks the Node probe, which is larger than the limit below.
        counter(&scratch, runtime, &["-q", "-o", "t"], 1).output().unwrap();
        let recording = counter(&scratch, runtime, &["-q", "-o", "t"], 50_000);
        let mut limited = Command::new("prlimit");
        limited.arg("--fsize=70000").arg(recording.get_program()).args(recording.get_args());
        let ran = Ran::from(
            limited.current_dir(scratch.path("")).env("CALLBACKS", "50000").output().unwrap(),
        );
        assert!(ran.stderr.contains("the recording ended early"), "{runtime}: {}", ran.stderr);
        assert_eq!(progress(&ran.ok()).unwrap().1, 50_000);

        let report = scratch.report(&["t"]);
        assert!((1_000..50_000).contains(&recorded_steps(&report)), "{report:#}");
        assert!(report["complete"] == false && report["dropped_events"].as_u64() > Some(1_000));
    }
}

#[test]
fn the_program_outlives_its_trace() {
    for runtime in RUNTIMES {
        let scratch = Scratch::new();
        let counting = Counting::start(&scratch, runtime);
        counting.go_on_for(100);
        wait_for("the trace to be gone", || std::fs::remove_dir_all(scratch.path("t")).ok());
        // Enough to need a new segment.
        counting.go_on_for(300_000);
        let ran = counting.end_with(Signal::TERM);
        assert!(ran.stderr.contains("removed during the run"), "{runtime}: {ran:?}");
        assert_eq!(ran.status, Some(128 + 15));
    }
}

#[test]
fn a_stopped_process_is_descheduled_and_no_callback_is_blamed() {
    for runtime in RUNTIMES {
        let scratch = Scratch::new();
        let counting = Counting::start(&scratch, runtime);
        let pid = counting.go_on_for(100);
        send(Signal::STOP, pid);
        std::thread::sleep(Duration::from_millis(1_000));
        send(Signal::CONT, pid);
        counting.go_on_for(20_000);
        counting.end_with(Signal::TERM);
        let report = scratch.report(&["t"]);
        let stall = &report["stalls"][0];
        assert!(stall["duration_ms"].as_f64() > Some(800.0), "{runtime}: {stall:#}");
        assert!(
            stall["cause"] == "descheduled" && stall["culprit"]["file"].is_null(),
            "{runtime}: {stall:#}"
        );
        assert_eq!(report["complete"], true);
    }
}

#[test]
fn steps_of_the_wall_clock_change_nothing() {
    let scratch = Scratch::new();
    let source = scratch.write("stepping_clock.rs", include_str!("stepping_clock.rs"));
    let mut rustc = Command::new("rustc");
    rustc
        .args(["--edition=2024", "--crate-type=cdylib", "-o"])
        .args([scratch.path("clock.so"), source]);
    Ran::from(rustc.output().unwrap()).ok();
    for runtime in RUNTIMES {
        let began = Instant::now();
        let mut command = counter(&scratch, runtime, &["-q", "-o", "t"], 5_000);
        Ran::from(command.env("LD_PRELOAD", scratch.path("clock.so")).output().unwrap()).ok();
        let (took, report) = (began.elapsed(), scratch.report(&["t"]));
        assert!(recorded_steps(&report) >= 5_000);
        assert!(report["loops"][0]["duration_ms"].as_f64() < Some(took.as_secs_f64() * 1e3));
    }
}

#[test]
fn recordings_at_once_in_one_folder_each_get_a_trace() {
    let scratch = Scratch::new();
    let mut commands = RUNTIMES.map(|runtime| counter(&scratch, runtime, &["-q"], 2_000));
    let children =
        commands.each_mut().map(|command| command.stdout(Stdio::null()).spawn().unwrap());
    assert_eq!(children.map(|mut child| child.wait().unwrap().code()), [Some(0); 3]);
    let names = scratch
        .path("")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut runtimes: Vec<_> = (names.filter(|name| name.ends_with(".lagtrace")))
        .map(|name| scratch.report(&[&name])["loops"][0]["runtime"].as_str().unwrap().to_owned())
        .collect();
    runtimes.sort();
    assert_eq!(runtimes, RUNTIMES);
}

#[test]
fn a_capped_recording_still_counts_every_callback() {
    for runtime in RUNTIMES {
        let scratch = Scratch::new();
        let options = ["-q", "-o", "t", "--max-size", "256KiB"];
        Ran::from(counter(&scratch, runtime, &options, 100_000).output().unwrap()).ok();
        let report = scratch.report(&["t"]);
        assert!((100_000..=100_001).contains(&recorded_steps(&report)), "{runtime}: {report:#}");
        assert!(
            report["complete"] == true && report["detail_from_ms"].as_f64() > Some(0.0),
            "{report:#}"
        );
    }
}
