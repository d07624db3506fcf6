//! Times the jobs of libuv's thread pool.
//!
//! libuv appends a job to a queue and then releases the pool's lock. The probe hooks that release,
//! finds the new job at the end of the queue, and wraps its two functions.
//!
//! That release is the only call out of libuv between queuing a job and a thread's taking it, so
//! no narrower hook exists. Any other lock costs two comparisons. Under the pool's lock the probe
//! only swaps the two functions, and it names the job afterwards.

use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard, PoisonError};

use lagtrace_recorder::monotonic;
use lagtrace_stacks::{Redirect, keeping_errno};
use libc::pthread_mutex_t;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::current::with_probe;
use crate::jobs::{Name, Times};
use crate::sys::libuv;
use crate::sys::pool::{Done, Job, Pool, Run, may_be_pools_lock};
use crate::sys::uv::KnownLoop;

static UNLOCK: Redirect = Redirect::new(c"pthread_mutex_unlock");
static IN_FLIGHT: Mutex<FxHashMap<usize, Tracked>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

#[derive(Clone, Copy)]
struct Tracked {
    run: Run,
    done: Done,
    times: Times,
    /// Known by the time the loop next runs.
    name: Option<Name>,
}

fn in_flight() -> MutexGuard<'static, FxHashMap<usize, Tracked>> {
    IN_FLIGHT.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn watch(event_loop: KnownLoop) -> Option<Pool> {
    // SAFETY: the hook has the signature of `pthread_mutex_unlock`, and libuv stays loaded.
    Pool::new(event_loop, done, unsafe { UNLOCK.to(libuv()?, unlock as *const () as usize) }?)
}

unsafe extern "C" fn unlock(lock: *mut pthread_mutex_t) -> c_int {
    type Original = unsafe extern "C" fn(*mut pthread_mutex_t) -> c_int;
    // SAFETY: it is the function that this one replaced, and the lock is the caller's.
    let release = || unsafe { std::mem::transmute::<usize, Original>(UNLOCK.original())(lock) };
    if !may_be_pools_lock(lock as usize) {
        return release();
    }
    keeping_errno(|| {
        let job = wrap_new_job(lock as usize);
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
        // SAFETY: the job was found a moment ago, and its callback runs on this thread.
        let name = probe.name_job(unsafe { probe.hooks.pool.as_ref()?.kind_of(job) });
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
