//! Finds the job that has just been put on libuv's thread pool, and tells its kind.
//!
//! The queue is found by watching: a job of the probe's own would start the pool before the program
//! could set its size.

use std::cell::RefCell;
use std::ffi::{CStr, c_int};
use std::mem::offset_of;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lagtrace_stacks::{Module, Redirected, memory};
use rustc_hash::{FxHashMap, FxHashSet};

use super::uv::{KnownLoop, Link, RawLoop};
use super::{imports, libuv};

/// The queues are static variables within this many bytes of the lock.
const REACH: usize = 256;

/// The address of the pool's lock, once known.
static POOL_LOCK: AtomicUsize = AtomicUsize::new(0);
/// The addresses of libuv's own file, in which that lock lies.
static LIBUV: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

pub type Run = unsafe extern "C" fn(*mut Job);
pub type Done = unsafe extern "C" fn(*mut Job, c_int);

/// A `struct uv__work`, which lies within its request.
#[repr(C)]
pub struct Job {
    pub run: Run,
    pub done: Done,
    event_loop: *mut RawLoop,
    link: Link,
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
    /// What a job calls at its end once it has been wrapped.
    wrapper: Done,
    _redirected: Redirected,
}

impl Pool {
    pub fn new(event_loop: KnownLoop, wrapper: Done, _redirected: Redirected) -> Option<Self> {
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
            wrapper,
            _redirected,
        })
    }

    /// The job that this thread has just queued, if `lock`, which it holds, is the pool's.
    pub fn new_job(&self, lock: usize) -> Option<*mut Job> {
        // SAFETY: the loop's layout is known.
        if unsafe { (*self.event_loop.0.raw).active_requests } == 0 {
            return None;
        }
        let is_pools = lock == POOL_LOCK.load(Relaxed);
        if is_pools
            && let Some(job) = self.queues.borrow().iter().find_map(|&queue| self.last_of(queue))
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
                && !std::ptr::fn_addr_eq((*job).done, self.wrapper);
            is_new.then_some(job)
        }
    }

    /// Finds the request around `job`.
    ///
    /// # Safety
    /// [`new_job`](Self::new_job) must have given it, in this callback.
    pub unsafe fn kind_of(&self, job: *mut Job) -> &'static str {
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

/// Whether this is the pool's lock, or could be while that is not known.
#[inline]
pub fn may_be_pools_lock(address: usize) -> bool {
    match POOL_LOCK.load(Relaxed) {
        0 => is_static(address),
        pools => address == pools,
    }
}

#[inline]
fn is_static(address: usize) -> bool {
    (LIBUV[0].load(Relaxed)..LIBUV[1].load(Relaxed)).contains(&address)
}
