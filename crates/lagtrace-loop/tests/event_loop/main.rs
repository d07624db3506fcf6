//! The loop, from outside.

mod model;
mod order;
mod recording;
mod spans;
mod tcp;
mod threads;

use std::cell::RefCell;
use std::io;
use std::net::SocketAddr;
use std::process::Command;
use std::rc::Rc;
use std::time::Duration;

use lagtrace_loop::{Loop, Recorder};

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn any_port() -> SocketAddr {
    ([127, 0, 0, 1], 0).into()
}

fn virtual_loop() -> Loop {
    Loop::with_recorder(Recorder::off_virtual()).unwrap()
}

/// Stands for work that takes this long on the virtual clock.
fn spend(ev: &Loop, time: Duration) {
    ev.recorder().advance(time);
}

/// A loop on the real clock that fails its test rather than hang.
fn real_loop() -> Loop {
    let ev = Loop::new().unwrap();
    ev.set_timeout(ms(60_000), |_| panic!("the loop is stuck")).set_ref(&ev, false);
    ev
}

/// Runs the calling test again in a process of its own, after the shell command `setup`.
/// Returns true in that process. `$SCRATCH` is an empty folder.
fn is_alone(setup: &str) -> bool {
    if std::env::var_os("TEST_IS_ALONE").is_some() {
        return true;
    }
    let scratch = tempfile::tempdir().unwrap();
    let output = Command::new("sh")
        .args(["-c", &format!(r#"{setup}; exec "$0" --exact "$1""#)])
        .arg(std::env::current_exe().unwrap())
        .arg(std::thread::current().name().unwrap())
        .env("TEST_IS_ALONE", "1")
        .env("SCRATCH", scratch.path())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    false
}

/// What callbacks said, in order.
#[derive(Clone, Default)]
struct Log(Rc<RefCell<Vec<String>>>);

impl Log {
    fn push(&self, entry: impl Into<String>) {
        self.0.borrow_mut().push(entry.into());
    }

    fn says(&self, entry: &'static str) -> impl Fn(&Loop) + use<> {
        let log = self.clone();
        move |_| log.push(entry)
    }

    fn outcome(&self, name: &'static str) -> impl Fn(&Loop, io::Result<()>) + use<> {
        let log = self.clone();
        move |_, result| log.push(format!("{name}: {:?}", result.map_err(|error| error.kind())))
    }

    #[track_caller]
    fn is(&self, expected: &[&str]) {
        assert_eq!(self.0.take(), expected);
    }
}
