//! Times the jobs of libuv's thread pool.
//!
//! libuv appends a job to a queue and then releases the pool's lock. The probe hooks that release,
//! finds the new job at the end of the queue, and wraps its two functions. It finds the queue by
//! watching too: a job of its own would start the pool before the program could set its size.
//!
//! That release is the only call out of libuv between queuing a job and a thread's taking it, so
//! no narrower hook exists. Any other lock costs two comparisons. Under the pool's lock the probe
//! only swaps the two functions, and it names the job afterwards.

use std::cell::RefCell;
use std::ffi::{CStr, c_int};
use std::mem::offset_of;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lagtrace_recorder::monotonic;
use lagtrace_stacks::{Module, Redirect, Redirected, memory};
use libc::pthread_mutex_t;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::uv::{KnownLoop, Link, RawLoop};
use super::{imports, keeping_errno, libuv};
use crate::jobs::{Name, Times};
use crate::session::with_probe;

/// The queues are static variables within this many bytes of the lock.
const REACH: usize = 256;

static UNLOCK: Redirect = Redirect::new(c"pthread_mutex_unlock");
/// The address of the pool's lock, once known.
static POOL_LOCK: AtomicUsize = AtomicUsize::new(0);
/// The addresses of libuv's own file, in which that lock lies.
static LIBUV: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
static IN_FLIGHT: Mutex<FxHashMap<usize, Tracked>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

type Run = unsafe extern "C" fn(*mut Job);
type Done = unsafe extern "C" fn(*mut Job, c_int);

/// A `struct uv__work`, which lies within its request.
#[repr(C)]
struct Job {
    run: Run,
    done: Done,
    event_loop: *mut RawLoop,
    link: Link,
}

#[derive(Clone, Copy)]
struct Tracked {
    run: Run,
    done: Done,
    times: Times,
    /// Known by the time the loop next runs.
    name: Option<Name>,
}

/// A kind of `uv_req_t` that holds a job.
struct Request {
    kind: c_int,
    size: usize,
    job_offset: usize,
    loop_offset: usize,
    name: &'static str,
}

const FILE_REQUEST: c_int = 6;
const WORK_REQUEST: c_int = 7;
/// It has room for a host's name, which the C libraries limit differently.
const NAME_REQUEST_BYTES: usize = if cfg!(target_env = "musl") { 544 } else { 1320 };
/// In the order of `job_offset`, so that trying them in turn never reads before a request's start.
#[rustfmt::skip]
const REQUESTS: [Request; 5] = [
    Request { kind: 8, size: 160, job_offset: 72, loop_offset: 64, name: "dns.lookup" },
    Request { kind: 9, size: NAME_REQUEST_BYTES, job_offset: 72, loop_offset: 64, name: "dns.lookupService" },
    Request { kind: WORK_REQUEST, size: 128, job_offset: 88, loop_offset: 64, name: "addon" },
    Request { kind: 10, size: 144, job_offset: 104, loop_offset: 64, name: "crypto" },
    Request { kind: FILE_REQUEST, size: 440, job_offset: 336, loop_offset: 72, name: "fs" },
];

fn in_flight() -> MutexGuard<'static, FxHashMap<usize, Tracked>> {
    IN_FLIGHT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While this exists, the probe hears of the loop's pool jobs.
pub struct Pool {
    event_loop: KnownLoop,
    /// There is one for name lookups and one for all else.
    queues: RefCell<Vec<*mut Link>>,
    other_locks: RefCell<FxHashSet<usize>>,
    /// What Node calls its own kinds of job, by the address of that name.
    kinds: RefCell<FxHashMap<usize, &'static str>>,
    node: Module,
    /// Whether requests have the sizes that go with [`REQUESTS`].
    knows_requests: bool,
    _redirected: Redirected,
}

impl Pool {
    pub fn watch(event_loop: KnownLoop) -> Option<Self> {
        let statics = libuv()?.statics()?;
        LIBUV[0].store(statics.start, Relaxed);
        LIBUV[1].store(statics.end, Relaxed);
        Some(Self {
            event_loop,
            queues: RefCell::default(),
            other_locks: RefCell::default(),
            kinds: RefCell::default(),
            knows_requests: REQUESTS.iter().all(|request| {
                // SAFETY: the call takes any number.
                unsafe { (event_loop.0.api.request_size)(request.kind) == request.size }
            }),
            node: Module::at(imports::find(c"napi_queue_async_work")? as usize)?,
            // SAFETY: the hook has the signature of `pthread_mutex_unlock`, and libuv stays loaded.
            _redirected: unsafe { UNLOCK.to(libuv()?, unlock as *const () as usize) }?,
        })
    }

    /// The job that this thread has just queued, if `lock`, which it holds, is the pool's.
    fn new_job(&self, lock: usize) -> Option<*mut Job> {
        // SAFETY: the loop's layout is known.
        if unsafe { (*self.event_loop.0.raw).active_requests } == 0 {
            return None;
        }
        let is_pools = lock == POOL_LOCK.load(Relaxed);
        if is_pools && let Some(job) = self.queues.borrow().iter().find_map(|&it| self.last_of(it))
        {
            return Some(job);
        }
        if !is_pools && !self.other_locks.borrow_mut().insert(lock) {
            return None;
        }
        let mut places = (lock - REACH..lock + REACH).step_by(size_of::<usize>());
        let queue = places.find(|&place| self.ends_in_new_job(place) == Some(true))? as *mut Link;
        POOL_LOCK.store(lock, Relaxed);
        self.queues.borrow_mut().push(queue);
        self.last_of(queue)
    }

