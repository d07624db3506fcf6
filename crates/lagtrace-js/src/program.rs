//! A program's life, from finding its script to the end of the process.

use std::convert::Infallible;
use std::io;
use std::path::{Path, PathBuf};

use lagtrace_loop::Loop;
use lagtrace_recorder::Recorder;
use rquickjs::CatchResultExt;

use crate::engine::{Engine, Js, Result};
use crate::exit::{Ending, Exit};
use crate::resolve::{self, Resolved};

/// Why a program could not be run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The script is missing or cannot be read.
    #[error("cannot run {}: {cause}", script.display())]
    Script {
        /// The path as it was given.
        script: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The operating system refused something that the event loop needs.
    #[error("the event loop failed: {0}")]
    Loop(#[from] io::Error),
    /// The engine ran out of memory or stack outside the program's code.
    #[error("the JavaScript engine failed: {0}")]
    Engine(String),
}

/// A script and its arguments.
#[derive(Debug)]
pub struct Program {
    script: Resolved,
    arguments: Vec<String>,
}

impl Program {
    /// Finds `script` as Node does, so it may lack its extension or be a package's folder.
    pub fn find(script: &Path, arguments: Vec<String>) -> std::result::Result<Self, Error> {
        let found = resolve::entry(script);
        let script = found.map_err(|cause| Error::Script { script: script.into(), cause })?;
        Ok(Self { script, arguments })
    }

    /// Runs the program on the main thread, and ends the process when it ends.
    ///
    /// The program gets the process's signals and standard streams. However it ends, short of a
    /// signal that cannot be caught, `at_exit` is called first, perhaps on another thread.
    pub fn run(
        self,
        recorder: Recorder,
        at_exit: impl FnOnce(&Ending) + Send + 'static,
    ) -> std::result::Result<Infallible, Error> {
        let js = Engine::start(Loop::with_recorder(recorder)?, Exit::new(at_exit))?;
        let failed = |error: rquickjs::CaughtError| Error::Engine(error.to_string());
        self.run_script(js).catch(js.ctx()).map_err(failed)?;
        let ev = js.event_loop();
        ev.drain();
        ev.let_first_millisecond_pass()?;
        loop {
            if js.drain_is_unfinished() {
                ev.postpone_drain();
            }
            ev.run()?;
            step(js, "beforeExit").catch(js.ctx()).map_err(failed)?;
            ev.drain();
            if !ev.is_alive() {
                break;
            }
        }
        step(js, "emitExit").catch(js.ctx()).map_err(failed)?;
        js.run_jobs();
        step(js, "exit").catch(js.ctx()).map_err(failed)?;
        Err(Error::Engine("the program could not exit".into()))
    }

    fn run_script(self, js: Js) -> Result<()> {
        js.event_loop().continue_as(js.script_work(&self.script.path));
        let start = js.builtin_function("internal/bootstrap", "start")?;
        js.survives(start.call((self.script, self.arguments)));
        Ok(())
    }
}

fn step(js: Js, name: &str) -> Result<()> {
    js.survives(js.builtin_function("internal/lifecycle", name)?.call(()));
    Ok(())
}
