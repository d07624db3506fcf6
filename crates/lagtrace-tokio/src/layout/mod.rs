//! Where Tokio keeps what a thread is doing, so that the watchdog can read it from outside.
//!
//! Hooks reach only the runtimes that we build, and stable Tokio has none for a poll. But every
//! thread of every runtime has the same thread-local variables, which lead to its queues. Their
//! places are private and change between versions, so experiments with the public API find them
//! when the program starts. They are only ever read.

mod context;
mod experiments;
mod fields;
mod search;

pub(crate) use context::{Context, anchor};
pub(crate) use fields::{Layout, Scheduler};
use lagtrace_stacks::Module;

/// The experiments are run until two runs agree.
const MAX_RUNS: usize = 6;

/// `None` for a Tokio that works too differently.
pub(crate) fn find() -> Option<Layout> {
    let experiments = || {
        // The C library may set up a thread's variables only at their first use.
        std::hint::black_box(anchor());
        let variables = Module::at(anchor as *const () as usize)?.thread_locals?;
        // Now and then, what an allocator has left lying about looks like a way to a field.
        let mut results = Vec::new();
        for _ in 0..MAX_RUNS {
            let result = experiments::find_layout(variables.clone());
            if results.contains(&result) {
                return result;
            }
            results.push(result);
        }
        None
    };
    // The experiments need runtimes of their own, and the caller may be inside one.
    std::thread::Builder::new().spawn(experiments).ok()?.join().ok()?
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::find;

    #[test]
    fn the_experiments_find_the_same_whatever_lies_around_on_the_heap() {
        let first = find().expect("this Tokio is known");
        assert_eq!(first.gaps().next(), None);
        let mut clutter = Vec::new();
        for round in 0..40 {
            clutter.extend((0..50).map(|size| vec![round; size]));
            clutter.retain(|block| (block.len() + round) % 3 != 0);
            assert_eq!(find().as_ref(), Some(&first));
        }
    }
}
