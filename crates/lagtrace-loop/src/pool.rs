//! Blocking jobs, such as file I/O, which run on other threads and report back in the poll phase.

use std::panic::resume_unwind;

use lagtrace_recorder::Ready;

use crate::handle::Loop;
use crate::state::callback::Once;
use crate::state::pool::InFlight;
use crate::state::workers::{Output, Workers};

impl Loop {
    /// Runs `job` on the pool, then `callback` with its result in the poll phase.
    ///
    /// Jobs start in order, on four threads or as many as `UV_THREADPOOL_SIZE` says. An unfinished
    /// job keeps the loop alive. A panic in `job` comes out of [`run`](Self::run).
    ///
    /// ```
    /// let ev = lagtrace_loop::Loop::new()?;
    /// ev.spawn_blocking(|| std::fs::read("Cargo.toml"), |_, bytes| assert!(bytes.is_ok()));
    /// ev.run()?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the system will not start even one thread.
    #[track_caller]
    pub fn spawn_blocking<T, F>(&self, job: impl FnOnce() -> T + Send + 'static, callback: F)
    where
        T: Send + 'static,
        F: FnOnce(&Loop, T) + 'static,
    {
        let callback = Once::new(self.name::<F>("blocking"), |ev, output: Output| {
            callback(ev, *output.downcast().expect("the job returns a T"))
        });
        let mut pool = self.0.pool.borrow_mut();
        let key = pool.in_flight.insert(InFlight { callback, queued: self.now() });
        let workers =
            pool.workers.get_or_insert_with(|| Workers::new(self.0.poller.doorbell.clone()));
        workers.submit(key, Box::new(|| Box::new(job())));
        self.0.liveness.hold();
    }

    /// Calls back for the jobs that have finished by now; later ones wait a turn.
    pub(crate) fn run_finished_jobs(&self) {
        let count = self.0.pool.borrow().workers.as_ref().map_or(0, Workers::finished_count);
        for _ in 0..count {
            let next = self.next_unless_stopping(|| self.0.pool.borrow_mut().pop_finished());
            let Some((InFlight { callback, queued }, job)) = next else { break };
            self.0.liveness.release();
            // The threads read the system's clock, which may be a little off the loop's, or unrelated.
            let now = self.now();
            let [started, finished] =
                [job.started, job.finished].map(|time| time.clamp(queued, now));
            self.recorder().job(callback.name.work, queued, started, finished);
            let output = job.output.unwrap_or_else(|panic| {
                // The jobs behind this one are still owed their callbacks, should `run` be called again.
                self.0.poller.doorbell.ring();
                resume_unwind(panic)
            });
            self.dispatch(callback.name, Ready::Since(finished), || callback.call(self, output));
        }
    }
}
