//! Starts the recording of one thread, with whatever hooks this Node allows.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use lagtrace_recorder::{
    Folder, LoopInfo, MILLISECOND, Recorder, Runtime, Site, thread_cpu_time, thread_number,
};

use crate::current::{self, with_probe};
use crate::entry::Entry;
use crate::hooks::code_events::Mapped;
use crate::hooks::{engine, phases, poll, pool};
use crate::probe::{Hooks, Probe};
use crate::sampler::Stacks;
use crate::sys::napi::Env;
use crate::sys::uv::{Handle, Loop, Readable};

/// V8's code events are plain structures, whose layout cannot be checked from outside.
const NEWEST_KNOWN_NODE: u32 = 26;
/// V8 takes about this long to list the code in a heap of 500 MB.
const LONG_LISTING: u64 = 200 * MILLISECOND;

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

/// Starts to record this thread's loop, or says why not.
pub fn start(env: Env, options: &Options) -> Result<(), String> {
    if with_probe(|_| ()).is_some() {
        return Err("it is being recorded already".into());
    }
    let folder = open_trace(&options.trace)?;
    let event_loop = Loop::of(env).ok_or("its libuv is not one that the probe knows")?;
    let (lifeline, watched_lifeline) = match &*options.lifeline {
        "" => (None, None),
        name => connect(name, event_loop).map(Some)?.unzip(),
    };

    let mut caveats = Vec::new();
    let mut unless = |works: bool, caveat| caveats.extend((!works).then_some(caveat));
    let known = event_loop.check_layout();
    let (markers, phases) =
        known.and_then(|known| poll::markers(known).zip(phases::watch(known))).unzip();
    unless(phases.is_some(), "Phases and I/O callbacks were not told apart on this Node.");
    let _polls = poll::watch().ok_or("its loop cannot be watched")?;
    let pool = known.filter(|_| phases.is_some()).and_then(pool::watch);
    unless(pool.is_some(), "The thread pool could not be watched on this Node.");
    let isolate = engine::watch(env);
    unless(isolate.is_some(), "Sites, stacks and garbage collection are unknown on this Node.");
    let before_listing = thread_cpu_time(thread_number());
    let mapped = isolate
        .filter(|_| options.node_major <= NEWEST_KNOWN_NODE)
        .and_then(|isolate| Mapped::new(isolate, &folder));
    let listing = thread_cpu_time(thread_number()).saturating_sub(before_listing);

    let (info, script) = describe(&options.script);
    let recorder = Recorder::create(&folder, info).map_err(|error| error.to_string())?;
    caveats.into_iter().for_each(|caveat| recorder.notes().caveat(caveat));
    if listing >= LONG_LISTING {
        recorder.notes().caveat(&format!(
            "Starting the probe held the loop for {} ms, just before this recording, while V8 \
             looked through its heap for code.",
            listing / MILLISECOND
        ));
    }
    let is_attached = lifeline.is_some();
    let stacks =
        isolate.map(|isolate| Stacks::start(&recorder, isolate, mapped.is_some(), lifeline));
    let hooks = Hooks {
        stacks,
        backend_fd: event_loop.backend_fd(),
        markers,
        _polls,
        phases,
        pool,
        isolate,
        mapped,
        lifeline: watched_lifeline,
    };
    let probe = Probe::new(recorder, hooks, event_loop.now().saturating_sub(options.timer_now));
    if is_attached {
        probe.attached()
    } else {
        probe.script_starts(&script)
    }
    current::set(probe);
    Ok(())
}

fn open_trace(given: &str) -> Result<Folder, String> {
    match Entry::get() {
        Some(entry) if given.is_empty() => entry.open_trace(),
        _ => Folder::open(Path::new(given)).map_err(|error| error.to_string()),
    }
}

/// The socket to `lagtrace attach`, and the watch that ends the recording when it closes.
fn connect(name: &str, event_loop: Loop) -> Result<(UnixStream, Readable), String> {
    extern "C" fn closed(_: *mut Handle, _: i32, _: i32) {
        current::stop();
    }
    let open = || -> std::io::Result<_> {
        let socket = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
        socket.set_nonblocking(true)?;
        Ok((socket.try_clone()?, socket))
    };
    let (copy, socket) = open().map_err(|error| format!("it cannot reach lagtrace: {error}"))?;
    Ok((socket, Readable::new(event_loop, copy.into(), closed).ok_or("it is out of files")?))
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
