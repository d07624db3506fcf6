//! A program's life, from finding its script to the end of the process.

use std::convert::Infallible;
use std::path::Path;

use lagtrace_loop::Loop;
use lagtrace_recorder::Recorder;

use crate::engine::{Engine, Js};
use crate::error::Error;
use crate::exit::{Ending, Exit};
use crate::resolve::{self, Resolved};
use crate::{bindings, sampler};

/// A script and its arguments.
#[derive(Debug)]
pub struct Program {
    script: Resolved,
    arguments: Vec<String>,
}

impl Program {
    /// Finds `script` as Node does, so it may lack its extension or be a package's folder.
    pub fn find(script: &Path, arguments: Vec<String>) -> Result<Self, Error> {
        let found = resolve::entry(script);
        let script = found.map_err(|cause| Error::Script { script: script.into(), cause })?;
        Ok(Self { script, arguments })
    }

    /// The script's real path.
    pub fn path(&self) -> &str {
        &self.script.path
    }

    /// Runs the program on the main thread, and ends the process when it ends.
    ///
    /// The program gets the process's signals and standard streams. However it ends, short of a
    /// signal that cannot be caught, `at_exit` is called first, perhaps on another thread.
    pub fn run(
        self,
        recorder: Recorder,
        at_exit: impl FnOnce(&Ending) + Send + 'static,
    ) -> Result<Infallible, Error> {
        let exit = Exit::new(recorder.notes().clone(), at_exit);
        let js = Engine::start(Loop::with_recorder(recorder)?, exit, bindings::define)?;
        sampler::start(js);
        let ev = js.event_loop();
        let is_module = self.run_script(js);
        ev.drain();
        if is_module {
            ev.run_timers_last()?;
        } else {
            ev.let_first_millisecond_pass()?;
            ev.run()?;
        }
        loop {
            if lifecycle(js, "beforeExit") {
                ev.drain()
            } else {
                ev.leave_drain_unfinished()
            }
            if !ev.is_alive() {
                break;
            }
            ev.run()?;
        }
        lifecycle(js, "emitExit");
        js.run_jobs();
        let code = js
            .builtin_function("internal/lifecycle", "exitCode")
            .and_then(|exit_code| exit_code.call(()));
        js.end(Ending::Exited(code.unwrap_or(1)))
    }

    /// Says whether it is an ES module.
    fn run_script(self, js: Js) -> bool {
        js.event_loop().continue_as(js.script_work(&self.script.path));
        let mut is_module = false;
        let start = js.builtin_function("internal/bootstrap", "start");
        let outcome = start.and_then(|start| start.call((self.script, self.arguments)));
        js.survives(outcome.map(|said| is_module = said));
        is_module
    }
}

/// Runs a step of `js/internal/lifecycle.js`, and says whether it returned.
fn lifecycle(js: Js, step: &str) -> bool {
    js.survives(
        js.builtin_function("internal/lifecycle", step).and_then(|step| step.call::<_, ()>(())),
    )
}
