//! The functions that `requests.cjs` calls. A request is a number there, and 0 is none.

use lagtrace_recorder::{Origin, Outcome, RequestId};

use super::function::function;
use crate::code_map;
use crate::current::with_probe;
use crate::hooks::writes;
use crate::probe::Probe;
use crate::requests::{Clues, Hooks, Naming, Protocol, Target, Watching};
use crate::sys::context::Slot;
use crate::sys::napi::{CallInfo, Env, RawEnv, Value};

/// Added to an outcome's number if nothing more of the request can come.
const READ_WHOLE: i32 = 4;
/// Only the first segments of a path make its route.
const MAX_URL_BYTES: usize = 256;
const UNSEEN: &str =
    "Requests were not recorded, because this Node is not built as the probe expects.";

#[inline]
fn with_requests<T>(act: impl FnOnce(&Watching) -> T) -> Option<T> {
    with_probe(|probe| probe.requests.watching().map(act))?
}

#[inline]
pub(super) fn request_from(env: Env, number: Value) -> Option<RequestId> {
    RequestId::new(env.integer(number) as u32)
}

#[inline]
fn number_for(env: Env, request: Option<RequestId>) -> Value {
    env.new_integer(request.map_or(0, |request| request.get() as i32))
}

/// The script has numbers for the texts that it passes again and again.
#[inline]
fn clues_from(env: Env, template: Value, status: Value) -> Clues {
    Clues { template: env.integer(template) as usize, status: env.integer(status) as u16 }
}

fn start_watching(probe: &Probe, review: Value, sample_map: Value, source: String) -> Option<()> {
    let isolate = probe.hooks.isolate.filter(|_| probe.hooks.phases.is_some())?;
    let shared = Some(sample_map).filter(|&map| isolate.env.is_object(map));
    let slot = Slot::find(isolate, shared)?;
    let hooks = Hooks { slot, review: isolate.env.keep(review)?, _writes: writes::watch()? };
    // An installed program has all its code among the packages.
    let files_of = |origin| code_map::files(isolate.id(), |site| site.origin == origin);
    let mut files = files_of(Origin::User);
    if files.is_empty() && source.is_empty() {
        files = files_of(Origin::Library);
    }
    probe.watch_requests(hooks, Naming::new(files, source));
    Some(())
}

function!(watch(env, review, sample_map, source) {
    let is_watching = with_probe(|probe| {
        if probe.requests.watching().is_none() && start_watching(probe, review, sample_map, env.text(source)).is_none() {
            probe.caveat(UNSEEN);
        }
        probe.requests.watching().is_some()
    });
    Some(env.new_integer(is_watching.unwrap_or(false).into()))
});

function!(files_ending_in(env, ending) {
    let ending = env.text(ending);
    let is_wanted = |site: &lagtrace_recorder::Site| site.file.as_ref().is_some_and(|file| file.ends_with(&ending));
    let files = with_probe(|probe| Some(code_map::files(probe.hooks.isolate?.id(), is_wanted)));
    Some(env.new_text(&files.flatten().unwrap_or_default().join("\0")))
});

function!(is_path_word(env, word) {
    let is_known = with_requests(|requests| requests.naming.borrow_mut().templates().has_path_word(&env.text(word)));
    Some(env.new_integer(is_known.unwrap_or(false).into()))
});

function!(number_of(env, text) {
    let number = with_requests(|requests| requests.naming.borrow_mut().number_of(env.text(text)));
    Some(env.new_integer(number.unwrap_or(0) as i32))
});

function!(job_progress(env) {
    with_probe(|probe| probe.hooks.isolate?.remote().microtask_progress()).flatten().map(|words| env.view(words))
});

function!(accepted(env, fd) {
    with_requests(|requests| requests.accepted(env.integer(fd))).and(None)
});

function!(stream_ends(env, request) {
    with_requests(|requests| request_from(env, request).map(|request| requests.stream_ends(request))).and(None)
});

function!(request_starts(env, fd, protocol, method, url) {
    let started = with_requests(|requests| {
        let shares_callback = requests.has_started_one();
        let protocol = *Protocol::ALL.get(env.integer(protocol) as usize)?;
        let url = env.ascii(url, &mut [0; MAX_URL_BYTES]).into();
        let target = Target { method: env.integer(method) as usize, url };
        let number = requests.request_starts(env.integer(fd), protocol, target)?.get() as i32;
        Some(if shares_callback { -number } else { number })
    });
    Some(env.new_integer(started.flatten().unwrap_or(0)))
});

function!(request_ends(env, request, template, status, ending, traceparent) {
    with_requests(|requests| {
        let (request, ending) = (request_from(env, request)?, env.integer(ending));
        let outcome = *Outcome::ALL.get((ending % READ_WHOLE) as usize)?;
        let clues = clues_from(env, template, status);
        requests.request_ends(request, clues, (outcome, ending >= READ_WHOLE), || Some(env.text(traceparent)));
        None
    })
    .flatten()
});

function!(routed(env, request, template, status) {
    let clues = clues_from(env, template, status);
    with_requests(|requests| request_from(env, request).map(|request| requests.routed(request, clues))).and(None)
});

function!(name_work(env, name) {
    Some(number_for(env, with_requests(|requests| requests.name_work(&env.text(name))).flatten()))
});

function!(enter(env, request) {
    with_requests(|requests| requests.slot().enter(request_from(env, request))).and(None)
});

unsafe extern "C" fn starter(env: RawEnv, _: CallInfo) -> Value {
    let request = with_requests(Watching::starter).flatten();
    // SAFETY: Node has just passed it.
    unsafe { Env::new(env) }.map_or(Value::EMPTY, |env| number_for(env, request))
}

/// Gives the current request in a promise job, and nothing outside one.
unsafe extern "C" fn owner_of_job(env: RawEnv, _: CallInfo) -> Value {
    let in_job = with_requests(|requests| {
        requests.slot().is_in_promise_job().then(|| requests.slot().get())
    });
    // SAFETY: Node has just passed it.
    in_job
        .flatten()
        .zip(unsafe { Env::new(env) })
        .map_or(Value::EMPTY, |(request, env)| number_for(env, request))
}

unsafe extern "C" fn current(env: RawEnv, _: CallInfo) -> Value {
    let request = with_requests(|requests| requests.slot().get()).flatten();
    // SAFETY: Node has just passed it.
    unsafe { Env::new(env) }.map_or(Value::EMPTY, |env| number_for(env, request))
}

pub(super) fn export(env: Env, exports: Value) {
    env.export(exports, c"watchRequests", watch);
    env.export(exports, c"filesEndingIn", files_ending_in);
    env.export(exports, c"isPathWord", is_path_word);
    env.export(exports, c"numberOf", number_of);
    env.export(exports, c"jobProgress", job_progress);
    env.export(exports, c"accepted", accepted);
    env.export(exports, c"requestStarts", request_starts);
    env.export(exports, c"requestEnds", request_ends);
    env.export(exports, c"streamEnds", stream_ends);
    env.export(exports, c"routed", routed);
    env.export(exports, c"nameWork", name_work);
    env.export(exports, c"enter", enter);
    env.export(exports, c"starter", starter);
    env.export(exports, c"ownerOfJob", owner_of_job);
    env.export(exports, c"current", current);
}
