//! libuv's functions, and the fields of its structures that the probe reads.

use std::ffi::{c_int, c_uint, c_void};
use std::os::fd::{AsRawFd, OwnedFd};

use super::imports::imports;
use super::napi::Env;

pub const ASYNC: c_int = 1;
pub const CHECK: c_int = 2;
pub const PIPE: c_int = 7;
pub const POLL: c_int = 8;
pub const TCP: c_int = 12;
pub const TIMER: c_int = 13;
pub const TTY: c_int = 14;
pub const UDP: c_int = 15;

pub type Callback = unsafe extern "C" fn(*mut Handle);
pub type PollCallback = extern "C" fn(*mut Handle, c_int, c_int);

/// A link of a circular list.
#[repr(C)]
pub struct Link {
    pub next: *mut Link,
    pub previous: *mut Link,
}

/// What every `uv_handle_t` begins with.
#[repr(C)]
pub struct Handle {
    pub data: *mut c_void,
    pub event_loop: *mut RawLoop,
    pub kind: c_int,
    pub on_close: Option<Callback>,
    all_handles: Link,
    reserved: [usize; 3],
    /// libuv never touches this word, so the probe keeps a callback that it has replaced here.
    pub replaced: Option<Callback>,
    pub next_closing: *mut Handle,
    flags: c_uint,
}

/// How timer, check, async and poll handles begin.
#[repr(C)]
pub struct CallbackHandle {
    pub handle: Handle,
    pub callback: Option<Callback>,
}

#[repr(C)]
pub struct Async {
    pub head: CallbackHandle,
    pub link: Link,
    pub pending: c_int,
}

/// A `uv__io_t`.
#[repr(C)]
pub struct Watcher([usize; 7]);

#[repr(C)]
pub struct Poll {
    head: CallbackHandle,
    pub watcher: Watcher,
}

#[repr(C)]
pub struct Udp {
    handle: Handle,
    queues_and_callbacks: [usize; 4],
    pub watcher: Watcher,
}

#[repr(C)]
pub struct Stream {
    handle: Handle,
    queue_and_callbacks: [usize; 3],
    pub connecting: *mut c_void,
    shutting_down: *mut c_void,
    pub watcher: Watcher,
    writes: [Link; 2],
    pub on_connection: Option<Callback>,
}

/// A `uv_metrics_t`.
#[derive(Default, PartialEq)]
#[repr(C)]
pub struct Metrics {
    turns: u64,
    pub events: u64,
    pub events_waiting: u64,
    reserved: [u64; 13],
}

#[repr(C)]
pub struct Internals {
    flags: c_uint,
    pub metrics: Metrics,
}

/// A `uv_loop_t`, as far as the probe reads it. It is only ever used through raw pointers.
#[repr(C)]
pub struct RawLoop {
    data: *mut c_void,
    active_handles: c_uint,
    all_handles: Link,
    pub active_requests: c_uint,
    pub internals: *mut Internals,
    stop_flag: c_uint,
    flags: usize,
    backend_fd: c_int,
    pub pending: Link,
    changed_watchers: Link,
    pub watchers: *mut *mut Watcher,
    pub watcher_count: c_uint,
    watched_count: c_uint,
    finished_jobs: Link,
    finished_jobs_lock: libc::pthread_mutex_t,
    pub pool_wakeup: Async,
    cloexec_lock: libc::pthread_rwlock_t,
    pub closing: *mut Handle,
    processes_and_phases: [Link; 4],
    pub asyncs: Link,
    unused: usize,
    pub async_watcher: Watcher,
    async_fd: c_int,
    timers: [usize; 3],
    time: u64,
    signal_pipe: [c_int; 2],
    pub signal_watcher: Watcher,
}

