//! Unwinds sampled stacks, names their frames and writes them to the trace.
//!
//! Reading debug info can take a second. That happens on a thread of its own, so that the
//! watchdog goes on looking.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use lagtrace_recorder::{Notes, Origin, Site, at_exit, spawn_without_signals};

use crate::sys::{Snapshot, Symbols};

const MAX_QUEUED_STACKS: usize = 1_024;
/// How long a loop that ends waits for the names of its last stacks.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(10);

const DROPPED_CAVEAT: &str = "Some stacks were dropped, because they could not be named in time.";
const NO_LINES_CAVEAT: &str = "Some code has no debug info, so its stacks lack lines and inlined functions. \
    Set `debug = \"limited\"` and `strip = false` in the Cargo profile.";

/// The way to the thread, with the process that it runs in.
static NAMER: OnceLock<(SyncSender<Request>, u32)> = OnceLock::new();

enum Request {
    Name {
        to: Arc<Destination>,
        at: u64,
        snapshot: Snapshot,
    },
    /// Answered by dropping the sender.
    Flush(SyncSender<()>),
}

/// The loop that stacks belong to.
pub(super) struct Destination {
    notes: Notes,
    caveats: Mutex<Vec<&'static str>>,
}

impl Destination {
    pub fn new(notes: &Notes) -> Arc<Self> {
        Arc::new(Self { notes: notes.clone(), caveats: Mutex::default() })
    }

    pub fn send(self: &Arc<Self>, at: u64, snapshot: Snapshot) {
        let (namer, _) = NAMER.get_or_init(|| {
            let (sender, requests) = sync_channel(MAX_QUEUED_STACKS);
            // Without the thread the channel is closed, and each send fails.
            let _ = spawn_without_signals("lagtrace-names", || serve(requests));
            // This runs before the recorder's own exit handler, which was registered earlier.
            at_exit(flush);
            (sender, std::process::id())
        });
        if namer.try_send(Request::Name { to: self.clone(), at, snapshot }).is_err() {
            self.caveat_once(DROPPED_CAVEAT);
        }
    }

    pub fn caveat_once(&self, sentence: &'static str) {
        let mut said = self.caveats.lock().unwrap_or_else(PoisonError::into_inner);
        if !said.contains(&sentence) {
            said.push(sentence);
            self.notes.caveat(sentence);
        }
    }
}

/// Waits until the stacks that have been sent are in the trace.
pub(crate) extern "C" fn flush() {
    let (answer, answered) = sync_channel(0);
    if let Some((namer, process)) = NAMER.get()
        && *process == std::process::id()
        && namer.try_send(Request::Flush(answer)).is_ok()
    {
        let _ = answered.recv_timeout(FLUSH_TIMEOUT);
    }
}

fn serve(requests: Receiver<Request>) {
    let mut symbols = Symbols::default();
    for request in requests {
        match request {
            Request::Name { to, at, snapshot } => {
                let frames = symbols.frames(&snapshot);
                if lacks_lines(&frames) {
                    to.caveat_once(NO_LINES_CAVEAT);
                }
                to.notes.sample(
                    lagtrace_recorder::Moment { at, ..Default::default() },
                    without_scheduler(&frames),
                );
            }
            Request::Flush(answer) => drop(answer),
        }
    }
}

/// Goes by the frames nearest to the user. The standard library may have lines when nothing else has.
fn lacks_lines(frames: &[Site]) -> bool {
    let nearest = frames.iter().map(|frame| frame.origin).min();
    frames.iter().filter(|frame| Some(frame.origin) == nearest).all(|frame| frame.line.is_none())
}

/// Leaves out the runtime's outer frames, which are the same in every stack.
fn without_scheduler(frames: &[Site]) -> &[Site] {
    let is_tokios = |frame: &Site| frame.function.as_ref().is_some_and(|it| it.contains("tokio::"));
    let end = match frames.iter().rposition(|frame| frame.origin != Origin::Runtime) {
        Some(outermost) => Some(outermost + 1),
        // Without debug info, the task's code may be hidden in one of Tokio's functions.
        None => frames.iter().position(is_tokios).filter(|&end| end > 0),
    };
    &frames[..end.unwrap_or(frames.len())]
}
