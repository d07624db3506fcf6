//! Starts and stops the recording of one thread, and hands its probe to the hooks.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use lagtrace_recorder::{Folder, LoopInfo, Recorder, Runtime, Site};

use crate::code_map::Mapped;
use crate::entry::Entry;
use crate::probe::{Hooks, Probe};
use crate::sampler::Stacks;
use crate::sys::napi::Env;
use crate::sys::phases::Phases;
use crate::sys::poll::{Markers, Polls};
use crate::sys::pool::Pool;
use crate::sys::uv::{Loop, Readable};
use crate::sys::v8::Isolate;

/// V8's code events are plain structures, whose layout cannot be checked from outside.
const NEWEST_KNOWN_NODE: u32 = 26;

thread_local! {
    /// It has no destructor, because Node is gone by the time one would run.
    static PROBE: RefCell<Option<ManuallyDrop<Box<Probe>>>> = const { RefCell::new(None) };
}

pub struct Options {
    /// When attaching, the trace's folder.
    pub trace: String,
    /// The entry script, or nothing.
    pub script: String,
    /// When attaching, the abstract socket whose closing ends the recording.
    pub lifeline: String,
    pub node_major: u32,
    /// What the clock of Node's timers showed when the loop last read the time.
    pub timer_now: u64,
}

/// Keeps a panic from reaching Node, where it would abort the program.
#[inline]
pub fn guarded<T>(act: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(act)).ok()
}

/// Calls `act` if this thread is being recorded. It must not run the program's code.
#[inline]
pub fn with_probe<T>(act: impl FnOnce(&Probe) -> T) -> Option<T> {
    PROBE.with(|slot| {
        let slot = slot.try_borrow().ok()?;
        let probe = slot.as_deref()?;
        guarded(|| act(probe)).or_else(|| {
            probe.caveat("The probe failed part of the way through, so events are missing.");
            None
        })
    })
}

/// Starts to record this thread's loop, or says why not.
pub fn start(env: Env, options: &Options) -> Result<(), String> {
    if with_probe(|_| ()).is_some() {
        return Err("it is being recorded already".into());
    }
    let folder = open_trace(&options.trace)?;
    let event_loop = Loop::of(env).ok_or("its libuv is not one that the probe knows")?;
    let leash = (!options.lifeline.is_empty()).then(|| connect(&options.lifeline)).transpose();
    let leash = leash.map_err(|error| format!("it cannot reach lagtrace: {error}"))?;

    let mut caveats = Vec::new();
    let mut unless = |works: bool, caveat| caveats.extend((!works).then_some(caveat));
    let known = event_loop.check_layout();
    let (markers, phases) = known.and_then(|it| Markers::new(it).zip(Phases::watch(it))).unzip();
    unless(phases.is_some(), "Phases and I/O callbacks were not told apart on this Node.");
    let polls = Polls::watch(event_loop, markers).ok_or("its loop cannot be watched")?;
    let pool = known.filter(|_| phases.is_some()).and_then(Pool::watch);
    unless(pool.is_some(), "The thread pool could not be watched on this Node.");
    let isolate = Isolate::current(env);
    unless(isolate.is_some(), "Sites, stacks and garbage collection are unknown on this Node.");
    let mapped = isolate
        .filter(|_| options.node_major <= NEWEST_KNOWN_NODE)
        .and_then(|it| Mapped::new(it, &folder));
    let watched_leash =
        leash.as_ref().map(|it| Readable::leash(event_loop, it.try_clone().ok()?.into()));
    let watched_leash = watched_leash.map(|it| it.ok_or("it is out of files")).transpose()?;

    let (info, script) = describe(&options.script);
    let recorder = Recorder::create(&folder, info).map_err(|error| error.to_string())?;
    caveats.into_iter().for_each(|caveat| recorder.notes().caveat(caveat));
    let is_attached = leash.is_some();
    let stacks = isolate.map(|isolate| Stacks::start(&recorder, isolate, mapped.is_some(), leash));
    let hooks = Hooks { polls, phases, pool, isolate, stacks, mapped, leash: watched_leash };
    let probe = Probe::new(recorder, hooks, event_loop.now().saturating_sub(options.timer_now));
    if is_attached {
        probe.attached()
    } else {
        probe.script_starts(&script)
    }
    PROBE.set(Some(ManuallyDrop::new(Box::new(probe))));
    Ok(())
}

/// Ends this thread's recording, if it has one, and takes the hooks out.
pub fn stop() {
    if let Some(probe) = PROBE.with(|slot| slot.try_borrow_mut().ok()?.take()) {
        drop(ManuallyDrop::into_inner(probe));
    }
}

fn open_trace(given: &str) -> Result<Folder, String> {
    match Entry::get() {
        Some(entry) if given.is_empty() => entry.open_trace(),
        _ => Folder::open(Path::new(given)).map_err(|error| error.to_string()),
    }
}

fn connect(name: &str) -> std::io::Result<UnixStream> {
    let socket = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// The loop, and the site of its entry script. A worker is not told its script, and goes by the main thread's.
fn describe(script: &str) -> (LoopInfo, Site) {
    static WORKERS: AtomicU32 = AtomicU32::new(1);
    static PROGRAM: OnceLock<String> = OnceLock::new();
    if !crate::sys::is_main_thread() {
        let name = format!("worker-{}", WORKERS.fetch_add(1, Ordering::Relaxed));
        let program = PROGRAM.get().cloned().unwrap_or_default();
        return (LoopInfo { program, ..LoopInfo::new(Runtime::Node, &name) }, Site::default());
    }
    let script = &script_under_pm2(script).unwrap_or_else(|| script.to_owned());
    let candidates = ["", ".js", "/index.js"].map(|ending| format!("{script}{ending}"));
    let path = candidates
        .iter()
        .filter(|_| !script.is_empty())
        .find_map(|candidate| std::fs::canonicalize(candidate).ok().filter(|path| path.is_file()));
    let path = path.as_deref().map(Path::to_string_lossy);
    let program = PROGRAM.get_or_init(|| path.as_deref().unwrap_or("[no script]").to_owned());
    let info = LoopInfo { program: program.clone(), ..LoopInfo::new(Runtime::Node, "main") };
    (info, path.map_or_else(Site::default, |path| Site::at(&path, 1)))
}

/// pm2 starts each app in a script of its own, and names the app's in the environment. In cluster
/// mode that is a field of one variable with JSON in it.
fn script_under_pm2(script: &str) -> Option<String> {
    script.contains("/pm2/lib/ProcessContainer").then_some(())?;
    let Ok(settings) = std::env::var("pm2_env") else { return std::env::var("pm_exec_path").ok() };
    let (_, rest) = settings.split_once(r#""pm_exec_path":""#)?;
    Some(rest.split_once('"')?.0.to_owned())
}
