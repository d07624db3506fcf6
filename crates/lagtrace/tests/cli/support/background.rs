//! Processes that run beside a test, and end with it.

use std::fs::File;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};

use super::{Scratch, wait_for};

pub struct Background(Child);

impl Background {
    /// Its standard error goes to the scratch file `log`.
    pub fn start(command: &mut Command, scratch: &Scratch, log: &str) -> Self {
        Self(command.stderr(File::create(scratch.path(log)).unwrap()).spawn().unwrap())
    }

    /// Starts a server, and gives the address that it logs after `marker`.
    pub fn listening(
        command: &mut Command,
        scratch: &Scratch,
        log: &str,
        marker: &str,
    ) -> (Self, String) {
        let mut server = Self::start(command, scratch, log);
        let address = wait_for("a server to listen", || {
            assert!(server.0.try_wait().unwrap().is_none(), "it ended: {}", scratch.read(log));
            let log = scratch.read(log);
            let rest = log.split_once(marker)?.1;
            Some(rest[..rest.find(['/', ' ', '"', '\n'])?].to_owned())
        });
        (server, address)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }
}

impl Drop for Background {
    /// lagtrace passes this signal on to a program that it records.
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            self.signal(Signal::TERM);
            self.signal(Signal::CONT);
            let _ = self.0.wait();
        }
    }
}

/// Idles until the file `hang` exists, and then hangs at line 5 until it is gone.
pub const HANGS_ON_DEMAND: &str = "\
const fs = require('fs');
const giveUp = Date.now() + 120_000;
setInterval(function watch() {
  if (Date.now() > giveUp) process.exit();
  while (fs.existsSync('hang') && Date.now() < giveUp);
}, 20);
";
