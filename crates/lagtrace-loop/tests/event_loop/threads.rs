//! The pool and notifiers, on real threads.

use std::cell::RefCell;
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, Barrier, mpsc};
use std::thread;

use lagtrace_loop::Loop;

use crate::{Log, is_alone, ms, real_loop};

/// How many threads serve jobs that can only finish in groups of `together`.
fn threads_used(together: usize) -> usize {
    let ev = real_loop();
    let barrier = Arc::new(Barrier::new(together));
    let threads = Rc::new(RefCell::new(HashSet::new()));
    for _ in 0..together * 10 {
        let (barrier, threads) = (barrier.clone(), threads.clone());
        let job = move || (barrier.wait(), thread::current().id()).1;
        ev.spawn_blocking(job, move |_, id| _ = threads.borrow_mut().insert(id));
    }
    ev.run().unwrap();
    threads.take().len()
}

#[test]
#[cfg(unix)]
fn the_pool_has_four_threads() {
    if is_alone("unset UV_THREADPOOL_SIZE") {
        assert_eq!(threads_used(4), 4);
    }
}

#[test]
#[cfg(unix)]
fn the_environment_sets_the_size_of_the_pool() {
    if is_alone("export UV_THREADPOOL_SIZE=7") {
        assert_eq!(threads_used(7), 7);
    }
}

#[test]
fn timers_run_while_a_job_blocks() {
    let (ev, log) = (real_loop(), Log::default());
    let (send, receive) = mpsc::channel();
    let inner = log.clone();
    ev.spawn_blocking(move || receive.recv().unwrap(), move |_, text: &str| inner.push(text));
    ev.set_timeout(ms(2), move |_| send.send("from the timer").unwrap());
    ev.run().unwrap();
    log.is(&["from the timer"]);
}

#[test]
fn each_job_of_a_chain_finishes_in_a_later_turn() {
    fn chain(ev: &Loop, left: u32) {
        let turn = ev.turns();
        ev.spawn_blocking(
            || (),
            move |ev, ()| {
                assert!(ev.turns() > turn);
                if left > 0 {
                    chain(ev, left - 1);
                }
            },
        );
    }
    let ev = real_loop();
    chain(&ev, 2000);
    ev.run().unwrap();
    assert!(ev.turns() > 2000);
}

#[test]
fn a_panic_in_a_job_comes_out_of_run_and_loses_no_other_job() {
    let (ev, log) = (real_loop(), Log::default());
    ev.spawn_blocking(|| panic!("in a job"), |_, ()| {});
    let done = log.says("the other job");
    ev.spawn_blocking(|| (), move |ev, ()| done(ev));
    let panic = catch_unwind(AssertUnwindSafe(|| ev.run())).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"in a job"));
    ev.run().unwrap();
    log.is(&["the other job"]);
}

#[test]
fn jobs_that_finished_before_a_stop_call_back_in_the_next_run() {
    let ev = real_loop();
    for _ in 0..3 {
        ev.spawn_blocking(|| (), |ev, ()| ev.stop());
    }
    thread::sleep(ms(20));
    let runs = std::iter::from_fn(|| ev.is_alive().then(|| ev.run().unwrap())).count();
    assert_eq!(runs, 3);
}

#[test]
fn no_notification_from_another_thread_is_lost() {
    let ev = real_loop();
    let (acknowledge, acknowledged) = mpsc::channel();
    let mut left = 1000;
    let (_, notifier) = ev.on_notify(move |ev| {
        acknowledge.send(()).unwrap();
        left -= 1;
        if left == 0 {
            ev.stop();
        }
    });
    let sender = thread::spawn(move || {
        (0..1000).for_each(|_| (notifier.notify(), acknowledged.recv().unwrap()).1)
    });
    ev.run().unwrap();
    sender.join().unwrap();
}

#[test]
fn notifications_merge_and_end_with_their_subscription() {
    let (ev, log) = (real_loop(), Log::default());
    let (kept, to_kept) = ev.on_notify(log.says("kept"));
    let (cleared, to_cleared) = ev.on_notify(log.says("cleared"));
    kept.set_ref(&ev, false);
    for notifier in [&to_kept, &to_cleared, &to_kept] {
        notifier.notify();
    }
    cleared.clear(&ev);
    ev.set_immediate(log.says("check"));
    ev.run().unwrap();
    log.is(&["kept", "check"]);
}