imports! {
    Uv {
        c"uv_backend_fd" fn backend_fd(*mut RawLoop) -> c_int;
        c"uv_now" fn now(*mut RawLoop) -> u64;
        c"uv_loop_alive" fn is_alive(*mut RawLoop) -> c_int;
        c"uv_loop_size" fn loop_size() -> usize;
        c"uv_handle_size" fn handle_size(c_int) -> usize;
        c"uv_req_size" fn request_size(c_int) -> usize;
        c"uv_walk" fn walk(*mut RawLoop, unsafe extern "C" fn(*mut Handle, *mut c_void), *mut c_void);
        c"uv_poll_init" fn poll_init(*mut RawLoop, *mut Handle, c_int) -> c_int;
        c"uv_poll_start" fn poll_start(*mut Handle, c_int, PollCallback) -> c_int;
        c"uv_unref" fn unref(*mut Handle);
        c"uv_close" fn close(*mut Handle, Callback);
    }
}

imports! {
    /// Node has it from 20.3 on. An older libuv keeps no such counts.
    Counts {
        c"uv_metrics_info" fn read(*mut RawLoop, &mut Metrics) -> c_int;
    }
}

/// This thread's loop. It is dropped with the probe, before Node frees it.
#[derive(Clone, Copy)]
pub struct Loop {
    pub raw: *mut RawLoop,
    pub api: &'static Uv,
}

/// A loop whose private fields have been found where they are expected.
#[derive(Clone, Copy)]
pub struct KnownLoop(pub Loop);

impl Loop {
    pub fn of(env: Env) -> Option<Self> {
        let (raw, api) = (env.event_loop().cast::<RawLoop>(), Uv::get()?);
        (!raw.is_null()).then_some(Self { raw, api })
    }

    /// The millisecond at which the loop last read the monotonic clock.
    pub fn now(self) -> u64 {
        // SAFETY: the loop is alive.
        unsafe { (self.api.now)(self.raw) }
    }

    pub fn backend_fd(self) -> c_int {
        // SAFETY: the loop is alive.
        unsafe { (self.api.backend_fd)(self.raw) }
    }

    /// Compares private fields, up to the last that the probe reads, with what libuv says of them.
    pub fn check_layout(self) -> Option<KnownLoop> {
        let (raw, api) = (self.raw, self.api);
        let mut metrics = Metrics::default();
        // SAFETY: nothing is read before the size is known to cover it, and no pointer is followed
        // before the fields around it have matched.
        let matches = unsafe {
            (api.loop_size)() >= size_of::<RawLoop>()
                && (api.handle_size)(ASYNC) == size_of::<Async>()
                && (api.handle_size)(POLL) == size_of::<Poll>()
                && (*raw).backend_fd == self.backend_fd()
                && (*raw).time == self.now()
                && (*raw).pool_wakeup.head.handle.event_loop == raw
                && (*raw).pool_wakeup.head.handle.kind == ASYNC
                && Counts::get().is_none_or(|counts| {
                    (counts.read)(raw, &mut metrics) == 0 && (*(*raw).internals).metrics == metrics
                })
        };
        matches.then_some(KnownLoop(self))
    }
}

/// Has the loop call a function when a file is readable, without keeping the loop alive.
pub struct Readable {
    pub handle: *mut Handle,
    pub file: OwnedFd,
    api: &'static Uv,
}

impl Readable {
    pub fn new(event_loop: Loop, file: OwnedFd, callback: PollCallback) -> Option<Self> {
        const READABLE: c_int = 1;
        let api = event_loop.api;
        // SAFETY: the handle has the size that libuv asks for, and is freed only once closed.
        unsafe {
            let handle = libc::calloc(1, (api.handle_size)(POLL)).cast::<Handle>();
            if handle.is_null() || (api.poll_init)(event_loop.raw, handle, file.as_raw_fd()) != 0 {
                libc::free(handle.cast());
                return None;
            }
            (api.unref)(handle);
            Some(Self { handle, file, api })
                .filter(|_| (api.poll_start)(handle, READABLE, callback) == 0)
        }
    }
}

impl Drop for Readable {
    fn drop(&mut self) {
        unsafe extern "C" fn free(handle: *mut Handle) {
            // SAFETY: it came from `calloc`, and libuv is done with it.
            unsafe { libc::free(handle.cast()) };
        }
        // SAFETY: the handle is open. libuv lets go of the file at once, so that may close next.
        unsafe { (self.api.close)(self.handle, free) };
    }
}