    /// Whether `place` is the head of a ring whose last link is in an unwrapped job of this loop.
    fn ends_in_new_job(&self, place: usize) -> Option<bool> {
        let last = memory::word(place + offset_of!(Link, previous)).filter(|&last| last > 4096)?;
        let job = last - offset_of!(Job, link);
        Some(
            memory::word(last + offset_of!(Link, next))? == place
                && memory::word(job + offset_of!(Job, event_loop))?
                    == self.event_loop.0.raw as usize
                && libuv()?.holds(memory::word(job + offset_of!(Job, run))?),
        )
    }

    fn last_of(&self, queue: *mut Link) -> Option<*mut Job> {
        // SAFETY: the pool's lock is held. A link is in a job, or else among libuv's statics.
        unsafe {
            let job = (*queue).previous.byte_sub(offset_of!(Job, link)).cast::<Job>();
            let is_new = !is_static((*queue).previous as usize)
                && (*job).event_loop == self.event_loop.0.raw
                && !std::ptr::fn_addr_eq((*job).done, done as Done);
            is_new.then_some(job)
        }
    }

    /// Finds the request around `job`.
    fn kind_of(&self, job: *mut Job) -> &'static str {
        const FILE_CALLS: [&str; 12] = [
            "fs",
            "fs.open",
            "fs.close",
            "fs.read",
            "fs.write",
            "fs",
            "fs.stat",
            "fs.lstat",
            "fs.fstat",
            "fs.ftruncate",
            "fs.utimes",
            "fs.futimes",
        ];
        const KIND_OFFSET: usize = 8;
        const FILE_CALL_OFFSET: usize = 64;
        /// Node's own class begins this far before its request, and has a name right after it.
        const WRAPPER_OFFSET: usize = 16;
        for request in REQUESTS.iter().filter(|_| self.knows_requests) {
            let start = job.wrapping_byte_sub(request.job_offset);
            // SAFETY: the job lies in one of these requests, which lives until its callback has run
            // on this thread. The fields are set before the job is queued.
            unsafe {
                if *start.byte_add(KIND_OFFSET).cast::<c_int>() != request.kind
                    || *start.byte_add(request.loop_offset).cast::<*mut RawLoop>()
                        != self.event_loop.0.raw
                {
                    continue;
                }
                if request.kind == FILE_REQUEST {
                    let call = *start.byte_add(FILE_CALL_OFFSET).cast::<c_int>();
                    return FILE_CALLS.get(call as usize).unwrap_or(&request.name);
                }
            }
            // An addon's request may have nothing around it.
            let around = || memory::words::<19>(start as usize - WRAPPER_OFFSET);
            return match (request.kind == WORK_REQUEST).then(around).flatten() {
                Some([class, .., name]) if self.node.holds(class) => self.kind_named(name),
                _ => request.name,
            };
        }
        "job"
    }

    fn kind_named(&self, name: usize) -> &'static str {
        if !self.node.holds(name) {
            return "job";
        }
        self.kinds.borrow_mut().entry(name).or_insert_with(|| {
            let bytes = memory::bytes::<16>(name).unwrap_or_default();
            match CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_bytes() {
                b"crypto" => "crypto",
                b"zlib" => "zlib",
                b"node_api" => "addon",
                name if name.starts_with(b"fs.") => "fs",
                _ => "job",
            }
        })
    }
}

#[inline]
fn is_static(address: usize) -> bool {
    (LIBUV[0].load(Relaxed)..LIBUV[1].load(Relaxed)).contains(&address)
}

unsafe extern "C" fn unlock(lock: *mut pthread_mutex_t) -> c_int {
    type Original = unsafe extern "C" fn(*mut pthread_mutex_t) -> c_int;
    // SAFETY: it is the function that this one replaced, and the lock is the caller's.
    let release = || unsafe { std::mem::transmute::<usize, Original>(UNLOCK.original())(lock) };
    let (address, pools) = (lock as usize, POOL_LOCK.load(Relaxed));
    if address != pools && (pools != 0 || !is_static(address)) {
        return release();
    }
    keeping_errno(|| {
        let job = wrap_new_job(address);
        let status = release();
        job.into_iter().for_each(name_job);
        status
    })
}

#[inline(never)]
fn wrap_new_job(lock: usize) -> Option<*mut Job> {
    let job = with_probe(|probe| probe.hooks.pool.as_ref()?.new_job(lock))??;
    let times = Times { queued: monotonic(), started: 0, finished: 0 };
    // SAFETY: no thread can take the job before the lock is released.
    unsafe {
        let tracked = Tracked { run: (*job).run, done: (*job).done, times, name: None };
        in_flight().insert(job as usize, tracked);
        ((*job).run, (*job).done) = (run, done);
    }
    Some(job)
}

fn name_job(job: *mut Job) {
    with_probe(|probe| {
        let name = probe.name_job(probe.hooks.pool.as_ref()?.kind_of(job));
        in_flight().get_mut(&(job as usize))?.name = Some(name);
        Some(())
    });
}

/// Runs on a thread of the pool.
unsafe extern "C" fn run(job: *mut Job) {
    let Some(tracked) = in_flight().get(&(job as usize)).copied() else { return };
    let started = monotonic();
    // SAFETY: libuv would have made this call.
    unsafe { (tracked.run)(job) };
    let times = Times { started, finished: monotonic(), ..tracked.times };
    in_flight().entry(job as usize).and_modify(|tracked| tracked.times = times);
}

unsafe extern "C" fn done(job: *mut Job, status: c_int) {
    let Some(tracked) = in_flight().remove(&(job as usize)) else { return };
    with_probe(|probe| tracked.name.map(|name| probe.job_callback_starts(name, tracked.times)));
    // SAFETY: libuv would have made this call.
    unsafe { (tracked.done)(job, status) };
    with_probe(|probe| probe.job_callback_ends());
}
