use std::path::Path;
use std::process::{Command, Output};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs};

use lagtrace_analysis::{Profile, Traces, Weight};
use lagtrace_recorder::{Folder, OUTPUT_VARIABLE};
use lagtrace_report::export;
use serde_json::Value;

const CHILD_VARIABLE: &str = "LAGTRACE_TEST_CHILD";

/// Long enough to stand out on a noisy machine.
pub const STALL: Duration = Duration::from_millis(250);

pub fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub fn compute(duration: Duration) {
    let end = Instant::now() + duration;
    while Instant::now() < end {}
}

/// A test's program, ready to be run in a copy of this process.
pub struct Program {
    pub command: Command,
    pub scratch: tempfile::TempDir,
    _alone: MutexGuard<'static, ()>,
}

impl Program {
    /// `main` must be defined in the test's own function. In the copy, this runs it and exits.
    pub fn new<F: FnOnce()>(main: F) -> Self {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        if env::var_os(CHILD_VARIABLE).is_some() {
            main();
            std::process::exit(0);
        }
        let (function, _main) = std::any::type_name::<F>().rsplit_once("::").unwrap();
        let (_crate, test) = function.split_once("::").unwrap();
        let scratch = tempfile::tempdir().unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command
            .args([test, "--exact", "--nocapture", "--include-ignored"])
            .current_dir(scratch.path());
        command.env(CHILD_VARIABLE, "1").env(OUTPUT_VARIABLE, "trace");
        Self {
            command,
            scratch,
            _alone: ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// Runs a copy of the executable that has been through `strip` with this flag.
    pub fn stripped(mut self, flag: &str) -> Self {
        let copy = self.scratch.path().join("stripped");
        let strip = Command::new("strip")
            .arg(flag)
            .arg("-o")
            .arg(&copy)
            .arg(self.command.get_program())
            .status();
        assert!(strip.unwrap().success());
        let mut command = Command::new(copy);
        command.args(self.command.get_args()).current_dir(self.scratch.path());
        command.envs(self.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        self.command = command;
        self
    }

    pub fn run(&mut self) -> Output {
        let output = self.command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output
    }

    /// The microseconds of the flamegraph's stacks that have a frame with this in its name.
    pub fn time_in(&self, function: &str) -> f64 {
        let mut folded = Vec::new();
        export::folded::write(
            &profile_of(&self.scratch.path().join("trace")),
            Weight::Time,
            &mut folded,
        )
        .unwrap();
        let folded = String::from_utf8(folded).unwrap();
        let stacks = folded.lines().filter(|stack| stack.contains(&format!("{function} (")));
        stacks.filter_map(|stack| stack.rsplit(' ').next()?.parse::<f64>().ok()).sum()
    }

    pub fn report(&self) -> Report {
        Report(analyse(&self.scratch.path().join("trace")))
    }
}

pub fn record(main: impl FnOnce()) -> Report {
    let mut program = Program::new(main);
    program.run();
    program.report()
}

fn profile_of(trace: &Path) -> Profile {
    Traces::new(vec![Folder::open(trace).unwrap()]).analyse().unwrap()
}

fn analyse(trace: &Path) -> Value {
    let profile = profile_of(trace);
    let mut json = Vec::new();
    export::json::write(&profile, &mut json).unwrap();
    serde_json::from_slice(&json).unwrap()
}

/// What `lagtrace report --json` prints.
pub struct Report(pub Value);

impl Report {
    pub fn list(&self, name: &str) -> &[Value] {
        self.0[name].as_array().unwrap()
    }

    pub fn warns_of(&self, words: &str) -> bool {
        self.0["warnings"].to_string().contains(words)
    }

    /// Leaves out those that a busy machine causes.
    pub fn stalls(&self) -> impl Iterator<Item = &Value> {
        self.list("stalls").iter().filter(|stall| stall["cause"] != "descheduled")
    }

    /// The stalls whose innermost frame in the calling file is the line marked with `mark`.
    #[track_caller]
    pub fn stalls_at(&self, mark: &str) -> Vec<&Value> {
        let line = Line::marked(mark);
        let is_there = |stall: &&Value| {
            let mut frames = stall["stack"].as_array().unwrap().iter();
            frames.find(|frame| line.is_in_file_of(frame)).is_some_and(|frame| line.is(frame))
        };
        self.list("stalls").iter().filter(is_there).collect()
    }

    /// The one stall at `mark`, which must have lasted about [`STALL`].
    #[track_caller]
    pub fn stall_at(&self, mark: &str) -> &Value {
        let [stall] = self.stalls_at(mark)[..] else {
            panic!("not one stall at {mark}: {:#}", self.0["stalls"])
        };
        let share = number(stall, "duration_ms") / STALL.as_millis() as f64;
        assert!((0.7..1.8).contains(&share), "{stall:#}");
        stall
    }

    /// The worst delay of the victim of this kind on the line marked with `mark`.
    #[track_caller]
    pub fn delay_of(&self, kind: &str, mark: &str) -> Option<&Value> {
        let line = Line::marked(mark);
        self.list("delays")
            .iter()
            .find(|delay| delay["victim"]["kind"] == kind && line.is(&delay["victim"]))
    }

    /// How often work of this kind ran on any loop, from the line marked with `mark`.
    #[track_caller]
    pub fn count_of(&self, kind: &str, mark: &str) -> f64 {
        let line = Line::marked(mark);
        let callbacks =
            self.list("loops").iter().flat_map(|each| each["callbacks"].as_array().unwrap());
        callbacks
            .filter(|work| work["kind"] == kind && line.is(work))
            .map(|work| number(&work["duration"], "count"))
            .sum()
    }
}

#[track_caller]
pub fn number(value: &Value, field: &str) -> f64 {
    value[field].as_f64().unwrap_or_else(|| panic!("no {field} in {value:#}"))
}

pub struct Line {
    file: &'static str,
    number: usize,
}

impl Line {
    /// The line of the calling file that ends with the comment `// [mark]`.
    #[track_caller]
    pub fn marked(mark: &str) -> Self {
        let file = std::panic::Location::caller().file();
        // The path starts at the package or at the workspace.
        let mut paths = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().map(|up| up.join(file));
        let source = paths.find_map(|path| fs::read_to_string(path).ok()).unwrap();
        let index = source.lines().position(|line| line.ends_with(&format!("// [{mark}]")));
        Self { file, number: index.expect(mark) + 1 }
    }

    pub fn is(&self, site: &Value) -> bool {
        self.is_in_file_of(site) && site["line"] == self.number
    }

    fn is_in_file_of(&self, site: &Value) -> bool {
        site["file"].as_str().is_some_and(|file| file.ends_with(self.file))
    }
}

/// Waits for another process, for a bounded time.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(30), "timed out");
        std::thread::sleep(ms(50));
    }
}
