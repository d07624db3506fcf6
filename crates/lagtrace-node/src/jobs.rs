//! Names pool jobs after the call that queued them.

use std::cell::{Cell, RefCell};

use lagtrace_recorder::{Origin, Recorder, Site, WorkId};
use rustc_hash::FxHashMap;

use crate::code_map::{self, Frame};
use crate::sys::signal;
use crate::sys::v8::Isolate;

/// Deep enough to get from libuv, through Node and a library, to the program.
const DEPTH: usize = 12;
const MAX_CACHED: usize = 4_096;

#[derive(Clone, Copy)]
pub struct Times {
    pub queued: u64,
    pub started: u64,
    pub finished: u64,
}

#[derive(Clone, Copy)]
pub struct Name {
    /// At the line that queued it.
    pub job: WorkId,
    /// Without a site, because its callback may be defined anywhere.
    pub callback: WorkId,
    module: &'static str,
    pub cause: Cause,
}

/// What queued a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// A call in the program or a library.
    Call,
    /// The loader of ES modules.
    Import,
    /// One of Node's streams.
    Stream,
    /// Other code of Node's.
    Step,
}

#[derive(Default)]
pub struct JobNames {
    /// The job whose callback is running.
    pub continuing: Cell<Option<Name>>,
    by_stack: RefCell<FxHashMap<(&'static str, [usize; DEPTH]), Name>>,
    generation: Cell<u64>,
}

impl JobNames {
    /// `kind` is what libuv's request tells, such as `fs.open`.
    pub fn name(&self, recorder: &Recorder, isolate: Option<Isolate>, kind: &'static str) -> Name {
        let (mut stack, mut by_stack) = ([0; DEPTH], self.by_stack.borrow_mut());
        if let Some(isolate) = isolate {
            signal::callers(isolate, &mut stack);
            let generation = code_map::generation(isolate.id());
            if self.generation.replace(generation) != generation || by_stack.len() >= MAX_CACHED {
                by_stack.clear();
            }
        }
        let name = *by_stack.entry((kind, stack)).or_insert_with(|| {
            let frames = isolate.map(|isolate| code_map::frames(isolate.id(), &stack));
            name_from(recorder, kind, &frames.unwrap_or_default())
        });
        // One `readFile` is several jobs, and Node itself queues all but the first.
        let is_next_step = |before: &Name| {
 matches!(before.cause, Cause::Call | Cause::Import) && name.cause == Cause::Step && before.module == name.module };
        self.continuing.get().filter(is_next_step).unwrap_or(name)
    }
}

fn name_from(recorder: &Recorder, kind: &'static str, frames: &[Frame]) -> Name {
    let module = kind.split('.').next().unwrap_or(kind);
    let sites = || frames.iter().map(|frame| &frame.site);
    let first_of = |origin| sites().find(|site| site.origin == origin);
    let site = first_of(Origin::User).or_else(|| first_of(Origin::Library));
    let in_module = |site: &&Site| {
        let file = site.file.as_deref().unwrap_or_default();
        matches!(module, "fs" | "crypto") && file.split([':', '/']).any(|part| part == module)
    };
    let called = sites().take_while(|site| site.origin == Origin::Runtime).filter(in_module).last();
    let kind = match called.and_then(|called| called.function.as_deref()).filter(|_| site.is_some()) {
        Some(function) => format!("{module}.{function}"),
        None => kind.to_owned(),
    };
    let nowhere = Site::default();
    let [job, callback] = [site.unwrap_or(&nowhere), &nowhere].map(|site| recorder.work(&kind, site));
    let is_stream = |site: &Site| site.file.as_deref().is_some_and(|file| file.contains("streams"));
    let cause = match site {
        Some(_) => Cause::Call,
        None if sites().any(is_stream) => Cause::Stream,
        None if first_of(Origin::Loader).is_some() => Cause::Import,
        None => Cause::Step,
    };
    Name { job, callback, module, cause }
}
