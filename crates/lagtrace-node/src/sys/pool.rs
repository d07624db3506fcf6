//! Times the jobs of libuv's thread pool.
//!
//! libuv appends a job to a queue and then releases the pool's lock. The probe hooks that release,
//! finds the new job at the end of the queue, and wraps its two functions. It finds the queue by
//! watching too: a job of its own would start the pool before the program could set its size.

use std::cell::RefCell;
use std::ffi::{CStr, c_int};
use std::mem::offset_of;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lagtrace_recorder::monotonic;
use libc::pthread_mutex_t;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::got::{Object, Redirect, Redirected};
use super::uv::{KnownLoop, Link, RawLoop};
use super::{imports, keeping_errno, peek, peek_word};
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
    name: Name,
}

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
    node: Object,
    _redirected: Redirected,
}

impl Pool {
    pub fn watch(event_loop: KnownLoop) -> Option<Self> {
        let statics = Object::of_libuv()?.statics()?;
        LIBUV[0].store(statics.start, Relaxed);
        LIBUV[1].store(statics.end, Relaxed);
        Some(Self {
            event_loop,
            queues: RefCell::default(),
            other_locks: RefCell::default(),
            kinds: RefCell::default(),
            node: Object::holding(imports::find(c"napi_queue_async_work")? as usize)?,
            // SAFETY: the hook has the signature of `pthread_mutex_unlock`.
            _redirected: unsafe { UNLOCK.to(unlock as *const () as usize) }?,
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
        let last = peek_word(place + offset_of!(Link, previous)).filter(|&last| last > 4096)?;
        let job = last - offset_of!(Job, link);
        Some(
            peek_word(last + offset_of!(Link, next))? == place
                && peek_word(job + offset_of!(Job, event_loop))? == self.event_loop.0.raw as usize
                && Object::of_libuv()?.holds(peek_word(job + offset_of!(Job, run))?),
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

    /// Finds the request around `job`, trying the smallest first so that no read is before its start.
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
        let word = |offset: isize| job.wrapping_byte_offset(offset).cast::<usize>();
        // SAFETY: see above. A request has its type in its second word and its loop soon after.
        unsafe {
            let is = |kind: c_int, before: isize, loop_at: isize| {
                *word(8 - before).cast::<c_int>() == kind
                    && *word(loop_at - before) == self.event_loop.0.raw as usize
            };
            if is(8, 72, 64) {
                "dns.lookup"
            } else if is(9, 72, 64) {
                "dns.lookupService"
            } else if is(7, 88, 64) {
                // Node keeps a name right after the requests that it makes itself.
                let is_nodes = self.node.holds(*word(-16));
                if is_nodes { self.kind_named(*word(size_of::<Job>() as isize)) } else { "addon" }
            } else if is(10, 104, 64) {
                "crypto"
            } else if (self.event_loop.0.api.request_size)(6) == 440 && is(6, 336, 72) {
                FILE_CALLS.get(*word(64 - 336).cast::<c_int>() as usize).unwrap_or(&"fs")
            } else {
                "job"
            }
        }
    }

    fn kind_named(&self, name: usize) -> &'static str {
        if !self.node.holds(name) {
            return "job";
        }
        self.kinds.borrow_mut().entry(name).or_insert_with(|| {
            let bytes = peek::<16>(name).unwrap_or_default();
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
    let (address, pools) = (lock as usize, POOL_LOCK.load(Relaxed));
    if address == pools || (pools == 0 && is_static(address)) {
        keeping_errno(|| wrap_new_job(address));
    }
    type Original = unsafe extern "C" fn(*mut pthread_mutex_t) -> c_int;
    // SAFETY: it is the function that this one replaced.
    unsafe { std::mem::transmute::<usize, Original>(UNLOCK.original())(lock) }
}

#[inline(never)]
fn wrap_new_job(lock: usize) {
    with_probe(|probe| {
        let pool = probe.hooks.pool.as_ref()?;
        let job = pool.new_job(lock)?;
        let (name, queued) = probe.job_queued(pool.kind_of(job));
        // SAFETY: no thread can take the job before the lock is released.
        let job = unsafe { &mut *job };
        let times = Times { queued, started: 0, finished: 0 };
        let tracked = Tracked { run: job.run, done: job.done, times, name };
        in_flight().insert(std::ptr::from_mut(job) as usize, tracked);
        (job.run, job.done) = (run, done);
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
    in_flight().insert(job as usize, Tracked { times, ..tracked });
}

unsafe extern "C" fn done(job: *mut Job, status: c_int) {
    let Some(tracked) = in_flight().remove(&(job as usize)) else { return };
    with_probe(|probe| probe.job_callback_starts(tracked.name, tracked.times));
    // SAFETY: libuv would have made this call.
    unsafe { (tracked.done)(job, status) };
    with_probe(|probe| probe.job_callback_ends());
}
