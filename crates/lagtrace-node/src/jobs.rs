//! Names pool jobs after the call that queued them.

use std::cell::Cell;

use lagtrace_recorder::{Origin, Recorder, RequestId, Site, WorkId};

use crate::callers::{Callers, own_frame};
use crate::sys::v8::Isolate;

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
    /// The request that queued it.
    pub request: Option<RequestId>,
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

pub struct JobNames {
    /// The job whose callback is running.
    pub continuing: Cell<Option<Name>>,
    callers: Callers<&'static str, Name>,
}

impl JobNames {
    pub fn new(mapped: Option<Isolate>) -> Self {
        Self { continuing: Cell::default(), callers: Callers::new(mapped) }
    }

    /// `kind` is what libuv's request tells, such as `fs.open`.
    pub fn name(&self, recorder: &Recorder, kind: &'static str) -> Name {
        let name = self.callers.map(kind, |stack| name_from(recorder, kind, stack));
        // One `readFile` is several jobs, and Node itself queues all but the first.
        let leads_to_it = |before: &Name| {
            matches!(before.cause, Cause::Call | Cause::Import) && before.module == name.module
        };
        self.continuing
            .get()
            .filter(|_| name.cause == Cause::Step)
            .filter(leads_to_it)
            .unwrap_or(name)
    }
}

fn name_from(recorder: &Recorder, kind: &'static str, stack: &[Site]) -> Name {
    let module = kind.split('.').next().unwrap_or(kind);
    let is_in = |site: &Site, part| {
        site.file.iter().flat_map(|file| file.split([':', '/'])).any(|name| name == part)
    };
    let site = own_frame(stack);
    let cause = match site {
        Some(_) => Cause::Call,
        None if stack.iter().any(|frame| is_in(frame, "streams")) => Cause::Stream,
        None if stack.iter().any(|frame| frame.origin == Origin::Loader) => Cause::Import,
        None => Cause::Step,
    };
    // Only in these modules are the functions named as the program knows them.
    let is_public = cause == Cause::Call && matches!(module, "fs" | "crypto");
    let within_node = stack.iter().take_while(|frame| is_public && frame.origin == Origin::Runtime);
    let called = within_node
        .filter(|frame| is_in(frame, module))
        .last()
        .and_then(|frame| frame.function.as_deref());
    let kind = called.map_or(kind.to_owned(), |function| format!("{module}.{function}"));

    let nowhere = Site::default();
    let [job, callback] =
        [site.unwrap_or(&nowhere), &nowhere].map(|site| recorder.work(&kind, site));
    Name { job, callback, module, cause, request: None }
}
