//! The one way out of the process.

use std::sync::{Arc, Mutex, PoisonError};

use lagtrace_recorder::Notes;

/// How a program ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    /// With this exit code.
    Exited(i32),
    /// By this signal, for which it had no listener.
    Signalled(i32),
    /// Before its first statement, for this reason, such as a syntax error. It is one line.
    NotStarted(String),
}

impl Ending {
    /// The exit status that a shell would see under Node.
    pub fn status(&self) -> i32 {
        match self {
            Self::Exited(code) => *code,
            Self::Signalled(signal) => 128 + signal,
            Self::NotStarted(_) => 1,
        }
    }
}

type AtExit = Box<dyn FnOnce(&Ending) + Send>;

#[derive(Clone)]
pub struct Exit {
    at_exit: Arc<Mutex<Option<AtExit>>>,
    notes: Notes,
}

impl Exit {
    pub fn new(notes: Notes, at_exit: impl FnOnce(&Ending) + Send + 'static) -> Self {
        Self { at_exit: Arc::new(Mutex::new(Some(Box::new(at_exit)))), notes }
    }

    /// Ends the process from any thread. In the trace, a callback that is running stays unfinished.
    ///
    /// The lock is never released, so a second thread that gets here waits for the first to exit.
    pub fn end(&self, ending: &Ending) -> ! {
        let mut at_exit = self.at_exit.lock().unwrap_or_else(PoisonError::into_inner);
        self.notes.finish();
        if let Some(at_exit) = at_exit.take() {
            at_exit(ending);
        }
        std::process::exit(ending.status())
    }
}
