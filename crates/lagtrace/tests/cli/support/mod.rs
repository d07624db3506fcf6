//! What the tests share: a scratch folder to run lagtrace in, and hand-made traces.
#![allow(dead_code)]

pub mod background;
mod capped;
pub mod readers;
mod running;
mod script;
pub mod server;

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

pub use running::{Running, send};
pub use script::{LoopScript, MS};
use serde_json::Value;

/// The root of the repository.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    readers::list(list).iter()
}

/// Polls until `ready` gives something, and fails after a time that no noisy machine needs.
pub fn wait_for<T>(what: &str, mut ready: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = ready() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Says so, and gives false, where this machine does not let the test do what it needs.
pub fn is_possible(command: &[&str]) -> bool {
    let works =
        Command::new(command[0]).args(&command[1..]).output().is_ok_and(|ran| ran.status.success());
    if !works {
        eprintln!("skipped: `{}` fails here", command.join(" "));
    }
    works
}

/// A folder that is removed with the test.
pub struct Scratch(tempfile::TempDir);

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    /// Its standard output, if it succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self.stdout
    }

    /// Its one line of complaint, if it failed with status 2.
    #[track_caller]
    pub fn refusal(self) -> String {
        assert_eq!((self.status, self.stderr.lines().count()), (Some(2), 1), "{self:#?}");
        self.stderr
    }
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// lagtrace, ready to run in this folder.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lagtrace"));
        command.args(args).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    pub fn lagtrace(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// `lagtrace report --json`, with further arguments.
    #[track_caller]
    pub fn report(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.lagtrace(&[&["report", "--json"], args].concat()).ok()).unwrap()
    }

    /// A new, empty trace, for [`LoopScript`]s to write to.
    pub fn trace(&self, name: &str) -> lagtrace_format::Folder {
        lagtrace_format::Folder::create(&self.path(name), u64::MAX).unwrap()
    }
}
